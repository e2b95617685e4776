"""`lanelens validate`: the report on a whole build."""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lanelens.core.findings import Severity
from lanelens.core.prose import printable
from lanelens.validate import judging
from lanelens.validate.changes import DEFAULT_PASSES
from lanelens.validate.commands import Command, compiling, read_database
from lanelens.validate.judging import Request, Row, Validation
from lanelens_server import records
from lanelens_server.cli import sarif, text
from lanelens_server.cli.batch import Batch
from lanelens_server.cli.entries import Entry, Spot, shown_path, source_record, source_spot
from lanelens_server.cli.inputs import STDIN, commands_of, settings_for
from lanelens_server.cli.output import JsonArray, print_json, write_module
from lanelens_server.cli.status import InputError, complain
from lanelens_server.records import Record

_EXAMPLES_OF_A_CAUSE = 3
_MAX_CAUSES = 200
_WORD = re.compile(r"(?<!\S)(?:@llvm\.[a-z.\d]+|'?[A-Za-z]{2,}'?)(?=[\s,:;]|$)")


@dataclass(frozen=True, slots=True)
class _Unit:
    command: Command

    @property
    def shown_name(self) -> str:
        return "<stdin>" if self.command.file == STDIN else shown_path(self.command.path)


@dataclass(slots=True)
class _Cause:
    reason: str
    """That of the first example."""
    is_alike: bool = True
    count: int = 0
    examples: list[str] = field(default_factory=list)


def _validate_one(
    unit: _Unit, request: Request, require_proof: bool | None, scratch: str
) -> tuple[Validation, bool]:
    settings = settings_for(unit.command.path, {"compare": {"require_proof": require_proof}})
    with tempfile.TemporaryDirectory(dir=scratch) as own:
        validation = judging.validate(unit.command, request, settings, Path(own))
    return validation, settings.compare.require_proof


def _commands(options: argparse.Namespace) -> tuple[list[Command], list[str]]:
    if options.compiler:
        return commands_of(options.compiler), []
    commands = read_database(options.database)
    chosen: list[Command] = [] if options.paths else commands
    errors = []
    for name in options.paths:
        found = compiling(commands, Path(name)) or [each for each in commands if each.file == name]
        chosen += found
        errors += [] if found else [f"'{options.database}' has no command that compiles '{name}'"]
    return list(dict.fromkeys(chosen)), errors


def validate(options: argparse.Namespace) -> int:
    commands, errors = _commands(options)
    batch = Batch([_Unit(each) for each in commands], errors, options.jobs, is_slow=True)
    kept = {"mismatch", "unknown", *["equivalent"] * options.keep_all} if options.keep else set()
    passes = options.passes or DEFAULT_PASSES
    is_quick = options.effort == "quick" if options.effort else len(commands) > 1
    request = Request(passes, options.strict, options.timeout, frozenset(kept), is_quick)
    report = _Report(options, batch)
    # This process owns the folder, so that it goes even if the process of one file is killed.
    with tempfile.TemporaryDirectory(prefix="lanelens-", ignore_cleanup_errors=True) as scratch:
        work = partial(
            _validate_one, request=request, require_proof=options.require_proof, scratch=scratch
        )
        with batch.results(work) as results:
            for unit, (validation, requires_proof) in results:
                report.add(unit, validation, requires_proof=requires_proof)
    return report.finish(len(commands))


class _Report:
    """Prints each mismatch as it comes, and keeps no more than counts of the rest."""

    def __init__(self, options: argparse.Namespace, batch: Batch[_Unit]) -> None:
        self._options, self._batch = options, batch
        self._printer = text.Printer(colour=text.wants_colour(options.color))
        self._array = JsonArray()
        self._results: list[Record] = []
        self._verdicts: Counter[str] = Counter()
        self._causes: dict[str, _Cause] = {}
        self._passes_run: set[str] = set()
        self._files = self._link_time_files = self._missing_proofs = 0
        self._requires_proof = bool(options.require_proof)

    def add(self, unit: _Unit, validation: Validation, *, requires_proof: bool) -> None:
        self._files += 1
        self._link_time_files += validation.optimises_at_link_time
        self._passes_run |= validation.passes_run
        self._requires_proof |= requires_proof
        for row in validation.rows:
            verdict, kept = row.comparison.verdict, self._keep(unit, row)
            self._verdicts[verdict] += 1
            self._missing_proofs += requires_proof and verdict == "unknown"
            if self._options.format == "json":
                self._array.extend([_record(unit, row, kept)])
            elif verdict == "equivalent":
                continue
            elif self._options.format == "sarif":
                self._results.append(sarif.result(_entry(unit, row, None)))
            elif verdict == "mismatch":
                print(*self._printer.entry(_entry(unit, row, kept)), "", sep="\n")
            else:
                self._note_unknown(unit, row)

    def finish(self, files: int) -> int:
        if self._options.format == "json":
            self._array.close()
        elif self._options.format == "sarif":
            print_json(sarif.log(self._results, is_complete=not self._batch.failed))
        elif self._files or not self._batch.failed:
            print(*map(printable, self._unknowns()), self._totals(files), sep="\n")
        for note in self._notes():
            complain(note, "note")
        is_empty = self._requires_proof and not self._verdicts
        if self._missing_proofs:
            complain(f"a proof is required, but {self._missing_proofs} changes are unknown")
        elif is_empty and not self._batch.failed:
            complain("a proof is required, but no change was found")
        is_faulty = bool(self._verdicts["mismatch"] or self._missing_proofs or is_empty)
        return self._batch.status(is_faulty=is_faulty)

    def _keep(self, unit: _Unit, row: Row) -> Path | None:
        if row.pair is None:
            return None
        title = f"{Path(unit.shown_name).stem}.{row.title[:80]}.{row.pass_name}"
        try:
            return write_module(self._options.keep, title, row.pair)
        except InputError as error:
            self._batch.report(str(error))
            return None

    def _note_unknown(self, unit: _Unit, row: Row) -> None:
        reason = row.comparison.reason.partition("\n")[0]
        # Reasons of one kind differ in names, numbers and formulas, but not in their words.
        words = " ".join(_WORD.findall(reason))
        is_listed = words in self._causes or len(self._causes) < _MAX_CAUSES
        cause = self._causes.setdefault(words if is_listed else "", _Cause(reason))
        cause.is_alike &= reason == cause.reason
        cause.count += 1
        if len(cause.examples) < _EXAMPLES_OF_A_CAUSE:
            cause.examples.append(f"{_spot(unit, row)}: {row.pass_name} on {row.title}")

    def _unknowns(self) -> Iterator[str]:
        for cause in sorted(self._causes.values(), key=lambda each: -each.count):
            yield f"{cause.count} unknown{'' if cause.is_alike else ', such as'}: {cause.reason}"
            yield from (f"    {example}" for example in cause.examples)
            if more := cause.count - len(cause.examples):
                yield f"    and {more} more"
        if self._causes:
            yield ""

    def _totals(self, files: int) -> str:
        changes = self._verdicts.total()
        where = text.counted(self._files, "file")
        failed = f"; {files - self._files} more could not be judged" if files > self._files else ""
        if not changes:
            return f"No change by {', '.join(self._passes)} in {where}{failed}."
        verdicts = text.verdict_totals(self._verdicts)
        return f"{text.counted(changes, 'change')} in {where}: {verdicts}{failed}."

    @property
    def _passes(self) -> list[str]:
        return list(self._options.passes or DEFAULT_PASSES)

    def _notes(self) -> Iterator[str]:
        idle = [each for each in self._passes if each not in self._passes_run]
        if self._files and idle and (self._options.passes or not self._passes_run):
            yield f"{', '.join(idle)} never ran; check the level (-O2 or more) and --passes"
        if self._link_time_files:
            files = text.counted(self._link_time_files, "file")
            yield f"passes that run at link time are not seen ({files}); turn LTO off to judge them"


def _spot(unit: _Unit, row: Row) -> Spot:
    return source_spot(row.source, unit.command.directory) if row.source else Spot(unit.shown_name)


def _entry(unit: _Unit, row: Row, kept: Path | None) -> Entry:
    comparison = row.comparison
    headline, *details = comparison.reason.split("\n")
    if row.src in comparison.reason or row.tgt in comparison.reason:
        details.append(f"{row.src} is {row.title} before the pass, and {row.tgt} after it")
    details += [f"assuming {each}" for each in comparison.assumptions]
    details += [f"the pair is in {kept}"] if kept else []
    if comparison.verdict == "mismatch":
        rule, severity, claim = "lanes/mismatch", Severity.ERROR, "changes what {} does"
        if comparison.witness and comparison.witness.get("kind") == "meeting":
            rule = "convergence/meeting-changed"
    else:
        rule, severity, claim = "lanes/unproved", Severity.INFORMATION, "is not proved right on {}"
    message = "\n".join([f"{row.pass_name} {claim.format(row.title)}: {headline}", *details])
    return Entry(rule, severity, printable(message), _spot(unit, row))


def _record(unit: _Unit, row: Row, kept: Path | None) -> Record:
    near = unit.command.directory
    return {
        **records.comparison_record(
            unit.shown_name, row.comparison, source_record(row.source, near)
        ),
        "pass": row.pass_name,
        "function": row.function,
        "changed": [source_record(each, near) for each in row.changed],
        "kept": kept and str(kept),
    }
