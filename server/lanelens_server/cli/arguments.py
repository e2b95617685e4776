"""The subcommands and their flags."""

import argparse
import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lanelens.core.settings import LEVELS
from lanelens.snapshot.registry import GRAPHS, REPORTS
from lanelens.validate.changes import DEFAULT_PASSES
from lanelens.validate.judging import DEFAULT_PATIENCE
from lanelens_server.cli import checking, commands, validating
from lanelens_server.version import version

_PROOF_SWITCHES = {
    "defined-inputs": "assume that no argument, and no memory on entry, holds poison",
    "values-only": "assume that, and that buffers are apart, long enough and aligned",
    "reassociate": "let floating-point sums and products be regrouped and contracted",
    "require-proof": "exit with 1 on an unknown, no pair, or a file that LLVM could not judge",
    "at-source": "place findings on their !dbg source lines",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"lanelens {version()}")
        parser.exit()


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds, such as 2.5")
    return float(text)


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of {least} or more")
        return int(text)

    return number


def _settings_flags(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    group = parser.add_argument_group("settings (these override lanelens.toml)")
    group.add_argument("--triple", help="the target of modules that name none")
    parser.set_defaults(cpu=None)
    if command not in REPORTS or "cpu" not in REPORTS[command].options:
        group.add_argument("--cpu", help="the processor of functions that name none")
    group.add_argument("--llvm-as", metavar="PROGRAM", help="judge with this, not the bundled LLVM")
    group.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="RULE=LEVEL",
        help=f"for a rule or a family: {', '.join(LEVELS)}",
    )
    group.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="such as phi.threshold=64"
    )
    group.add_argument(
        "--scalar", type=Path, metavar="BEFORE.ll", help="pair functions with this file's, by name"
    )
    return parser


def _proof_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("proofs (these override [compare] in lanelens.toml)")
    for flag, meaning in _PROOF_SWITCHES.items():
        group.add_argument(f"--{flag}", action=argparse.BooleanOptionalAction, help=meaning)
    group.add_argument(
        "--pair",
        action="append",
        dest="pairs",
        metavar="SCALAR=VECTOR",
        help="compare these names; one * on each side stands for the same text: '*_C=*_SSE2'",
    )


def _compiler_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=_at_least(1),
        default=DEFAULT_PATIENCE,
        metavar="SECONDS",
        help="stop a compiler that makes no progress for so long (default: %(default)s)",
    )


def _pass_names(text: str) -> list[str]:
    names = [each.strip() for each in text.split(",")]
    if not all(re.fullmatch(r"[-\w]+", each) for each in names):
        example = ",".join(DEFAULT_PASSES)
        raise argparse.ArgumentTypeError(f"'{text}' is no list of names, such as {example}")
    return list(dict.fromkeys(names))


def _validate_flags(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (-p COMPILE_COMMANDS [FILE...] | -- COMPILER_COMMAND...)"
    add = parser.add_argument
    add("paths", nargs="*", metavar="FILE", help="with -p: only these files or folders")
    add("-p", dest="database", type=Path, metavar="COMPILE_COMMANDS", help="the file or its folder")
    add("--format", choices=["text", "json", "sarif"], default="text")
    add("--color", choices=["auto", "always", "never"], default="auto")
    add("--jobs", "-j", type=_at_least(1), metavar="N", help="files to work on at once")
    add("--strict", action="store_true", help="let arguments and memory hold poison")
    add(
        "--passes",
        type=_pass_names,
        metavar="LIST",
        help=f"those to judge, as opt names them (default: {','.join(DEFAULT_PASSES)})",
    )
    add(
        "--effort",
        choices=["quick", "full"],
        help="quick leaves costly changes unknown (default: quick, or full for a single file)",
    )
    add("--keep", type=Path, metavar="FOLDER", help="write each unproved pair as a .ll file")
    add("--keep-all", action="store_true", help="with --keep: the proved pairs too")
    add(
        "--require-proof",
        action=argparse.BooleanOptionalAction,
        help="exit with 1 on an unknown, or if no pass changed anything",
    )
    for implied in ("--at-source", "--defined-inputs"):
        add(implied, action="store_true", help=argparse.SUPPRESS)
    _compiler_flags(parser)


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """What follows `--` becomes `compiler`, if it is a compiler's command."""
    words, compiler = list(arguments), []
    if words[:1] in (["validate"], ["compare"]) and "--" in words:
        at = words.index("--")
        if words[0] == "validate" or (words[at + 1 :] and _is_program(words[at + 1])):
            words, compiler = words[:at], words[at + 1 :]
    options = build_parser().parse_args(words)
    options.compiler = compiler
    if options.command == "compare" and bool(options.paths) == bool(compiler):
        options.parser.error("give either paths, or -- and a compiler's command")
    if options.command == "validate":
        if bool(options.database) == bool(compiler) or (options.paths and compiler):
            options.parser.error("give either -p COMPILE_COMMANDS, or -- and a compiler's command")
        if options.keep_all and not options.keep:
            options.parser.error("--keep-all needs --keep FOLDER")
    return options


def _is_program(word: str) -> bool:
    return bool(shutil.which(word)) and not word.endswith(".ll") and not os.path.isdir(word)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lanelens",
        description="Checks vector lanes, convergence tokens, AMX tiles and PHI chains in LLVM IR.",
        epilog="Exit status: 0 no error or mismatch, 1 some, 2 bad usage or a file left unread.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, run: Callable[[argparse.Namespace], int], *, reads: str = ""
    ) -> argparse.ArgumentParser:
        shared = [_settings_flags(name)] if reads else []
        sub = subparsers.add_parser(name, help=summary, description=summary, parents=shared)
        sub.set_defaults(run=run, command=name, parser=sub)
        if reads == "many":
            count = "*" if name == "compare" else "+"
            sub.add_argument("paths", nargs=count, metavar="PATH", help="a file, a folder, or -")
            sub.add_argument(
                "--jobs", "-j", type=_at_least(1), metavar="N", help="files to work on at once"
            )
        elif reads:
            sub.add_argument("file", metavar="FILE", help="a file, or - for standard input")
            sub.add_argument("--function", required=True, metavar="NAME")
        return sub

    check = command("check", "report what is wrong in files", checking.check, reads="many")
    check.add_argument("--format", choices=["text", "json", "sarif"], default="text")
    check.add_argument("--color", choices=["auto", "always", "never"], default="auto")
    _proof_flags(check)

    summary = "prove or refute vector functions against their scalar twins"
    compare = command("compare", summary, checking.compare, reads="many")
    compare.add_argument("--format", choices=["text", "json"], default="text")
    compare.add_argument(
        "--reproducer", type=Path, metavar="FOLDER", help="write each witness as a module for lli"
    )
    compare.add_argument(
        "--c-test", type=Path, metavar="FOLDER", help="write each witness as a test in C"
    )
    compare.add_argument("--function", metavar="NAME", help="only the pairs with this function")
    compare.usage = "%(prog)s [options] (PATH... | -- COMPILER_COMMAND...)"
    _compiler_flags(compare)
    _proof_flags(compare)

    summary = "run a compiler, and judge each change that its vectorizers make"
    _validate_flags(command("validate", summary, validating.validate))

    graph = command("graph", "print a function's graph as DOT", commands.graph, reads="one")
    kinds = "; ".join(f"{kind.name}: {kind.description}" for kind in GRAPHS.values())
    graph.add_argument("--kind", required=True, choices=list(GRAPHS), metavar="KIND", help=kinds)
    graph.add_argument("--focus", metavar="VALUE", help="only the slice of %%v, or of lane %%v[2]")
    graph.add_argument("--depth", type=_at_least(0), metavar="N", help="steps from the focus")
    graph.add_argument(
        "--path",
        action="append",
        dest="paths",
        metavar="BLOCKS",
        help="for threads: one thread's blocks, such as entry,loop,loop,exit",
    )

    for kind in REPORTS.values():
        report = command(
            kind.name,
            kind.description[0].lower() + kind.description[1:],
            commands.report,
            reads="one",
        )
        report.add_argument("--format", choices=["text", "json"], default="text")
        for option, explanation in kind.options.items():
            report.add_argument(f"--{option}", dest=f"option_{option}", help=explanation)

    explain = command("explain", "describe a rule, or list them all", commands.explain)
    explain.add_argument("rule_id", nargs="?", metavar="RULE")

    serve = command("serve", "speak LSP on standard input and output", commands.serve)
    serve.add_argument("--stdio", action="store_true", help="accepted; there is no other transport")
    serve.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # VS Code's client adds it.
    return parser
