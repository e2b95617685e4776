"""Asks LLVM's -O0 code generator which registers the tiles of each group get."""

import re
from collections.abc import Sequence

from lanelens.amx.intrinsics import Kind
from lanelens.amx.plan.volatile import Group

MARKER = "lanelens.group."
"""Before each group stands a call of a function with this name and the group's number."""

_LINE = re.compile(
    rf"^\s*call\w*\s+\S*?{re.escape(MARKER)}(\d+)|^\s*(t\w+)\s+([^#\n]*%tmm[^#\n]*)", re.MULTILINE
)


def assembly(module: str, triple: str) -> tuple[str, str]:
    """LLVM's version, and what it makes of the module at -O0. Worker only."""
    from llvmlite import binding  # noqa: PLC0415 - never in the main process.

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    binding.set_option("lanelens", "-allow-incomplete-ir=0")
    binding.set_option("lanelens", "-x86-asm-syntax=att")
    version = ".".join(map(str, binding.llvm_version_info[:2]))
    with binding.create_context() as context:
        try:
            with binding.parse_assembly(module, context) as parsed:
                parsed.verify()
                machine = binding.Target.from_triple(triple).create_target_machine(
                    opt=0, reloc="pic", codemodel="small"
                )
                return version, machine.emit_assembly(parsed)
        except (RuntimeError, UnicodeDecodeError) as error:
            return "", str(error)


def registers(code: str, groups: Sequence[Group]) -> list[list[int] | None]:
    """For each group, the register of each slot. None for one that was dropped as unreachable."""
    emitted: dict[int, list[tuple[str, list[int]]]] = {}
    current: list[tuple[str, list[int]]] = []
    for number, mnemonic, operands in _LINE.findall(code):
        if number:
            current = emitted.setdefault(int(number), [])
        else:  # AT&T syntax has the destination last.
            current.append((mnemonic, [int(n) for n in re.findall(r"%tmm(\d)", operands)][::-1]))
    return [_of_key(group, emitted.get(number, [])) for number, group in enumerate(groups)]


def _of_key(group: Group, emitted: Sequence[tuple[str, list[int]]]) -> list[int] | None:
    mnemonic = group.key.name.removesuffix("64")
    tiles = next((tiles for name, tiles in emitted if name == mnemonic), None)
    if tiles and group.key.kind is Kind.DOT:
        tiles = [*tiles, tiles[0]]
    return tiles if tiles and len(tiles) == len(group.slots) else None
