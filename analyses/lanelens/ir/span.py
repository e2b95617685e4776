"""Places in the text."""

from typing import NamedTuple


class Span(NamedTuple):
    """A half-open range of characters.

    Everything parsed counts from the start of its chunk, so edits elsewhere leave it valid.
    Only what a snapshot returns counts from the start of the file.
    """

    start: int
    end: int

    def shifted(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by)

    def touches(self, offset: int) -> bool:
        """True at the end too, where a cursor rests after typing."""
        return self.start <= offset <= self.end

    def overlaps(self, other: "Span") -> bool:
        return self.start <= other.end and other.start <= self.end
