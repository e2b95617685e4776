"""Gets each function before and after each change by the chosen passes.

A dump of a function alone lacks its globals, attributes and metadata, and its node numbers fit no
later dump. So whole modules have to be printed, and the aim is to print few:

- A small module is printed around every run of a chosen pass, in one compilation.
- For a large one, that compilation is stopped at once. A survey, which prints functions alone and
  without debug info, finds the numbers of the runs that change something. A second compilation
  prints the module around those runs only, into files, which is ten times as fast as to standard
  error. If it did not see the code that the survey saw, it is not used.
- An LLVM that cannot number its passes prints the module around each run on a changed function.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from lanelens.ir.names import spell
from lanelens.validate.commands import BuildError
from lanelens.validate.compilers import Compiler
from lanelens.validate.excerpt import Excerpt, excerpt, fingerprint
from lanelens.validate.printed import PrintedModule
from lanelens.validate.process import CompilerFailedError

DEFAULT_PASSES = ("loop-vectorize", "slp-vectorizer", "vector-combine")

_CLASSES = {
    "loop-vectorize": "LoopVectorizePass",
    "slp-vectorizer": "SLPVectorizerPass",
    "vector-combine": "VectorCombinePass",
    "load-store-vectorizer": "LoadStoreVectorizerPass",
    "scalarizer": "ScalarizerPass",
    "instcombine": "InstCombinePass",
    "indvars": "IndVarSimplifyPass",
    "mem2reg": "PromotePass",
}
"""Banners give these, and before LLVM 16 `-filter-passes` takes them."""
_SMALL_MODULE = 1 << 20
"""Functions times bytes. Up to here, printing costs less than compiling once more."""
_MARK = re.compile(rb"^(?:\*\*\* IR (?:Dump|Pass|Deleted) | Running pass ).*\n", re.MULTILINE)
_BANNER = re.compile(
    r"\*\*\* IR Dump (Before|After) (.*?) on (.*?)"
    r"( omitted because no change| filtered out)? \*\*\*"
)
_RUNNING = re.compile(r" Running pass (\d+) (.*?) on ")
_DUMP_FILE = re.compile(r"(\d+)-.*-(before|after)\.ll")
_BLOCK_SIZE = 1 << 20
_WHOLE_MODULES = ("-print-before-changed", "-print-module-scope")


@dataclass(frozen=True, slots=True)
class Change:
    pass_name: str
    function: str
    """Without a sigil. `[module]` or `(f, g)` for a pass that works on more than one."""
    excerpt: Excerpt | None
    """None for such a pass."""


class _Surveyed(NamedTuple):
    number: int | None
    pass_class: str
    unit: str
    fingerprint: int | None


class Changes:
    def __init__(
        self, compiler: Compiler, passes: Sequence[str], *, places_src: bool = False
    ) -> None:
        self._compiler, self._passes = compiler, passes
        self._excerpt = partial(excerpt, places_src=places_src)
        classes = [_CLASSES[each] for each in passes if each in _CLASSES]
        self._filter = f"-filter-passes={','.join([*passes, *classes])}"
        self.passes_run: set[str] = set()
        """Those of the chosen that ran at all, once `all` has returned."""

    def all(self) -> list[Change]:
        changes = self._of_small_module()
        return self._of_large_module() if changes is None else changes

    def _of_small_module(self) -> list[Change] | None:
        options = ["-print-changed", self._filter, *_WHOLE_MODULES]
        with self._compiler.run_passes(options, lines=True) as run:
            is_small = None
            for size in run.progress():
                if is_small is None and size:
                    is_small = _starts_small(run.log)
                if is_small is False:
                    return None
            return self._printed(run.log)

    def _of_large_module(self) -> list[Change]:
        try:
            survey = self._survey("-print-changed=quiet", "-print-pass-numbers")
        except CompilerFailedError as error:
            if "print-pass-numbers" not in str(error):
                raise
            survey = self._survey("-print-changed")
        if not survey:
            return []
        if all(each.number for each in survey):
            with contextlib.suppress(CompilerFailedError):  # Before LLVM 21, it takes one number.
                if changes := self._numbered(survey):
                    return changes
        return self._of_functions(survey, lines=True) or self._of_functions(survey, lines=False)

    def _survey(self, *options: str) -> list[_Surveyed]:
        with self._compiler.run_passes([*options, self._filter], lines=False) as run:
            run.finish()
        survey, number, classes = [], None, set()
        for mark, text in _sections(run.log):
            if running := _RUNNING.match(mark):
                number = int(running[1])
                classes.add(running[2])
            elif banner := self._banner(mark):
                module = PrintedModule(f"\n{text}")
                definition = module.definition(spell("@", banner[3]))
                code = fingerprint(definition) if definition else None
                survey.append(_Surveyed(number, banner[2], banner[3], code))
        self.passes_run |= {
            name for name in self._passes if any(_likeness(name, each) > 0.95 for each in classes)
        }
        return survey

    def _numbered(self, survey: list[_Surveyed]) -> list[Change] | None:
        folder = self._compiler.scratch / "dumps"
        folder.mkdir()
        awaited = {each.number: each for each in survey}
        options = ["-print-module-scope", "-print-pass-numbers", f"-ir-dump-directory={folder}"]
        for when in ("before", "after"):
            options.append(f"-print-{when}-pass-number={','.join(map(str, awaited))}")
        changes: list[Change] = []

        def take(*, has_ended: bool) -> bool:
            """Reads and deletes the dumps that are whole, so that they never fill the disk."""
            dumps = _dump_files(folder)
            for number in sorted(dumps)[: None if has_ended else -1]:
                expected, files = awaited.pop(number, None), dumps[number]
                if expected is None or len(files) < 2:
                    return False
                before, after = (_read(files[when]) for when in ("before", "after"))
                if f"{expected.pass_class} on {expected.unit} ***" not in after.partition("\n")[0]:
                    return False
                modules = PrintedModule(before), PrintedModule(after)
                if not _is_as_surveyed(expected, modules[1]):
                    return False
                changes.append(self._change(expected.pass_class, expected.unit, *modules))
            return True

        with self._compiler.run_passes(options, lines=True) as run:
            is_same = all(take(has_ended=False) for _ in run.progress()) and take(has_ended=True)
        return changes if is_same and len(changes) == len(survey) else None

    def _of_functions(self, survey: list[_Surveyed], *, lines: bool) -> list[Change]:
        """With `lines`, none if line tables changed the code."""
        names = dict.fromkeys(_function_of(each.unit) for each in survey)
        options = ["-print-changed", self._filter, *_WHOLE_MODULES]
        if not any(re.search(r"^[\[(]|[\s,]", name) for name in names):
            options += [f"-filter-print-funcs={name}" for name in names]
        with self._compiler.run_passes(options, lines=lines) as run:
            run.finish()
        return self._printed(run.log, survey if lines else None)

    def _printed(self, log: Path, survey: list[_Surveyed] | None = None) -> list[Change]:
        changes: list[Change] = []
        awaited = list(survey or ())
        has_started, before = False, ""
        for mark, text in _sections(log):
            has_started = True
            banner = self._banner(mark)
            if banner and banner[1] == "Before":
                before = text
            elif banner:
                old, new = PrintedModule(before), PrintedModule(text)
                name = spell("@", _function_of(banner[3]))
                # A pass may leave no more than a declaration behind.
                if name not in new.functions or old.definition(name) != new.definition(name):
                    changes.append(self._change(banner[2], banner[3], old, new))
                    if awaited and _is_as_surveyed(awaited[0], new):
                        del awaited[0]
        if not has_started:
            raise BuildError(
                f"'{self._compiler.program}' ran no LLVM pass, or its standard error is hidden; "
                "give the command that compiles the file"
            )
        return [] if awaited else changes

    def _banner(self, mark: str) -> re.Match[str] | None:
        """That of a dump around a change."""
        found = _BANNER.match(mark)
        if found is None or found[4] == " filtered out":
            return None
        self.passes_run.add(self._pass_name(found[2]))
        return None if found[4] else found

    def _pass_name(self, pass_class: str) -> str:
        """No rule leads from a class to its name, but the class is that of a chosen pass."""
        return max(self._passes, key=lambda name: _likeness(name, pass_class))

    def _change(
        self, pass_class: str, unit: str, before: PrintedModule, after: PrintedModule
    ) -> Change:
        function = _function_of(unit)
        name = spell("@", function)
        pair = self._excerpt(name, before, after) if name in after.functions else None
        return Change(self._pass_name(pass_class), function, pair)


def _function_of(unit: str) -> str:
    return unit.partition(" in function ")[2] if unit.startswith("loop %") else unit


def _is_as_surveyed(expected: _Surveyed, after: PrintedModule) -> bool:
    """A survey shows no whole function for a loop or module pass."""
    definition = after.definition(spell("@", expected.unit))
    return expected.fingerprint in (None, definition and fingerprint(definition))


@cache
def _likeness(name: str, pass_class: str) -> float:
    letters = _CLASSES.get(name, f"{name}pass").replace("-", "").lower()
    return SequenceMatcher(None, letters, pass_class.lower()).ratio()


def _starts_small(log: Path) -> bool | None:
    """Judges by the module that is printed first. None while too little of it is there."""
    with log.open("rb") as file:
        head = file.read(_SMALL_MODULE)
    start = head.find(b"*** IR Dump At Start")
    if start < 0:
        return None if len(head) < _SMALL_MODULE else False
    end = head.find(b"\n*** IR ", start)
    module = head[start:end]
    if len(module) * max(2, module.count(b"\ndefine ")) > _SMALL_MODULE:
        return False
    return True if end >= 0 else None if len(head) < _SMALL_MODULE else False


def _sections(log: Path) -> Iterator[tuple[str, str]]:
    """Each banner, with the text up to the next. One is held at a time."""
    mark = None
    pieces: list[bytes] = []
    with log.open("rb") as file:
        while block := file.read(_BLOCK_SIZE) + file.readline():
            at = 0
            for found in _MARK.finditer(block):
                if mark:
                    yield _decoded(mark), _decoded(b"".join([*pieces, block[at : found.start()]]))
                mark, pieces, at = found[0], [], found.end()
            pieces.append(block[at:])
    if mark:
        yield _decoded(mark), _decoded(b"".join(pieces))


def _dump_files(folder: Path) -> dict[int, dict[str, Path]]:
    dumps: dict[int, dict[str, Path]] = {}
    for file in folder.iterdir():
        if found := _DUMP_FILE.fullmatch(file.name):
            dumps.setdefault(int(found[1]), {})[found[2]] = file
    return dumps


def _read(dump: Path) -> str:
    text = _decoded(dump.read_bytes())
    dump.unlink()
    return text


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
