"""Short spellings of tile IR."""

import re
from textwrap import dedent

from support.text import snapshot

FEATURES = '"target-cpu"="diamondrapids"'
ARGUMENTS = "ptr %p, ptr %q, i1 %c, i16 %m, i16 %k"
DECLARATIONS = """
declare void @llvm.x86.ldtilecfg(ptr)
declare void @llvm.x86.tilerelease()
declare void @opaque()
declare void @takes(ptr)
"""
# Each name, with its result type, its intrinsic and the type of each operand.
_SPELLINGS = {
    "configure": ("void", "ldtilecfg", "ptr"),
    "preconfigure": ("void", "ldtilecfg.internal", "ptr"),
    "release": ("void", "tilerelease", ""),
    "zero": ("void", "tilezero", "i8"),
    "load": ("void", "tileloadd64", "i8 ptr i64"),
    "store": ("void", "tilestored64", "i8 ptr i64"),
    "dot": ("void", "tdpbssd", "i8 i8 i8"),
    "Zero": ("x86_amx", "tilezero.internal", "i16 i16"),
    "Load": ("x86_amx", "tileloadd64.internal", "i16 i16 ptr i64"),
    "Store": ("void", "tilestored64.internal", "i16 i16 ptr i64 x86_amx"),
    "Dot": ("x86_amx", "tdpbssd.internal", "i16 i16 i16 x86_amx x86_amx x86_amx"),
    "Vector": ("<256 x i32>", "cast.tile.to.vector.v256i32", "x86_amx"),
    "Tile": ("x86_amx", "cast.vector.to.tile.v256i32", "<256_x_i32>"),
}


def expand(text):
    """`load(0, %p, 64)` becomes the numbered intrinsic, and `Load(8, 64, %p, 64)` the managed one."""

    def call(found):
        result, name, types = _SPELLINGS[found[1]]
        values = found[2].split(", ") if found[2] else []
        pairs = zip(types.split(), values, strict=True)
        arguments = ", ".join(f"{of.replace('_x_', ' x ')} {value}" for of, value in pairs)
        return f"call {result} @llvm.x86.{name}({arguments})"

    return re.sub(rf"(?<![@\w.])({'|'.join(_SPELLINGS)})\((.*?)\)", call, dedent(text))


def function(body, name="f", attributes=FEATURES, arguments=ARGUMENTS):
    return (
        f"define void @{name}({arguments}) {attributes} {{\nentry:\n{expand(body)}\nret void\n}}\n"
    )


def module(body, *others, **options):
    return "\n".join([*others, function(body, **options), DECLARATIONS])


def config_bytes(*shapes, palette=1, other=()):
    data = bytearray(64)
    data[0] = palette
    for tile, (rows, colsb) in enumerate(shapes):
        data[48 + tile], data[16 + 2 * tile : 18 + 2 * tile] = rows, colsb.to_bytes(2, "little")
    for offset, byte in other:
        data[offset] = byte
    return '[64 x i8] c"' + "".join(f"\\{byte:02X}" for byte in data) + '"'


def constant(*shapes, name="cfg", **options):
    return f"@{name} = constant {config_bytes(*shapes, **options)}"


def found(text):
    """Each finding as `rule: message`, without the family."""
    return [
        f"{each.rule.removeprefix('amx/')}: {each.message}" for each in snapshot(text).findings()
    ]


def only(text, rule, *words):
    [finding] = snapshot(text).findings()
    assert finding.rule == f"amx/{rule}", finding.message
    assert all(each in finding.message for each in words), finding.message
    return finding


def noted(text, finding):
    """The source lines of a finding's notes."""
    lines = dedent(text).split("\n")
    return [lines[note.range.line - 1].strip() for note in finding.related]
