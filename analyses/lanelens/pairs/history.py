"""What a log of pass dumps tells of each function: where it is shown, and what ran in between.

It is read from banners and names alone, in one walk, so it lasts as long as the file's index.
"""

from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lanelens.core.world import World
from lanelens.ir.document import Document
from lanelens.ir.index import FileIndex
from lanelens.ir.module import Module
from lanelens.ir.names import spell
from lanelens.ir.sections import Banner, SectionKind
from lanelens.pairs.passes import Pass, Role, pass_named

_PASSES_OF_A_WHOLE_LOG = 10
"""Nobody lists that many in `-print-after`, with an interprocedural one among them."""


class Step(NamedTuple):
    """How a function got from its last dump to this one."""

    back: int
    """How many sections back that dump is. 0 if this is the only dump of the function."""
    passes: tuple[Pass, ...]
    """Those that are known to have run, ending with this dump's own."""
    may_hide_passes: bool
    is_bracketed: bool = False
    """The two dumps are the `Before` and `After` of one pass."""
    is_diff: bool = False
    """This is the dump at the start of a log that shows the function's changes only as diffs."""


class History(NamedTuple):
    steps: dict[tuple[int, str], Step]
    """By the first chunk of a dump, and the function in it."""
    first_diff: int | None
    """The chunk of the first banner that only a diff follows, in a log that shows no function."""


_HISTORIES: WeakKeyDictionary[FileIndex, History] = WeakKeyDictionary()


def _history(document: Document) -> History:
    if document.index not in _HISTORIES:
        _HISTORIES[document.index] = _Reader(document).history()
    return _HISTORIES[document.index]


def step_to(world: World, module: Module | None, name: str) -> Step | None:
    """A question for `Scope.ask`. None unless the dump shows what a pass made of the function."""
    if module is None:
        return None
    return _history(world.document).steps.get((module.section.chunks.start, name))


def is_first_diff(world: World, module: Module | None) -> bool:
    """A question for `Scope.ask`."""
    return module is not None and _history(world.document).first_diff == module.section.chunks.start


def pass_of(banner: Banner) -> Pass:
    found = pass_named(banner.pass_name)
    if banner.is_of_many_functions and found.role not in (Role.INERT, Role.INSTRUMENTING):
        return Pass(found.name, Role.INTERPROCEDURAL)
    return found


def step_between(before: Banner | None, after: Banner, back: int = 1) -> Step:
    """For two dumps, with nothing known of what lies between."""
    last = pass_of(after)
    if before is None or before.when != "Before":
        return Step(back, (last,), may_hide_passes=True)
    if before.pass_name == after.pass_name:
        return Step(back, (last,), may_hide_passes=False, is_bracketed=True)
    return Step(back, (pass_of(before), last), may_hide_passes=True)


def _may_precede_a_diff(banner: Banner) -> bool:
    """`-print-changed=diff` prints a body without its header. Loops and machine IR have none."""
    is_class = banner.pass_name.endswith("Pass") and " " not in banner.pass_name + banner.unit
    is_change = banner.when == "After" and not banner.note
    return is_change and is_class and pass_of(banner).role is Role.FUNCTION


class _Trail(NamedTuple):
    section: int
    banner: Banner
    unshown: dict[Pass, None]
    """Passes that have run on the function since."""
    shared: int
    """How many had run on the whole module by then, unshown."""


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._trails: dict[str, _Trail] = {}
        self._shared: dict[Pass, int] = {}
        """Each pass that ran unshown on many functions, with the count when it last did."""
        self._count = 0
        self._in_some_loop: list[Pass] = []
        self._module_id = ""
        banners = [each.section.banner for each in document.index.modules]
        after = {pass_of(banner) for banner in banners if banner and banner.when == "After"}
        self._shows_every_pass = any(banner and banner.when == "At" for banner in banners) or (
            len(after) >= _PASSES_OF_A_WHOLE_LOG
            and any(each.role is Role.INTERPROCEDURAL for each in after)
        )

    def history(self) -> History:
        steps: dict[tuple[int, str], Step] = {}
        first_diff = None
        modules = self._document.index.modules
        shown: Counter[str] = Counter()
        for number, module in enumerate(modules):
            section, banner = module.section, module.section.banner
            if banner is None:
                continue
            if section.kind is SectionKind.MODULE:
                self._enter(banner, section.chunks)
            if section.kind is SectionKind.OTHER:
                self._note(banner)
                if _may_precede_a_diff(banner):
                    if trail := self._trails.get(banner.function or ""):
                        key = modules[trail.section].section.chunks.start, banner.function or ""
                        if trail.banner.when == "At":
                            steps[key] = Step(0, (pass_of(banner),), False, is_diff=True)
                    elif first_diff is None:
                        first_diff = section.chunks.start
                continue
            subject = banner.function
            for name in module.function_names:
                # With `-print-module-scope`, the other functions are only context.
                is_subject = subject in (None, name)
                if is_subject and banner.when == "After":
                    steps[section.chunks.start, name] = self._step(name, number, banner)
                self._trails[name] = _Trail(number, banner, {}, self._count)
                shown[name] += 1
        kept = {key: step for key, step in steps.items() if step.back or shown[key[1]] == 1}
        return History(kept, first_diff)

    def _enter(self, banner: Banner, chunks: range) -> None:
        """The log of a whole build goes from one module to the next."""
        opener = self._document.chunks[chunks[:2][-1]].opener
        module_id = opener.line if opener else ""
        if banner.when == "At" or self._module_id not in ("", module_id):
            self._trails.clear()
        self._module_id = module_id

    def _note(self, banner: Banner) -> None:
        """A banner that no whole function follows."""
        ran, trail = pass_of(banner), self._trails.get(banner.function or "")
        if trail:  # The banner of a deleted loop names no function, but the next one does.
            trail.unshown.update(dict.fromkeys(self._in_some_loop))
            self._in_some_loop.clear()
        is_change = banner.when == "After" and banner.note in ("", "filtered out", "invalidated")
        if not is_change or ran.role is Role.INERT:
            return
        if trail:
            trail.unshown[ran] = None
        elif banner.unit == "[module]":
            self._count += 1
            self._shared[ran] = self._count
        elif banner.is_of_many_functions:
            for name in banner.unit[1:-1].split(", "):
                if member := self._trails.get(spell("@", name)):
                    member.unshown[ran] = None
        elif ran.role is Role.FUNCTION and not banner.unit:
            self._in_some_loop.append(ran)

    def _step(self, name: str, number: int, banner: Banner) -> Step:
        trail = self._trails.get(name)
        in_loops, self._in_some_loop = self._in_some_loop, []
        if trail is None:
            return step_between(None, banner, 0)
        step = step_between(trail.banner, banner, number - trail.section)
        if step.is_bracketed:
            return step
        shared = [each for each, count in self._shared.items() if count > trail.shared]
        passes = (*step.passes[:-1], *shared, *trail.unshown, *in_loops, step.passes[-1])
        return Step(step.back, passes, not self._shows_every_pass)
