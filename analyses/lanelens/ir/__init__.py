"""LLVM IR as text, trees and control flow. Knows nothing of rules, settings or editors."""
