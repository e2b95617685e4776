"""Turns the FileCheck variables of one checked body back into names.

`update_test_checks.py` derives a variable from the value's own name, so an argument, block, type or
global can be told by its variable even where the lines leave out the header.
"""

import re

from lanelens.ir.entities import Function
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical, is_numbered, plain

_VARIABLE = re.compile(
    r"(?<![#!])([%@]?)\[\[(?!ATTR[0-9])([$\w]+)(:(label )?[%@]?(?:\.[*+]|\[[^]]*\]\+))?\]\]"
)
_RESULT = re.compile(r"%?\[\[([$\w]+)(?::[^ ]*)?\]\] = ")
_LABEL = re.compile(r"\[\[([$\w]+)(?::\.\*)?(?:\]\]:|:\]\])|([-\w$.]+):")
_SYMBOL = re.compile(rf"[%@]{NAME}")


def _spellings(name: str) -> list[str]:
    text = plain(name)
    if is_numbered(name):
        return [f"TMP{text}", f"BB{text}"]
    usual = re.sub(r"[-.]", "_", text).upper()
    return [usual, f"DOT{usual[1:]}"] if text[:1] == "." else [usual]


class Variables:
    def __init__(self, function: Function, header: str, body: list[str]) -> None:
        self._function = function
        self._names: dict[str, str] = {}
        self._globals: dict[str, str] = {}
        self._results = {found[1] for line in body if (found := _RESULT.match(line))}
        self._defined: set[str] = set()
        self._with_label: set[str] = set()
        self._rebound = 0
        self.guesses: list[str] = []
        stated = [found[2] for found in _VARIABLE.finditer(header) if found[3] == ":%.*"]
        for at, argument in enumerate(function.arguments):
            is_stated = len(stated) == len(function.arguments)
            self._bind(argument.name, [stated[at]] if is_stated else _spellings(argument.name))
        blocks = {way: each.name for each in function.blocks for way in _spellings(each.name)}
        for found in filter(None, map(_LABEL.fullmatch, body)):
            if found[2]:
                self._bind(_block(found[2]), _spellings(f"%{found[2]}"))
            else:
                name = _block(blocks.get(found[1], f"%{found[1]}")[1:])
                self._bind(name, [found[1], re.sub("^_", "DOT", found[1])])
        for name in map(canonical, _SYMBOL.findall(function.source(function.span))):
            if name[0] == "@":
                self._globals |= dict.fromkeys(_spellings(name), name)
            elif name not in function.locals:
                self._bind(name, _spellings(name))
        self.entry = "" if body and _LABEL.fullmatch(body[0]) else " lanelens.entry:"
        """The label that the first block needs."""
        used = {found[2] for line in body for found in _VARIABLE.finditer(line)}
        named = {self._names[each] for each in used if each in self._names}
        self._spare = [each for each in function.arguments if each.name not in named]

    def resolved(self, line: str) -> str:
        if found := _LABEL.fullmatch(line):
            return f"{(_block(found[2]) if found[2] else self._name(found[1]))[1:]}:"
        result = _RESULT.match(line)
        rest = _VARIABLE.sub(self._use, line[result.end() if result else 0 :])
        if result is None:
            return rest
        if result[1] in self._defined:  # FileCheck lets a variable be bound again.
            self._rebound += 1
            self._names[result[1]] = f"%{result[1]}.{self._rebound}"
        self._defined.add(result[1])
        return f"{self._name(result[1])} = {rest}"

    def _bind(self, name: str, variables: list[str]) -> None:
        for each in variables:
            if each not in self._results:
                self._names.setdefault(each, name)

    def _use(self, found: re.Match[str]) -> str:
        variable = found[2]
        if found[1] == "@":
            return self._globals.get(variable, found[0])
        if found[4]:
            self._with_label.add(variable)
        if variable not in self._names and variable not in self._results:
            self._guess(variable, found)
        return ("label " if variable in self._with_label else "") + self._name(variable)

    def _guess(self, variable: str, found: re.Match[str]) -> None:
        """For what the lines never define: the first block, or an argument that was renamed."""
        before, after = found.string[: found.start()], found.string[found.end() :]
        if " phi " in f" {before}" and after.lstrip().startswith("]"):
            self._names[variable] = "%lanelens.entry"
            return
        fitting = [each for each in self._function.arguments if f"{each.type} " in before]
        spare = next((each for each in fitting if each in self._spare), None)
        if spare:
            self._spare.remove(spare)
            self._names[variable] = spare.name
            if len(fitting) > 1:
                self.guesses.append(f"that [[{variable}]] stands for {spare.name}")

    def _name(self, variable: str) -> str:
        if variable not in self._names:
            is_taken = f"%{variable}" in self._function.locals or variable[0].isdigit()
            self._names[variable] = f"%check.{variable}" if is_taken else f"%{variable}"
        return self._names[variable]


def _block(label: str) -> str:
    """Numbers must rise through a function, and the lines' own values have none."""
    return f"%BB{label}" if label.isdigit() else f"%{label}"
