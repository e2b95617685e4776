"""Pointers as a base plus a linear offset."""

from collections.abc import Hashable

from lanelens.ir.types import IntType, PointerType
from lanelens.lanes.graph.alias import Objects
from lanelens.lanes.graph.builder import signed
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.context import Family
from lanelens.lanes.proof.forms import Counts
from lanelens.lanes.proof.terms import Lane, Term
from lanelens.lanes.proof.values import Values
from lanelens.lanes.semantics.operations import on_bits

_MAX_DEPTH = 12


class Addresses:
    def __init__(self, values: Values, objects: Objects) -> None:
        self._values = values
        self._terms = values.terms
        self.objects = objects
        self._widened: dict[tuple[Node, int, str], Term] = {}
        self._located: dict[Node, tuple[Family, int]] = {}

    def getelementptr(self, node: Node) -> Lane:
        terms, lanes = self._terms, self._values.lanes
        assert isinstance(node.type, PointerType)
        bits = self._values.graph.layout.index_bits(node.type.address_space)
        pointer, poison = lanes[node.args[0]]
        flags = sorted(node.flags)
        if self._values.is_scalar and "inbounds" in flags and self._values.context.has_nusw:
            flags.append("nusw")
        indices = iter(node.args[1:])
        for scale, constant in node.detail:
            if constant is None:
                index = next(indices)
                poison |= lanes[index].poison
                factor = terms.constant(bits, scale % (1 << bits))
                offset = terms.of("mul", self._wide(index, bits, "sext"), factor)
                about: Hashable = (
                    self._wide(index, max(bits, lanes[index].term.bits), "sext"),
                    scale,
                )
            else:
                about = constant * scale
                offset = terms.constant(bits, constant * scale % (1 << bits))
            if about == 0:
                continue
            for flag in flags:
                atom = terms.flag(flag, pointer, about)
                poison |= atom
                if (
                    isinstance(about, int)
                    and (about > 0 or flag != "nuw")
                    and not self._values.is_scalar
                ):
                    family, start = self._split(pointer, node)
                    self._values.context.steps[atom] = family, start, start + about
            pointer = self._moved(pointer, offset)
        return Lane(pointer, poison)

    def locate(self, pointer: Node) -> tuple[Family, int]:
        found = self._located.get(pointer)
        if found is None:
            found = self._located[pointer] = self._split(self._values.lanes[pointer].term, pointer)
        return found

    def masked(self, family: Family, guard: Hashable) -> Family:
        families, key = self._values.context.families, (family.base, family.indices, guard)
        return families.setdefault(key, Family(family.base, family.indices, family.roots, guard))

    def _split(self, pointer: Term, node: Node) -> tuple[Family, int]:
        indices: Counts = ()
        base, offset = pointer, 0
        if pointer.name == "ptradd":
            base, form = pointer.args[0], self._terms.form("add", pointer.args[1])
            indices, offset = form.counts, signed(form.constant or 0, pointer.args[1].bits)
        families = self._values.context.families
        family = families.get((base, indices, None))
        if family is None:
            family = families[base, indices, None] = Family(base, indices, self.objects.roots(node))
        return family, offset

    def _moved(self, pointer: Term, offset: Term) -> Term:
        if pointer.name == "ptradd":
            pointer, offset = pointer.args[0], self._terms.of("add", pointer.args[1], offset)
        if offset.value == 0:
            return pointer
        return self._terms.plain(on_bits("ptradd", pointer.bits), (pointer, offset))

    def _wide(self, node: Node, bits: int, extension: str, depth: int = 0) -> Term:
        """An index at `bits`. It may differ from the plain extension where the index is poison."""
        key = node, bits, extension
        if key not in self._widened:
            term = self._values.lanes[node].term
            may_widen = self._values.context.strategy.widens and depth < _MAX_DEPTH
            wide = (
                may_widen and term.bits <= bits and self._spread(node, bits, extension, depth + 1)
            )
            self._widened[key] = wide or self._extended(term, bits, extension)
        return self._widened[key]

    def _extended(self, term: Term, bits: int, extension: str) -> Term:
        """`6 * i + 7` is `6 * i + 6`, and 1 that cannot carry."""
        terms, form = self._terms, self._terms.form("add", term)
        unit = min((scale & -scale for scale, _ in form.counts), default=1)
        rest = (form.constant or 0) % unit if bits > term.bits else 0
        if not rest:
            return terms.resized(term, bits, extension)
        even = terms.of("sub", term, terms.constant(term.bits, rest))
        return terms.of("add", terms.resized(even, bits, extension), terms.constant(bits, rest))

    def _spread(self, node: Node, bits: int, extension: str, depth: int) -> Term | None:
        op, flags, lanes = node.op, node.flags, self._values.lanes
        assert isinstance(node.type, IntType)
        is_full = node.type.bits == bits
        if op == "zext" or (op == "sext" and (is_full or extension == "sext")):
            return self._wide(node.args[0], bits, "sext" if "nneg" in flags else op, depth)
        if op == "or" and ("disjoint" in flags or self._fills_zeros(node)):
            op = "add"
        elif op not in ("add", "sub", "mul", "shl") or (
            not is_full and ("nsw" if extension == "sext" else "nuw") not in flags
        ):
            return None
        left, right = (self._wide(each, bits, extension, depth) for each in node.args)
        if op == "shl" and lanes[node.args[1]].term.value is None:
            return None
        return self._terms.of(op, left, right)

    def _fills_zeros(self, node: Node) -> bool:
        """Whether this is `x | c`, with `c` within low bits that are zero in `x`."""
        value, constant = (self._values.lanes[each].term for each in node.args)
        if constant.value is None:
            return False
        form, unit = self._terms.form("add", value), 1 << constant.value.bit_length()
        return all(each % unit == 0 for each in (form.constant or 0, *dict(form.counts)))
