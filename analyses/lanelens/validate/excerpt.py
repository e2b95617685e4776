"""Cuts one function out of the modules before and after a pass, into one small module.

The two become `@src` and `@tgt`, beside every type, global, declaration, attribute group and
metadata node that they lead to. Debug info is left out, and kept as a table of source places.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from lanelens.core.locations import SourcePlace
from lanelens.validate.commands import BuildError
from lanelens.validate.printed import NAME, PrintedModule

_STRING = r'"[^"\n]*"'
_NUMBERED = re.compile(rf"{_STRING}|[!#]\d+")
_NAMED = re.compile(rf"[@%]{NAME}|{_STRING}")
_UNWANTED = re.compile(
    rf"({_STRING})|,? !(?:dbg|DIAssignID|heapallocsite) !\d+|,? comdat\b(?:\(\${NAME}\))?"
)
_DEBUG_LINE = re.compile(r"\s+(?:#dbg_|(?:tail )?call void @llvm\.dbg\.)")
_ATTACHMENT = re.compile(r",? ![-\w.]+ !\d+| +; preds = .*| #\d+|(?<=metadata )!\d+")
_DBG = re.compile(r" !dbg (!\d+)")
_LOOP = re.compile(r" !llvm\.loop (!\d+)")
_NODE = re.compile(r"!\d+")
_LOCAL = re.compile(rf"%{NAME}|[!#]\d+")
_LINKAGE = re.compile(
    r"^define (?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?) )?"
)
_PARENTHESIS = re.compile(rf"[()]|{_STRING}")
_AFTER_ARGUMENTS = re.compile(r"(?: (?:local_)?unnamed_addr)?(?: addrspace\(\d+\))?(?: #\d+)?")
_ALIAS = re.compile(rf"(@{NAME}) = [\w ()]*?\b(?:alias|ifunc) .*(@{NAME})")
_SELF = "!\0"
_ERRNO_TYPES = "!llvm.errno.tbaa"
"""Alias analysis reads this, unlike other named metadata."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    src: str
    tgt: str
    """The names of the two functions."""
    title: str
    """The function's name in the source, if debug info gives it."""
    places: dict[int, SourcePlace]
    """By line of `text`, counted from 0."""
    changed: tuple[SourcePlace, ...]
    """The loops that the pass vectorized; else the first code that it wrote."""


def fingerprint(definition: str) -> int:
    """Equal for two printings of the same code, whatever their metadata and debug info."""
    lines = (line for line in definition.split("\n") if not _DEBUG_LINE.match(line))
    return hash(_ATTACHMENT.sub("", "\n".join(lines)))


def excerpt(name: str, before: PrintedModule, after: PrintedModule, *, places_src: bool) -> Excerpt:
    """Finding places takes most of the time, so those of `@src` are left out unless wanted."""
    shared = _Shared()
    old, new = _Side(before, name, shared), _Side(after, name, shared)
    src, tgt = _free_names(after)
    bodies = old.renamed(src), new.renamed(tgt)
    types, variables, declarations = _needed("\n".join(bodies), new, old)
    errno = after.named_metadata(_ERRNO_TYPES)
    named = [new.rewrite(errno)] if errno and any("!tbaa" in each for each in bodies) else []
    head = _paragraphs(after.target, types, variables)
    tail = _paragraphs(declarations, shared.group_lines(), named, shared.node_lines())
    first = head.count("\n")
    second = first + len(old.lines) + 1
    places = {
        start + at: place
        for start, side in [(first, old)] * places_src + [(second, new)]
        for at in range(len(side.lines))
        if (place := side.place(at))
    }
    text = f"{head}{bodies[0]}\n\n{bodies[1]}\n\n{tail}".rstrip() + "\n"
    subprogram = _DBG.search(new.lines[0])
    title = after.locations.name(subprogram[1]) if subprogram else ""
    return Excerpt(text, src, tgt, title, places, _changed(old, new))


def _free_names(module: PrintedModule) -> tuple[str, str]:
    """A program may well have a global called `src`."""
    names, number = ("@src", "@tgt"), 0
    while any(name in module.functions or module.variable_or_type(name) for name in names):
        number += 1
        names = f"@src.{number}", f"@tgt.{number}"
    return names


def _paragraphs(*groups: list[str]) -> str:
    return "".join("\n".join(group) + "\n\n" for group in groups if group)


class _Shared:
    """Numbers the attribute groups and nodes of both sides, so that what is equal is one."""

    def __init__(self) -> None:
        self._groups: dict[str, str] = {}
        self._numbers: dict[tuple[str, int], str] = {}
        self.nodes: dict[str, str] = {}

    def group(self, attributes: str) -> str:
        return self._groups.setdefault(attributes, f"#{len(self._groups)}")

    def fresh_node(self) -> str:
        name = f"!{len(self.nodes)}"
        self.nodes[name] = ""
        return name

    def node(self, content: str, occurrence: int) -> str:
        if (content, occurrence) not in self._numbers:
            name = self._numbers[content, occurrence] = self.fresh_node()
            self.nodes[name] = content
        return self._numbers[content, occurrence]

    def group_lines(self) -> list[str]:
        return [f"attributes {name} = {attributes}" for attributes, name in self._groups.items()]

    def node_lines(self) -> list[str]:
        return [f"{name} = {content.replace(_SELF, name)}" for name, content in self.nodes.items()]


class _Side:
    def __init__(self, module: PrintedModule, name: str, shared: _Shared) -> None:
        definition = module.definition(name)
        if definition is None:
            raise BuildError(f"the compiler's dump does not define {name}")
        self.module, self._name, self._shared = module, name, shared
        self.lines = [line for line in definition.split("\n") if not _DEBUG_LINE.match(line)]
        self._dbg = [found and found[1] for found in map(_DBG.search, self.lines)]
        self._names: dict[str, str] = {}
        self._open: set[str] = set()
        self._distinct: Counter[str] = Counter()

    def place(self, line: int) -> SourcePlace | None:
        node = self._dbg[line]
        return self.module.locations.place(node) if node else None

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        """What each line does, and its line and column. A pass renumbers names, so they go."""
        code = _LOCAL.sub("", "\n".join(self.lines)).split("\n")
        nodes = ((node and self.module.node(node)) or "" for node in self._dbg)
        return [(line, node.partition("scope")[0]) for line, node in zip(code, nodes, strict=True)]

    def renamed(self, name: str) -> str:
        """A recursive call keeps the old name, and so is the same call on both sides."""
        text = "\n".join(self.lines).replace(f"{self._name}(", f"{name}(", 1)
        return self.rewrite(text.replace(f"blockaddress({self._name},", f"blockaddress({name},"))

    def rewrite(self, text: str) -> str:
        return _NUMBERED.sub(lambda found: self._renumbered(found[0]), _UNWANTED.sub(r"\1", text))

    def _renumbered(self, token: str) -> str:
        if token[0] == '"' or token in self._names:
            return self._names.get(token, token)
        if token[0] == "#":
            self._names[token] = self._shared.group(self._defined(token))
        elif token in self._open:  # On a cycle, so its content cannot identify it.
            self._names[token] = self._shared.fresh_node()
        else:
            self._open.add(token)
            content = self._content(token)
            if token in self._names:
                self._shared.nodes[self._names[token]] = content
            else:
                # Distinct nodes of one content, such as alias scopes, must stay distinct.
                self._distinct[content] += content.startswith("distinct") or _SELF in content
                self._names[token] = self._shared.node(content, self._distinct[content])
        return self._names[token]

    def _defined(self, name: str) -> str:
        text = self.module.attributes(name) if name[0] == "#" else self.module.node(name)
        if text is None:
            raise BuildError(f"the compiler's dump does not define {name}")
        return text

    def _content(self, name: str) -> str:
        def operand(found: re.Match[str]) -> str:
            separator, token = found[1] or "", found[2]
            if token == name:
                return separator + _SELF
            if not token:
                return found[0]
            return separator + self._renumbered(token) if _is_tuple(self._defined(token)) else ""

        text = self._defined(name)
        if not _is_tuple(text):
            return "!{}"
        return re.sub(rf"{_STRING}|(, )?(!\d+)", operand, text).replace("!{, ", "!{", 1)

    def vectorized_loops(self) -> list[SourcePlace]:
        """A loop's node names where the loop starts. Where it does not, its latch does."""
        loops = []
        for latch, found in enumerate(map(_LOOP.search, self.lines)):
            if found is None:
                continue
            operands = _NODE.findall(self._defined(found[1]))
            if any("llvm.loop.isvectorized" in self._defined(each) for each in operands):
                starts = map(self.module.locations.place, operands)
                if place := next(filter(None, starts), self.place(latch)):
                    loops.append(place)
        return loops


def _is_tuple(node: str) -> bool:
    """Every other node is debug info."""
    return node.startswith(("!{", "distinct !{"))


def _needed(text: str, *sides: _Side) -> tuple[list[str], list[str], list[str]]:
    """Types, variables and declarations, as the first side that has them gives them: a pass may
    raise a global's alignment."""
    types: list[str] = []
    variables: list[str] = []
    declarations: list[str] = []
    seen: set[str] = set()
    work = [text]
    for mentioning in work:
        for name in dict.fromkeys(_NAMED.findall(mentioning)):
            if name in seen:
                continue
            seen.add(name)
            for side in sides:
                if header := side.module.header(name):
                    declarations.append(line := side.rewrite(_declaration(header, name)))
                elif entity := side.module.variable_or_type(name):
                    line = side.rewrite(_standing_alone(entity, side.module))
                    (types if name[0] == "%" else variables).append(line)
                else:
                    continue
                work.append(line)
                break
    return types[::-1], variables, declarations


def _declaration(header: str, name: str) -> str:
    if header.startswith("declare"):
        return header
    depth = 0
    for found in _PARENTHESIS.finditer(header, header.index(f"{name}(") + len(name)):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            kept = _AFTER_ARGUMENTS.match(header, found.end())
            return _LINKAGE.sub("declare ", header[: (kept or found).end()])
    raise BuildError(f"the compiler's dump has no whole header for {name}")


def _standing_alone(entity: str, module: PrintedModule) -> str:
    """What needs the body of another function is reduced to its address."""
    alias = _ALIAS.match(entity)
    if alias and alias[2] in module.functions:
        return f"{alias[1]} = external global i8"
    if "blockaddress(@" in entity:
        found = re.match(r"(\S+) = .*?\b(?:global|constant) (\[\d+ x \w+\]|\w+)", entity)
        return f"{found[1]} = external global {found[2]}" if found else entity
    return entity


def _changed(old: _Side, new: _Side) -> tuple[SourcePlace, ...]:
    loops = Counter(new.vectorized_loops()) - Counter(old.vectorized_loops())
    if loops:
        by_line = {(each.file, each.line): each for each in sorted(loops, reverse=True)}
        return tuple(sorted(by_line.values()))
    written = list(_only_in(new, old))
    vector = (line for line in written if " x " in new.lines[line])
    places = chain(
        map(new.place, chain(vector, written)),
        map(old.place, _only_in(old, new)),
        [new.place(0)],
    )
    return tuple(islice(filter(None, places), 1))


def _only_in(side: _Side, other: _Side) -> Iterator[int]:
    others = Counter(other.keys)
    for line, key in enumerate(side.keys):
        others[key] -= 1
        if others[key] < 0:
            yield line
