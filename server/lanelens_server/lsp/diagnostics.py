"""Findings as LSP diagnostics."""

from lsprotocol import types as lsp

from lanelens.core.findings import Finding
from lanelens.core.prose import printable
from lanelens.core.rules import Rule
from lanelens.ir.span import Span
from lanelens.snapshot.outcome import is_enabled
from lanelens.snapshot.places import place_in
from lanelens.snapshot.registry import RULES
from lanelens.syntax.rules import TOO_MANY_FINDINGS
from lanelens_server.lsp.scratch import Scratch
from lanelens_server.lsp.store import View

MAX_DIAGNOSTICS = 300
"""Every publish sends the whole list again."""


def diagnostics(
    view: View, scratch: Scratch, declared: lsp.PublishDiagnosticsClientCapabilities
) -> list[lsp.Diagnostic]:
    findings, more = view.snapshot.findings_so_far(MAX_DIAGNOSTICS, view.focus)
    if view.pairing and view.pairing.fault:
        message = (
            f"nothing is compared with {view.pairing.name}: {view.pairing.fault}; "
            "restore it, choose another scalar file, or stop comparing"
        )
        findings += _on_first_line(view, RULES["lanes/unproved"], message)
    if more:
        message = (
            f"{more} more findings are not shown, being less severe or further from the last edit; "
            "'lanelens check' prints them all"
        )
        findings += _on_first_line(view, TOO_MANY_FINDINGS, message)
    published = []
    for finding in findings:
        page = declared.code_description_support and scratch.rule_page(finding.rule)
        related = [
            lsp.DiagnosticRelatedInformation(view.location(note.span, note.path), note.message)
            for note in (finding.related if declared.related_information else ())
        ]
        diagnostic = lsp.Diagnostic(
            range=view.positions.range(finding.span),
            message=finding.message,
            severity=lsp.DiagnosticSeverity(finding.severity),
            code=finding.rule,
            code_description=lsp.CodeDescription(page) if page else None,
            source="lanelens",
            related_information=related or None,
        )
        published.append(diagnostic)
    return published


def _on_first_line(view: View, rule: Rule, message: str) -> list[Finding]:
    if not is_enabled(rule, view.snapshot.settings):
        return []
    span, lines, _ = place_in(view.snapshot.document, 0, Span(0, 0))
    return [Finding(rule.id, rule.severity, printable(message), span, lines)]
