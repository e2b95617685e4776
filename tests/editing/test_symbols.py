"""Definitions, references and renaming."""

from pathlib import Path

import pytest

from lanelens import RequestError, Snapshot
from lanelens.core.analysis import Action
from lanelens.editing import rename, symbols
from lanelens.ir.span import Span
from lanelens.snapshot.assists import apply
from support.programs import run
from support.text import at_cursor, rules

EVERY_FORM = (Path(__file__).parent.parent / "ir/every_form.ll").read_text()


def marked(text):
    """The text with [] around each mention of the name at ‸, and [[]] around its definition."""
    snapshot, offset = at_cursor(text)
    found = symbols.symbol_at(snapshot, offset)
    result, home = snapshot.text, symbols.definition_of(found)
    for start, end in sorted((each.span for each in symbols.all_mentions(found)), reverse=True):
        depth = 2 if (start, end) == home else 1
        result = f"{result[:start]}{'[' * depth}{result[start:end]}{']' * depth}{result[end:]}"
    return result


def renamed(text, name):
    snapshot, offset = at_cursor(text)
    return apply(
        snapshot.text, Action("", rename.rename(symbols.symbol_at(snapshot, offset), name))
    )


def meaning(text):
    """What LLVM reads, with every local name and number dropped."""
    return run(
        "opt", "-S", "-passes=strip-nondebug", "-disable-auto-upgrade-debug-info", stdin=text
    ).stdout


@pytest.mark.parametrize(
    "expected",
    [
        'define i8 @f(i8 [[%a.b]]) {\n  %a = add i8 [%‸"a.b"], [%"a\\2Eb"] ; %a.b\n  ret i8 %a\n}\ndefine i8 @g(i8 %a.b) {\n  ret i8 %a.b\n}',
        "[[%t]] = type {}\ndefine void @f([%t] %t) {\n  store [%‸t] %t, ptr null\n  ret void\n}\ndeclare void @g([%t], i8 %t)",
        "%t = type {}\ndefine void @f(%t [[%t]]) {\n  store %t [%‸t], ptr null\n  ret void\n}",
        '@p = global ptr blockaddress(@f, [%"b b"])\ndefine void @f() {\n  br label [%"b b"]\n[["b‸ b"]]:\n  ret void\n}',
        'declare void [[@f]]()\n@s = global [2 x i8] c"@f"\n@p = global ptr [@‸"f"]\n@q = global ptr @ff',
        "declare void @f() [#‸1] #10\nattributes [[#1]] = { cold }",
        "!a = !{[!1], !10}\n[[!‸1]] = !{[!1]}\n!10 = !{}",
        "define void @f(i8 [[%a]]) {\n  %b = add i8 [%‸a],\n  ret void\n}",
        "*** IR Dump After A on f ***\ndefine void @f() {\n  ret void\n}\n*** IR Dump After B on f ***\ndefine void [[@f]]() {\n  call void [@‸f]()\n  ret void\n}",
    ],
    ids=[
        "quoted",
        "type",
        "value named as a type",
        "label",
        "global",
        "group",
        "metadata",
        "half typed",
        "dump",
    ],
)
def test_mentions(expected):
    text = (
        expected.replace("[2 x i8]", "«").replace("[", "").replace("]", "").replace("«", "[2 x i8]")
    )
    assert marked(text) == expected.replace("‸", "")


def test_an_unnamed_block_is_found_at_its_first_instruction():
    snapshot, offset = at_cursor("define void @f() {\n  br label %‸1\n  ret void\n}")
    span = symbols.definition_of(symbols.symbol_at(snapshot, offset))
    assert snapshot.text[slice(*span)] == "ret void"


def test_renaming_any_local_of_the_sample_keeps_its_meaning():
    snapshot = Snapshot(EVERY_FORM)
    expected, done = meaning(EVERY_FORM), set()
    for offset in (n for n, char in enumerate(EVERY_FORM) if char == "%"):
        found = symbols.symbol_at(snapshot, offset + 1)
        if found and found.symbol.function and found.symbol not in done:
            done.add(found.symbol)
            assert (
                meaning(apply(EVERY_FORM, Action("", rename.rename(found, "new name")))) == expected
            )
    assert len(done) > 50


def test_naming_a_number_pins_the_unnamed_values_after_it():
    text = """\
        define i8 @f(i8 %‸0, i8 zeroext) {
          br label %next
        next: ; preds = %2
          %p = phi i8 [ %1, %2 ]
          ret i8 %0
        }
    """
    after = renamed(text, "%first")
    assert after.startswith("define i8 @f(i8 %first, i8 zeroext %1) {\n")
    assert meaning(after) == meaning(text.replace("‸", ""))


def test_renaming_a_global_keeps_its_comdat_and_its_pairing():
    text = "$f = comdat any\n; lanelens: compare @f @g\ndefine void @‸f() comdat {\n  ret void\n}\n"
    assert (
        renamed(text, "h")
        == "$f = comdat any\n; lanelens: compare @h @g\ndefine void @h() comdat($f) {\n  ret void\n}\n"
    )


@pytest.mark.parametrize(
    ("at", "name", "reason"),
    [
        ("%a", "b", "already defined"),
        ("%a", "7", "Renumber values"),
        ("%a", "", "empty"),
        ("%gone", "c", "not defined"),
        ("@f", "llvm.f", "belong to LLVM"),
        ("@llvm.trap", "c", "cannot be renamed"),
        ("!0", "word", "another number"),
    ],
)
def test_an_unsafe_rename_is_declined(at, name, reason):
    text = "define i8 @f(i8 %a, i8 %b) {\n  call void @llvm.trap()\n  ret i8 %gone\n}\n!0 = !{}"
    with pytest.raises(RequestError, match=reason):
        renamed(text.replace(at, f"{at}‸"), name)


def numbering(text):
    snapshot, offset = at_cursor(text)
    actions = rename.numbering_actions(snapshot, Span(offset, offset))
    return {each.title: each.declined or apply(snapshot.text, each) for each in actions}


def test_renumbering_mends_a_value_typed_out_of_order():
    after = numbering(
        "define i8 @f(i8 %0) {\n  %99 = add i8 %0, 1\n  %‸2 = add i8 %99, 2\n  br label %3\n3: ; preds = %1\n  ret i8 %2\n}"
    )
    assert (
        after["Renumber values"]
        == "define i8 @f(i8 %0) {\n  %2 = add i8 %0, 1\n  %3 = add i8 %2, 2\n  br label %4\n4: ; preds = %1\n  ret i8 %3\n}"
    )
    assert rules(after["Name all values"]) == []


@pytest.mark.parametrize("title", ["Renumber values", "Name all values"])
def test_numbering_keeps_the_meaning(title):
    after = numbering(EVERY_FORM.replace("@arithmetic", "@‸arithmetic"))[title]
    assert meaning(after) == meaning(EVERY_FORM)
    assert title not in numbering(after.replace("@arithmetic", "@‸arithmetic"))


def test_numbering_declines_a_number_that_is_used_twice():
    offered = numbering("define i8 @‸f() {\n  %5 = add i8 1, 1\n  %5 = add i8 2, 2\n  ret i8 %5\n}")
    assert all("ambiguous" in reason for reason in offered.values())
    assert len(offered) == 2
