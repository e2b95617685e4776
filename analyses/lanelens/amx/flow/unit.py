"""The state of the tile unit: its configuration and what each register holds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from lanelens.amx.flow.cells import join_cells
from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.values import Shape, Site
from lanelens.amx.intrinsics import REGISTERS


class Released(NamedTuple):
    by: Site
    """A `tilerelease`, an `ldtilecfg` of palette 0, or a call of a function with managed tiles."""
    configuration: Configuration | None = None
    """The one with palette 0."""
    is_initial: bool = False
    """The program has only begun. `by` is then its first instruction."""


class Register(NamedTuple):
    writers: frozenset[Site] = frozenset()
    """On any path. The other fields hold on every path."""
    unread: Site | None = None
    """The load or multiply whose result nothing has read."""
    zeroed_by: Site | None = None
    """What has wiped that result since."""

    def joined(self, other: "Register") -> "Register":
        writers = self.writers | other.writers
        is_alike = other.unread and (self.zeroed_by is None) == (other.zeroed_by is None)
        return Register(writers, self.unread, self.zeroed_by) if is_alike else Register(writers)


class Reset(NamedTuple):
    time: int
    site: Site


@dataclass(frozen=True, slots=True)
class Unit:
    configuration: Configuration | Released | None = None
    registers: tuple[Register, ...] = (Register(),) * REGISTERS
    is_fresh: bool = False
    """No tile instruction has run under this configuration, so its `start_row` still counts."""
    reset: Reset | None = None
    """Every path has run an `ldtilecfg.internal` at this time or later."""
    has_run_managed: bool = False
    doubt: Site | None = None
    """An unknown call that is assumed to have left the configuration alone."""

    def shape(self, register: int | None) -> Shape:
        loaded = self.configuration
        if isinstance(loaded, Configuration) and loaded.is_decoded and register in range(REGISTERS):
            return loaded.shapes[register or 0]
        return Shape()

    def reconfigured(self, site: Site, configuration: Configuration | Released) -> "Unit":
        registers = tuple(
            Register(unread=each.unread, zeroed_by=each.unread and (each.zeroed_by or site))
            for each in self.registers
        )
        return replace(
            self, configuration=configuration, registers=registers, is_fresh=True, doubt=None
        )

    def joined(self, other: "Unit") -> "Unit":
        if self is other:
            return self
        resets = [each for each in (self.reset, other.reset) if each]
        return Unit(
            _join(self.configuration, other.configuration),
            tuple(map(Register.joined, self.registers, other.registers)),
            self.is_fresh and other.is_fresh,
            min(resets, key=lambda each: each.time) if len(resets) == 2 else None,
            self.has_run_managed and other.has_run_managed,
            self.doubt or other.doubt,
        )


def _join(
    left: Configuration | Released | None, right: Configuration | Released | None
) -> Configuration | Released | None:
    if left == right or (isinstance(left, Released) and isinstance(right, Released)):
        return left
    if isinstance(left, Configuration) and isinstance(right, Configuration):
        return Configuration(
            join_cells(left.cells, right.cells),
            left.loaded_by | right.loaded_by,
            left.is_trusted and right.is_trusted,
        )
    return None
