"""Boolean functions as reduced, ordered decision diagrams, so that equal ones are one number."""

from collections.abc import Iterable

FALSE, TRUE = 0, 1
_MOST_STEPS = 200_000
_MOST_ATOMS = 300
"""Which bounds the depth of the recursion."""


class TooComplexError(Exception):
    pass


class Predicates:
    def __init__(self) -> None:
        self._nodes: list[tuple[int, int, int]] = [(-1, FALSE, FALSE), (-1, TRUE, TRUE)]
        """The atom that is tested, and what holds if it is true, and if it is false."""
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._heights = [0, 0]

    def atom(self, number: int) -> int:
        return self._node(number, TRUE, FALSE)

    def negation(self, of: int) -> int:
        return self.choice(of, FALSE, TRUE)

    def both(self, first: int, second: int) -> int:
        return self.choice(first, second, FALSE)

    def any_of(self, predicates: Iterable[int]) -> int:
        result = FALSE
        for each in predicates:
            result = self.choice(result, TRUE, each)
        return result

    def choice(self, test: int, then: int, otherwise: int) -> int:
        if test <= TRUE or then == otherwise:
            return then if test else otherwise
        if (then, otherwise) == (TRUE, FALSE):
            return test
        key = test, then, otherwise
        if key not in self._choices:
            if len(self._choices) > _MOST_STEPS:
                raise TooComplexError
            nodes = [self._nodes[each] for each in key]
            top = max(atom for atom, _, _ in nodes)
            high, low = (
                self.choice(
                    *(n[way] if n[0] == top else e for e, n in zip(key, nodes, strict=True))
                )
                for way in (1, 2)
            )
            self._choices[key] = self._node(top, high, low)
        return self._choices[key]

    def atoms(self, of: int) -> set[int]:
        seen, pending = set(), [of]
        while pending:
            if (each := pending.pop()) > TRUE and each not in seen:
                seen.add(each)
                pending += self._nodes[each][1:]
        return {self._nodes[each][0] for each in seen}

    def _node(self, atom: int, high: int, low: int) -> int:
        if high == low:
            return high
        if (atom, high, low) not in self._numbers:
            height = 1 + max(self._heights[high], self._heights[low])
            if height > _MOST_ATOMS:
                raise TooComplexError
            self._numbers[atom, high, low] = len(self._nodes)
            self._nodes.append((atom, high, low))
            self._heights.append(height)
        return self._numbers[atom, high, low]
