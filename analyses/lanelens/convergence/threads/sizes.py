"""The sizes of workgroup that a kernel states, or that its code is plainly written for."""

import re
from dataclasses import dataclass, field
from math import prod

from lanelens.convergence.threads.kernel import Kernel, Node, Op, Space
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.origins import Origins, opcode
from lanelens.convergence.uniformity.targets import (
    Amdgcn,
    annotations,
    metadata_numbers,
    model_for,
    wave_size,
)
from lanelens.core.facts import FunctionFacts
from lanelens.ir.types import ArrayType

Shape = tuple[int, int, int]
LARGEST = 1024
_USUAL = 256
_ROW = 32
"""The width of a workgroup in several dimensions whose code tells nothing: whole warps."""


def _shape(numbers: list[int]) -> Shape | None:
    x, y, z = [*numbers, 1, 1, 1][:3]
    return (x, y, z) if 0 < len(numbers) <= 3 and 0 < x * y * z <= LARGEST else None


def _numbers(fn: FunctionFacts, key: str) -> list[int]:
    """From the attribute, or from `!nvvm.annotations` as LLVM 20 and older wrote it."""
    if text := fn.attributes.get(f'"{key}"'):
        return [int(each) for each in re.findall(r"[0-9]{1,9}", text)]
    old = annotations(fn) if key.startswith("nvvm.") else {}
    stem = key.removeprefix("nvvm.").replace("cluster_dim", "cluster_dim_")
    return [old.get(stem + axis, 1) for axis in "xyz"] if f"{stem}x" in old else []


@dataclass(slots=True)
class Sizes:
    required: Shape | None = None
    least: int = 1
    most: int = LARGEST
    """Threads in all."""
    meant: dict[int, int] = field(default_factory=dict)
    """By axis, the size that the code counts on, as in `blockIdx.x * 128 + threadIdx.x`."""
    limits: dict[int, int] = field(default_factory=dict)
    """By axis, the length of a shared array that the id indexes."""
    subgroup: int = 32
    cluster: Shape | None = None

    def shape(self, axes: set[int], *, is_largest: bool = False) -> Shape:
        """The one to try, for a kernel that tells threads apart along `axes`."""
        if self.required:
            return self.required
        is_stated = self.most < LARGEST or is_largest
        total = self.most if is_stated else max(_USUAL, self.least)
        fixed = {
            axis: min(self.meant.get(axis, LARGEST), self.limits.get(axis, LARGEST))
            for axis in axes | {0}
            if axis in self.meant or self.limits.get(axis, LARGEST) < total
        }
        if prod(fixed.values()) > self.most or (
            len(fixed) > len(axes - {0}) and prod(fixed.values()) < self.least
        ):
            fixed = {}
        free = sorted((axes | {0}) - fixed.keys())
        for axis in free:
            room = max(1, total // prod(fixed.values()))
            fixed[axis] = room if axis == free[-1] else min(room, _ROW if axis == 0 else 4)
        return fixed[0], fixed.get(1, 1), fixed.get(2, 1)

    def is_exact(self) -> bool:
        return self.required is not None or self.least == self.most


def stated_sizes(fn: FunctionFacts) -> Sizes:
    sizes = Sizes(
        cluster=_shape(_numbers(fn, "nvvm.cluster_dim") or _numbers(fn, "amdgpu-cluster-dims"))
    )
    sizes.required = _shape(
        metadata_numbers(fn, "!reqd_work_group_size")
        or _numbers(fn, "nvvm.reqntid")
        or _numbers(fn, "hlsl.numthreads")
    )
    bound = _shape(_numbers(fn, "nvvm.maxntid") or metadata_numbers(fn, "!max_work_group_size"))
    meant = _shape(metadata_numbers(fn, "!work_group_size_hint")) or bound
    sizes.most = prod(bound) if bound else LARGEST
    if meant and (meant is not bound or meant[1:] != (1, 1)):
        sizes.meant = dict(enumerate(meant))
    flat = _numbers(fn, "amdgpu-flat-work-group-size")
    if len(flat) == 2 and 0 < flat[0] <= flat[1] <= LARGEST:
        sizes.least, sizes.most = flat
    sizes.subgroup = _subgroup_size(fn)
    return sizes


def _subgroup_size(fn: FunctionFacts) -> int:
    required = metadata_numbers(fn, "!intel_reqd_sub_group_size")
    if required and 0 < required[0] <= 128:
        return required[0]
    return wave_size(fn) if isinstance(model_for(fn), Amdgcn) else 32


def sizes_of(kernel: Kernel, origins: Origins) -> Sizes:
    sizes = stated_sizes(kernel.fn)
    if sizes.required:
        return sizes
    stated = set(sizes.meant)
    always, at = set(), kernel.segments[0] if kernel.segments else None
    while at:
        always.add(at)
        at = at.join
    for node in kernel.nodes:
        if opcode(node) in ("add", "or"):
            for left, right in (node.operands, node.operands[::-1]):
                found = _numbering(origins, left, right) or _stride(origins, node, left, right)
                if found and found[0] not in stated and 2 <= found[1] <= LARGEST:
                    sizes.meant[found[0]] = max(found[1], sizes.meant.get(found[0], 0))
        elif node.op is Op.ADDRESS and node.segment in always:
            _limit(kernel, origins, node, sizes.limits)
    return sizes


def _numbering(origins: Origins, own: Node, base: Node) -> tuple[int, int] | None:
    """`id + group * size`, or `x + y * size`."""
    axis = origins.axis(own, Id.LOCAL)
    factor, size = origins.product(base)
    if axis is None or size == 1:
        return None
    is_row = axis < 2 and origins.axis(factor, Id.LOCAL) == axis + 1
    return (axis, size) if is_row or origins.axis(factor, Id.GROUP) is not None else None


def _stride(origins: Origins, step: Node, counter: Node, amount: Node) -> tuple[int, int] | None:
    """`for (i = id; ...; i += size)`, also with both sides scaled."""
    size, choices = origins.number(amount), origins.choices(origins.of(counter))
    if not size or size < 4 or not any(origins.of(each) is step for each in choices):
        return None
    for start in choices:
        own, scale = origins.product(start)
        axis = origins.axis(own, Id.LOCAL)
        if axis is not None and scale and size % scale == 0 and (axis or size // scale % 8 == 0):
            return axis, size // scale
    return None


def _limit(kernel: Kernel, origins: Origins, address: Node, limits: dict[int, int]) -> None:
    """Notes the lengths of a shared array that every thread indexes with its ids."""
    base = address
    while base.op in (Op.ADDRESS, Op.COPY):
        base = base.operands[0]
    array = kernel.object_at(origins.number(base))
    if array is None or array.space is not Space.SHARED:
        return
    lengths, of = {}, array.type
    while isinstance(of, ArrayType):
        lengths[kernel.layout.alloc_size(of.element)], of = of.count, of.element
    for index, (stride, _) in zip(address.operands[1:], address.detail[1], strict=True):
        axis = origins.axis(index, Id.LOCAL)
        if axis is not None and (length := lengths.get(stride)):
            # A row is often padded by one element, against bank conflicts.
            length -= length % 8 == 1 and length > 1
            limits[axis] = min(length, limits.get(axis, length))
