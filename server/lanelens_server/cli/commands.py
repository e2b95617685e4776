"""The subcommands that work on one file or on none. Each returns the exit status."""

import argparse
import sys
from pathlib import Path

from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.ir.names import encode, nearest
from lanelens.snapshot import assists
from lanelens.snapshot.registry import REPORTS, RULES
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.cli.inputs import gather
from lanelens_server.cli.output import print_json
from lanelens_server.cli.status import CLEAN, InputError


def _only_file(options: argparse.Namespace) -> Snapshot:
    if Path(options.file).is_dir():
        raise InputError(f"'{options.file}' is a folder; name one file")
    return gather([options.file], options)[0][0].load()


def graph(options: argparse.Namespace) -> int:
    paths = options.paths and [each.split(",") for each in options.paths]
    drawing = _only_file(options).graph(
        options.function, options.kind, focus=options.focus, depth=options.depth, paths=paths
    )
    sys.stdout.buffer.write(drawing.dot.encode())
    if drawing.truncated:
        print("lanelens: note: the graph is truncated; narrow it with --focus", file=sys.stderr)
    return CLEAN


def report(options: argparse.Namespace) -> int:
    given = {name: getattr(options, f"option_{name}") for name in REPORTS[options.command].options}
    request = ReportRequest(
        {name: value for name, value in given.items() if value is not None},
        lambda step: print(step, file=sys.stderr) if sys.stderr.isatty() else None,
    )
    snapshot = _only_file(options)
    result = assists.report(snapshot, options.command, options.function, request)
    if options.format == "json":
        print_json(result.data)
    elif result.action:
        sys.stdout.buffer.write(encode(assists.apply(snapshot.text, result.action)))
    else:
        print(result.text)
    return CLEAN


def explain(options: argparse.Namespace) -> int:
    if options.rule_id is None:
        width = max(map(len, RULES))
        for rule in RULES.values():
            print(f"{rule.id:{width}}  {rule.severity!s:11}  {rule.summary}")
    elif options.rule_id in RULES:
        rule = RULES[options.rule_id]
        print(f"{rule.id} ({rule.default})\n\n{rule.page}")
    else:
        near = nearest(options.rule_id, RULES)
        hint = f"did you mean '{near}'?" if near else "'lanelens explain' lists them"
        raise RequestError(f"there is no rule '{options.rule_id}'; {hint}")
    return CLEAN


def serve(_: argparse.Namespace) -> int:
    from lanelens_server.lsp import run  # noqa: PLC0415 - lsprotocol takes half a second.

    run()
