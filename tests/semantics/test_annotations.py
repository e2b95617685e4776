"""The table of annotations against LLVM's own lists."""

import re
from pathlib import Path

import pytest

from lanelens.semantics.annotations import ATTRIBUTES, BUNDLES, METADATA
from support.programs import run


def listed(name, pattern):
    path = Path(run("llvm-config", "--includedir").stdout.strip(), "llvm/IR", name)
    found = set(re.findall(pattern, path.read_text(), re.MULTILINE))
    assert len(found) > 5
    return found


@pytest.mark.parametrize(
    ("name", "pattern", "spelling", "table"),
    [
        (
            "Attributes.td",
            r'^def \w+\s*:\s*(?:Enum|Int|Type|ConstantRange\w*)Attr<"([^"]+)"',
            "{}",
            ATTRIBUTES,
        ),
        (
            "Attributes.td",
            r'^def \w+\s*:\s*(?:StrBool|ComplexStr)Attr<"([^"]+)"',
            '"{}"',
            ATTRIBUTES,
        ),
        ("FixedMetadataKinds.def", r'^LLVM_FIXED_MD_KIND\(\w+,\s*"([^"]+)"', "!{}", METADATA),
        ("LLVMContext.h", r'^\s*OB_\w+ = \d+,\s*// "([^"]+)"', "{}", BUNDLES),
    ],
)
def test_every_annotation_of_llvm_has_a_meaning(name, pattern, spelling, table):
    assert {spelling.format(each) for each in listed(name, pattern)} - set(table) == set()
