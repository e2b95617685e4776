"""Findings as LSP diagnostics."""

from lsprotocol import types as lsp

from lanelens.core.findings import Finding
from lanelens.ir.span import Span
from lanelens.snapshot.outcome import is_enabled
from lanelens.syntax.rules import TOO_MANY_FINDINGS
from lanelens_server.lsp.scratch import Scratch
from lanelens_server.lsp.store import View

MAX_DIAGNOSTICS = 300
"""Every publish sends the whole list again."""


def diagnostics(view: View, scratch: Scratch) -> list[lsp.Diagnostic]:
    findings, more = view.snapshot.findings_so_far(MAX_DIAGNOSTICS, view.focus)
    published = [_diagnostic(view, finding, scratch) for finding in findings]
    if more and is_enabled(TOO_MANY_FINDINGS, view.snapshot.settings):
        message = (
            f"{more} more findings are not shown, being less severe or further from the last edit; "
            "'lanelens check' prints them all"
        )
        span = Span(0, len(view.snapshot.document.line(0)[1]))
        rule = TOO_MANY_FINDINGS
        overflow = Finding(rule.id, rule.severity, message, span, findings[0].range)
        published.append(_diagnostic(view, overflow, scratch))
    return published


def _diagnostic(view: View, finding: Finding, scratch: Scratch) -> lsp.Diagnostic:
    page = scratch.rule_page(finding.rule)
    related = [
        lsp.DiagnosticRelatedInformation(view.location(note.span, note.path), note.message)
        for note in finding.related
    ]
    return lsp.Diagnostic(
        range=view.positions.range(finding.span),
        message=finding.message,
        severity=lsp.DiagnosticSeverity(finding.severity),
        code=finding.rule,
        code_description=lsp.CodeDescription(page) if page else None,
        source="lanelens",
        related_information=related or None,
    )
