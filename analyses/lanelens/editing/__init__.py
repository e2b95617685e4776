"""What any language server offers, for LLVM IR: navigation, completion, renaming and the like.

Like the snapshot that it reads, it speaks offsets from the start of the file and plain values.
"""
