"""Turns the FileCheck variables of one checked body back into names.

`update_test_checks.py` derives a variable from the value's own name, so an argument, block, type or
global can be told by its variable even where the lines leave out the header.
"""

import re
from collections.abc import Sequence

from lanelens.ir.entities import Function
from lanelens.ir.lexer import COMMENT, LINE_STRING, NAME
from lanelens.ir.names import canonical, is_numbered, spell
from lanelens.pairs.checks.blocks import Blocks
from lanelens.pairs.checks.syntax import LABEL, VARIABLE, spellings

_USE = re.compile(rf"(?<![#!])(?P<sigil>[%@]?){VARIABLE}")
_RESULT = re.compile(rf"%?{VARIABLE} ?= ")
_SYMBOL = re.compile(rf"{COMMENT}|([%@]{NAME})")
_NUMBERED = re.compile(rf"{LINE_STRING}|(%[0-9]+)\b")


class Variables:
    def __init__(self, function: Function, header: str, body: Sequence[str]) -> None:
        self._function = function
        self._arguments = {argument.name for argument in function.arguments}
        self._names: dict[str, str] = {}
        # A variable may hold the word `label` too, which the lines then leave out.
        self._with_label = {
            found["variable"]
            for line in body
            for found in _USE.finditer(line)
            if (found["pattern"] or "").startswith("label ")
        }
        self._blocks = Blocks(function, list(map(self._labelled, body)), self._unnumbered)
        self._block_names = set(self._blocks.names)
        self._globals: dict[str, str] = {}
        self._results = {found["variable"] for line in body if (found := _RESULT.match(line))}
        self._defined: set[str] = set()
        self._rebound = 0
        self.guesses = list(self._blocks.guesses)
        self._bind_arguments(header)
        symbols = filter(None, _SYMBOL.findall(function.text, *function.span))
        for name in map(canonical, symbols):
            if name[0] == "@":
                self._globals |= dict.fromkeys(spellings(name), name)
            elif name not in function.locals:
                self._bind(name, spellings(name))
        used = {found["variable"] for line in body for found in _USE.finditer(line)}
        named = {self._names[each] for each in used if each in self._names}
        named |= {name for line in body for name in _SYMBOL.findall(line)}
        self._spare = [each for each in function.arguments if each.name not in named]

    def resolved(self, line: str) -> str:
        if found := LABEL.fullmatch(line):
            return f"{self._blocks.label(found)[1:]}:"
        line = self.unnumbered(self._labelled(line))
        result = _RESULT.match(line)
        rest = _USE.sub(self._use, line[result.end() if result else 0 :])
        if result is None:
            return rest
        variable = result["variable"]
        if variable in self._defined:  # FileCheck lets a variable be bound again.
            self._rebound += 1
            self._names[variable] = f"{self._fresh(variable)}.{self._rebound}"
        self._defined.add(variable)
        return f"{self._name(variable)} = {rest}"

    def unnumbered(self, line: str) -> str:
        return _NUMBERED.sub(lambda found: self._unnumbered(found[1] or found[0]), line)

    def _labelled(self, line: str) -> str:
        if not self._with_label:
            return line
        return _USE.sub(lambda use: "label " * (use["variable"] in self._with_label) + use[0], line)

    def _bind_arguments(self, header: str) -> None:
        arguments = self._function.arguments
        stated = [
            found["variable"]
            for found in _USE.finditer(header)
            if "%" in found["sigil"] + (found["pattern"] or "")
            and header[found.end() :].lstrip()[:1] in ("", ",", ")")
        ]
        for at, argument in enumerate(arguments):
            if len(stated) == len(arguments):
                self._names[stated[at]] = argument.name
                self._defined.add(stated[at])
                continue
            usual = spellings(argument.name)[0]
            if usual in self._names:
                self.guesses.append(f"that [[{usual}]] stands for {self._names[usual]}")
            self._bind(argument.name, spellings(argument.name))

    def _bind(self, name: str, variables: list[str]) -> None:
        for each in variables:
            if each not in self._results:
                self._names.setdefault(each, name)

    def _unnumbered(self, name: str) -> str:
        """Numbers must rise through a function, and the lines' own values have none."""
        return f"%BB{name[1:]}" if is_numbered(name) and name not in self._arguments else name

    def _use(self, found: re.Match[str]) -> str:
        variable, pattern = found["variable"], found["pattern"] or ""
        before, after = found.string[: found.start()], found.string[found.end() :]
        if found["sigil"] == "@" or pattern.startswith("@"):
            self._names[variable] = self._globals.get(variable, spell("@", variable))
        is_incoming = (
            " phi " in f" {before}" and before.endswith(", ") and after.lstrip()[:1] == "]"
        )
        if is_incoming or before.endswith("label "):
            return self._blocks.by_variable.get(variable) or self._fresh(variable)
        if variable not in self._names and variable not in self._results:
            self._guess(variable, before)
        return self._name(variable)

    def _guess(self, variable: str, before: str) -> None:
        """What the lines never define, and is not named after anything, may be an argument."""
        fitting = [each for each in self._function.arguments if f"{each.type} " in before]
        spare = next((each for each in fitting if each in self._spare), None)
        if spare:
            self._spare.remove(spare)
            self._names[variable] = spare.name
            if len(fitting) > 1:
                self.guesses.append(f"that [[{variable}]] stands for {spare.name}")

    def _name(self, variable: str) -> str:
        if variable not in self._names:
            self._names[variable] = self._fresh(variable)
        return self._names[variable]

    def _fresh(self, variable: str) -> str:
        name = f"%{variable}"
        is_taken = name in self._function.locals or name in self._block_names
        return f"%check.{variable}" if is_taken or variable[0].isdigit() else name
