"""How much work one function may cost. Work is counted in instructions run, so results repeat."""

from dataclasses import dataclass

_MOST_ROUNDS = 66
"""One for each byte of a configuration, and some for the exit test."""
_UNROLLING_WRITES = 160
_UNROLLING_TIME = 4_000
_CALL_COST = 10
_CALL_TIME = 20_000
_ERRAND_TIME = 2_500
_SPARE_TIME = 60_000


class OutOfTimeError(Exception):
    pass


@dataclass(slots=True)
class Budget:
    instructions: int
    """Of the function being analysed."""
    time: int = 0
    own_time: int = 0
    """The part spent outside callees."""
    table_writes: int = 0
    """How many writes could have been filling a configuration."""
    unrolling_since: tuple[int, int] | None = None
    """`time` and `table_writes` when the outermost loop that is run round by round began."""
    errand_since: int | None = None
    """When the outermost running callee that uses no tiles was entered."""

    def check(self) -> None:
        if self.time > _SPARE_TIME + 10 * self.instructions:
            raise OutOfTimeError

    def take_round(self, rounds: int) -> bool:
        """Whether a loop that has been run round by round so far may go on that way."""
        self.unrolling_since = time, writes = self.unrolling_since or (self.time, self.table_writes)
        return (
            rounds < _MOST_ROUNDS
            and self.time - time < _UNROLLING_TIME
            and self.table_writes - writes < _UNROLLING_WRITES
        )

    def take_call(self) -> bool:
        """Whether one more call may be followed."""
        is_stray = self.errand_since is not None and self.time - self.errand_since > _ERRAND_TIME
        if is_stray or self.time - self.own_time > _CALL_TIME:
            return False
        self.time += _CALL_COST
        return True
