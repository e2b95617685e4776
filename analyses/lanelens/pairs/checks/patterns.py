"""Turns CHECK lines into lines of IR, and notes what FileCheck leaves open in them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lanelens.ir.keywords import TERMINATORS
from lanelens.pairs.checks.lines import Line
from lanelens.pairs.checks.syntax import LABEL

_REGEX = re.compile(r"\{\{(.*?\}*)\}\}")
_LITERAL = re.compile(r"(?:\\[][{}()*+?.|]|\[[][{}]\])+")
_SPACE = re.compile(r"[$^]?(?:(?: |\[ \]|\[\[:space:\]\])[*+]?)?[$^]?")
_OPEN_RESULT = re.compile(r"^%?\{\{[^ ]*\}\} = ")
_OPEN_ALIGNMENT = re.compile(r", align ?(?:\{\{.*?\}\}|\[\[[^ ]*\]\]|$)")
_OPEN_END = re.compile(r",? ?(?:\{\{,? ?\.[*+]\$?\}\})?,?$")
_ACCESS = re.compile(r"(?:^|= )(?:load|store) (?!atomic)")
_TERMINATOR = re.compile(rf"(?:\S+ = )?(?:{'|'.join(sorted(TERMINATORS))}|to label)\b|\]")
_MAX_LINES = 100_000

_GAPS = "that nothing stands between the CHECK lines, which do not all use -NEXT"
_ORDER = "that the -DAG lines stand in the order of the output"
_REGEXES = "that the regular expressions in the CHECK lines hide nothing that matters"
_ALIGNMENT = "that the alignments which the CHECK lines leave out are right"


class Text(NamedTuple):
    text: str
    line: Line


class Patterns:
    def __init__(self, body: Sequence[Line], constants: Mapping[str, str], entry: str) -> None:
        """`entry` is the label of the input's first block."""
        self._entry = entry
        self._constants = constants
        self.assumptions: dict[str, None] = {}
        self.doubts: dict[str, None] = {}
        self.header = body[0].text
        self.texts: list[Text] = []
        for line in body[1:]:
            self._add(line)
        if all(LABEL.fullmatch(each.text) for each in self.texts):
            self.doubts[_GAPS] = None

    @property
    def has_gaps(self) -> bool:
        return _GAPS in self.doubts

    def _add(self, line: Line) -> None:
        text = line.text
        for name, value in () if line.is_literal else self._constants.items():
            text = text.replace(f"[[{name}]]", value).replace(f"[[#{name.lstrip('#')}]]", value)
        if line.kind == "SAME" and self.texts:
            self.texts[-1] = Text(f"{self.texts[-1].text} {text}", self.texts[-1].line)
            self.doubts[_REGEXES] = None
        elif line.kind == "SAME":
            self.header += f" {text}"
        elif text and line.kind != "NOT":
            if line.kind != "NEXT" and not (LABEL.fullmatch(text) and self._starts_a_block(text)):
                self.doubts[_GAPS] = None
            if line.kind == "DAG":
                self.doubts[_ORDER] = None
            times = int(line.kind[6:]) if line.kind.startswith("COUNT") else 1
            if not text.startswith("#dbg_") and "@llvm.dbg." not in text:
                self.texts += [Text(text, line)] * min(times, _MAX_LINES - len(self.texts))

    def _starts_a_block(self, label: str) -> bool:
        return bool(_TERMINATOR.match(self.texts[-1].text)) if self.texts else label == self._entry

    def closed(self, text: str) -> str:
        """Without its regular expressions, and with the weakest claim for what it omits."""
        if "{{" in text or text.endswith((",", "align")):
            text = _OPEN_ALIGNMENT.sub("", _OPEN_RESULT.sub("", text))
            text = "".join(self._without_regexes(_OPEN_END.sub("", text)))
        if ", align " not in text:
            if _ACCESS.search(text):
                self.assumptions[_ALIGNMENT] = None
                instruction, comma, metadata = text.partition(", !")
                return f"{instruction}, align 1{comma}{metadata}"
            if "= alloca " in text:
                self.doubts[_ALIGNMENT] = None
        return text

    def _without_regexes(self, text: str) -> Iterator[str]:
        for at, piece in enumerate(_REGEX.split(text)):
            if at % 2 == 0:
                yield piece
            elif _LITERAL.fullmatch(piece):
                yield re.sub(r"\\(.)|\[(.)\]", r"\1\2", piece)
            else:
                if not _SPACE.fullmatch(piece):
                    self.doubts[_REGEXES] = None
                yield " "
