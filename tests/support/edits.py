"""Random edits, biased towards what moves the boundaries between functions."""

from hypothesis import strategies as st

from support.cases import FAULTY_EXAMPLES

SAMPLE = (
    '; é😀\r\n%pair = type { i32, i32 }\r\n@g = global %pair zeroinitializer, !note !0\n!0 = !{!"😀"}\n'
    + "".join(
        line
        for path in FAULTY_EXAMPLES
        for line in path.read_text().splitlines(keepends=True)
        if not line.startswith(";")
    )
)
_PIECES = [
    *[
        "",
        "",
        "",
        "\n",
        "\r\n",
        "\r",
        " ",
        ";",
        "x",
        "1",
        "é",
        "😀",
        '"',
        "{",
        "}",
        "(",
        "%",
        "@",
        "/*",
        "*/",
    ],
    *[
        "\n}\n",
        "\ndefine void @new() {\n",
        "  ret void\n",
        "\ndeclare void @src()\n",
        "\n!0 = !{}\n",
    ],
    *[
        "\n%pair = type i8\n",
        "\n;--- part.ll\n",
        "\n; *** IR Dump After SLPVectorizerPass on src ***\n",
    ],
    *[
        " ; lanelens: ignore[syntax]",
        "\n; RUN: opt -mtriple=amdgcn\n",
        "\nattributes #0 = { optnone }\n",
    ],
]

_LENGTHS = [0, 0, 1, 1, 2, 9, 60, 700]
_edits = st.tuples(
    st.integers(0, 9973), st.sampled_from(_LENGTHS), st.sampled_from(_PIECES), st.booleans()
)
edit_lists = st.lists(st.lists(_edits, min_size=1, max_size=3), min_size=1, max_size=4)
"""Steps, each of edits that arrive together."""


def random_edit(rng):
    return rng.randrange(9974), rng.choice(_LENGTHS), rng.choice(_PIECES), rng.random() < 0.5


def place(text, edit):
    """Fits an edit to the text. No editor puts a position between CR and LF."""
    seed, length, inserted, at_line_start = edit
    start = seed * 7919 % (len(text) + 1)
    if at_line_start:
        start = text.rfind("\n", 0, start) + 1
    ends = (start, min(len(text), start + length))
    start, end = (each - (text[each - 1 : each + 1] == "\r\n") for each in ends)
    return start, end, inserted
