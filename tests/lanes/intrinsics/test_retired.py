"""A name that LLVM has retired means what LLVM turns it into."""

from lanelens import Snapshot
from lanelens.lanes.graph.intrinsics.targets.tables.x86_retired import ROWS
from support.programs import run


def calling(name, written):
    result, _, rest = written.partition(" (")
    operands = ", ".join(f"{of} %v{at}" for at, of in enumerate(rest[:-1].split(", ")))
    return (
        f"declare {result} @{name}({rest}\n"
        f"define {result} @{name[5:]}({operands}) {{\n"
        f"%r = call {result} @{name}({operands})\nret {result} %r\n}}\n"
    )


def test_each_row_equals_its_upgrade_both_ways():
    old = "".join(calling(name, row.type) for name, row in ROWS.items())
    new = run("opt", "-S", stdin=old).stdout
    for src, tgt in ((old, new), (new, old)):
        rows = Snapshot(tgt, scalar=Snapshot(src)).compare()
        assert len(rows) == len(ROWS)
        assert [(row.vector, row.reason) for row in rows if row.verdict != "equivalent"] == []
