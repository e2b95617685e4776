"""What the dataflow found: one step for each tile instruction that can run."""

from dataclasses import dataclass, field

from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.path import Path
from lanelens.amx.flow.unit import Unit
from lanelens.amx.flow.values import Pointer, Shape, Site, Tile
from lanelens.amx.intrinsics import TileCall
from lanelens.ir.instructions import Block, Phi
from lanelens.ir.values import Operand


@dataclass(frozen=True, slots=True)
class TileUse:
    role: str
    """`C`, `A` or `B` in a multiply, and otherwise empty."""
    operand: Operand
    defined: Shape
    """From the configuration, or from the definition of a managed tile."""
    stated: Shape = Shape()  # noqa: RUF009 - immutable.
    """What a managed intrinsic's own operands say."""
    register: int | None = None
    tile: Tile | None = None
    writers: frozenset[Site] = frozenset()

    @property
    def shape(self) -> Shape:
        return self.defined.filled_from(self.stated)


@dataclass(slots=True, eq=False)
class Step:
    site: Site
    call: TileCall
    unit: Unit
    """Before the instruction."""
    time: int
    uses: tuple[TileUse, ...] = ()
    result: Tile | None = None
    pointer: Pointer | None = None
    stride: int | None = None
    loaded: Configuration | None = None
    """What an `ldtilecfg` reads."""

    @property
    def is_own(self) -> bool:
        """False within a callee."""
        return self.site.frame.caller is None

    @property
    def shape(self) -> Shape:
        """Of the tile that it writes, or else reads."""
        return self.result.shape if self.result else self.uses[0].shape if self.uses else Shape()


@dataclass(slots=True)
class Trace:
    steps: list[Step] = field(default_factory=list)
    """Each after those that can run before it, back edges aside."""
    unpackings: dict[Site, Tile] = field(default_factory=dict)
    """The casts from a tile to a vector, in the function itself."""
    incoming: dict[Phi, dict[Block, Tile | None]] = field(default_factory=dict)
    """For the function's own PHIs that receive a tile."""
    is_local: bool = False
    """Nothing was carried from block to block, since the function is unreadable or too complex."""
    path: Path | None = None
    """Set if it holds for this path alone. A step in a loop then stands for one round."""
    time: int = 0
