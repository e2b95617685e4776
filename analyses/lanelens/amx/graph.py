"""The `tiles` graph: configurations, the tile instructions under each, and their data flow."""

from collections.abc import Hashable

from lanelens.amx.faults import CHECKS, faults_of
from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.trace import Step
from lanelens.amx.flow.unit import Released
from lanelens.amx.flow.values import Site, in_order
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.intrinsics import Kind, Usage
from lanelens.amx.reach import reaches_tiles
from lanelens.amx.views import Elements, describe
from lanelens.amx.wording import UNKNOWN
from lanelens.core.analysis import GraphKind, GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import Cell, Cluster, Edge, Graph, Node, Tone

_TONES = {
    Kind.CONFIGURE: Tone.PURPLE,
    Kind.SAVE_CONFIG: Tone.PURPLE,
    Kind.RELEASE: Tone.PURPLE,
    Kind.ZERO: Tone.BLUE,
    Kind.LOAD: Tone.BLUE,
    Kind.DOT: Tone.AMBER,
    Kind.STORE: Tone.GREEN,
    Kind.ROW: Tone.GREEN,
}
_LEGEND = {
    Tone.PURPLE: "configuration",
    Tone.BLUE: "fills a tile",
    Tone.AMBER: "multiplies",
    Tone.GREEN: "reads a tile out",
    Tone.FAULT: "has a finding",
}


def _applies(fn: FunctionFacts) -> bool:
    return reaches_tiles(fn.scope, fn.function.text) and bool(fn.derive(trace_of).steps)


def _build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    if not _applies(fn):
        raise RequestError(f"{fn.function.name} runs no tile instruction")
    drawing = _Drawing(fn)
    if request.focus:
        focus = request.focus if request.focus.startswith(("%", "tmm")) else f"%{request.focus}"
        roots = [node for step, node in drawing.nodes.items() if focus in _names(step)]
        if not roots:
            raise RequestError(
                f"no tile instruction of {fn.function.name} has {focus}; focus on a tile value "
                "such as %t, or a register such as tmm0"
            )
        drawing.graph.keep_slice(roots, request.depth)
    return drawing.graph


def _names(step: Step) -> list[str]:
    """The tiles that it mentions, its result first."""
    source = step.site.frame.fn.function.source
    uses = (source(u.operand.span) if u.register is None else f"tmm{u.register}" for u in step.uses)
    return [*([step.site.instruction.name] if step.result else []), *uses]


class _Drawing:
    def __init__(self, fn: FunctionFacts) -> None:
        trace = fn.derive(trace_of)
        self.graph = Graph(f"Tiles of {fn.function.name}, as rows × bytes per row")
        self._elements = fn.derive(Elements)
        self._clusters: dict[Hashable, Cluster] = {}
        self._faults: dict[Site, dict[str, None]] = {}
        for rule_id, check in CHECKS.items():
            for fault in faults_of(fn, check):
                self._faults.setdefault(fault.site, {})[rule_id] = None
        self._numbers = {s.site: n for n, s in enumerate((s for s in trace.steps if s.loaded), 1)}
        self.nodes = {step: self.graph.add(self._node(step)) for step in trace.steps}
        self._at = {step.site: node for step, node in self.nodes.items()}
        self._times = {step.site: step.time for step in trace.steps}
        read = {writer for step in trace.steps for use in step.uses for writer in use.writers}
        ends: dict[Cluster | None, Node] = {}
        for step, node in self.nodes.items():
            self._connect(step, node, ends)
            if step.site not in read:
                ends[node.cluster] = node
        tones = {node.tone for node in self.nodes.values()}
        self.graph.legend = [each for each in _LEGEND.items() if each[0] in tones]

    def _cluster(self, step: Step) -> Cluster | None:
        loaded, fn = step.loaded or step.unit.configuration, step.site.frame.fn
        if step.call.kind is Kind.RELEASE:
            return None
        if isinstance(loaded, Configuration):
            return self._cluster_of(loaded)
        if isinstance(loaded, Released):
            return self._clusters.setdefault(loaded.by, Cluster("unconfigured", tone=Tone.FAULT))
        if step.call.is_managed and not fn.derive(Usage).is_preconfigured:
            label = f"configured by llc for {fn.function.name}"
            return self._clusters.setdefault(step.site.frame, Cluster(label))
        return self._clusters.setdefault(None, Cluster(f"configuration {UNKNOWN}"))

    def _cluster_of(self, loaded: Configuration) -> Cluster:
        numbers = sorted(self._numbers[site] for site in loaded.loaded_by if site in self._numbers)
        label = f"configuration {' or '.join(map(str, numbers))}"
        return self._clusters.setdefault(loaded.loaded_by, Cluster(label))

    def _node(self, step: Step) -> Node:
        site, names = step.site, _names(step)
        title = f"{names[0]} = {step.call.name}" if step.result else step.call.name
        if not step.is_own:
            title += f" in {site.frame.fn.function.name}"
        rows = [[Cell(title, bold=True)]]
        if step.loaded:
            rows += _table(step.loaded, "slot " if step.call.is_managed else "tmm")
        elif step.result and not step.uses:
            rows.append([Cell(describe(step.shape, self._elements.written_by(site)))])
        tiles = zip(step.uses, names[bool(step.result) :], strict=True)
        cells = [
            Cell(
                f"{f'{use.role} {name}'.strip()}\n"
                + describe(use.shape, self._elements.of(step, use)).replace(" = ", "\n= "),
                port=index,
                focus=name,
            )
            for index, (use, name) in enumerate(tiles)
        ]
        if len(cells) > 1:  # On top, where the edges arrive.
            rows.insert(0, cells)
        elif cells:
            rows.append(
                [Cell(f"{names[0]}: {describe(step.shape, self._elements.of(step, step.uses[0]))}")]
            )
        rows += [[Cell(rule_id)] for rule_id in self._faults.get(site, ())]
        tone = Tone.FAULT if site in self._faults else _TONES[step.call.kind]
        return Node(rows, site.note(), tone, self._cluster(step), names[0] if names else "")

    def _connect(self, step: Step, node: Node, ends: dict[Cluster | None, Node]) -> None:
        edges, has_input = self.graph.edges, False
        for index, use in enumerate(step.uses):
            for writer in in_order(use.writers & self._at.keys()):
                is_forward = self._times[writer] < step.time
                has_input |= is_forward
                edges.append(
                    Edge(
                        self._at[writer],
                        node,
                        head_port=index if len(step.uses) > 1 else None,
                        label="" if is_forward else "next round",
                        style="solid" if is_forward else "dashed",
                        ranks=is_forward,
                    )
                )
        loaded = step.unit.configuration
        if isinstance(loaded, Configuration) and not step.call.touches_data:
            sources = [ends.get(self._cluster_of(loaded))]
        elif loaded and not has_input:
            sites = [loaded.by] if isinstance(loaded, Released) else in_order(loaded.loaded_by)
            sources = [self._at.get(site) for site in sites]
        else:
            sources = []
        edges += [Edge(each, node, tone=Tone.PURPLE, style="dotted") for each in sources if each]


def _table(loaded: Configuration, prefix: str) -> list[list[Cell]]:
    if loaded.palette.number == 0:
        return [[Cell("palette 0: no tiles")]]
    if all(shape.is_unknown for shape in loaded.shapes):
        return [[Cell(f"shapes {UNKNOWN}")]]
    cells = [
        Cell(f"{prefix}{tile}\n{shape}")
        for tile, shape in enumerate(loaded.shapes)
        if not shape.is_unused
    ]
    return [cells or [Cell("no tiles")]]


TILES = GraphKind(
    "tiles", "AMX configurations, the tiles under each, and their flow", _build, _applies
)
