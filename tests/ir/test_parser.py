"""Valid IR reads without a finding. LLVM is switched off, or its verdict would hide our faults."""

from pathlib import Path

import pytest

from lanelens.ir.keywords import BINARY, CASTS, OPCODES, TAIL_MARKERS
from lanelens.ir.lexer import tokenize
from support.compilers import clang, rustc
from support.programs import llvm_accepts
from support.text import describe, snapshot

EVERY_FORM = Path(__file__).with_name("every_form.ll").read_text()


def functions(text):
    subject = snapshot(text, llvm={"verify": False})
    assert not describe(
        each for each in subject.findings() if not each.rule.startswith(("amx/", "lanes/"))
    )
    found = [each.fn.function for each in subject.subjects().within(subject.document.span)]
    assert not [each.name for each in found if each.has_errors or each.has_type_conflict]
    return {each.name: each for each in found}


def outline(text):
    return {
        name: [
            (i.block.name, i.name, i.opcode, str(i.type), i.flags) for i in function.instructions
        ]
        for name, function in functions(text).items()
    }


def test_llvm_accepts_the_sample_and_it_has_every_kind_of_instruction():
    assert llvm_accepts(EVERY_FORM)
    opcodes = {row[2] for rows in outline(EVERY_FORM).values() for row in rows}
    assert OPCODES - opcodes - BINARY - CASTS - TAIL_MARKERS == {"br"}


@pytest.mark.parametrize("blank", [" ", "\n", "\r\n", "\r", "\t /* } */ ", " ; }\n  "])
def test_spacing_means_nothing(blank):
    tokens = tokenize(EVERY_FORM, 0, len(EVERY_FORM)).texts
    text = blank.join(filter(None, tokens))
    assert llvm_accepts(text)
    assert outline(text) == outline(EVERY_FORM)


def test_spans_are_exact():
    control = functions(EVERY_FORM)["@control"]
    call = control.locals["%r"]
    assert control.source(call.span).startswith("%r = tail call")
    assert control.source(call.span).endswith('"other"() ]')
    assert control.source(call.name_span) == "%r"
    assert [control.source(each.span) for each in call.used_values()] == [
        "@variadic",
        "%to",
        "%to",
        "1",
        "%n",
    ]
    assert control.source(call.bundles_span) == '[ "deopt"(i32 %n), "other"() ]'
    assert control.source(control.locals['%"two words"'].label_span) == '"two words":'


def test_unnamed_values_take_the_next_number():
    arithmetic = functions(EVERY_FORM)["@arithmetic"]
    assert [each.name for each in arithmetic.arguments][:2] == ["%a", "%0"]
    assert arithmetic.blocks[0].name == "%1"
    assert arithmetic.locals["%8"].opcode == "mul"


def test_result_types_follow_named_types_and_vectors_of_pointers():
    found = functions(EVERY_FORM)
    assert str(found["@arithmetic"].locals["%field"].type) == "i32"
    assert str(found["@arithmetic"].locals["%mixed"].type) == "<2 x float>"
    assert str(found["@memory"].locals["%many"].type) == "<2 x ptr>"
    assert str(found["@memory"].locals["%swap"].type) == "{ i32, i1 }"


def test_words_that_llvm_22_does_not_know_are_kept():
    [function] = functions("""
        define vendorcc i32 @f(i32 vendor_attribute(1, (2)) %a) vendor_function !vendor !Vendor(a: 1) {
          %b = add vendor_flag i32 %a, 1
          ret i32 %b
        }
    """).values()
    assert function.arguments[0].attributes.get("vendor_attribute") == "1, (2)"
    assert "vendor_function" in function.signature.attributes
    assert function.locals["%b"].flags == {"vendor_flag"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "source",
    [
        ["library.cpp", "--target=x86_64-linux-gnu"],
        ["library.cpp", "--target=x86_64-pc-windows-msvc"],
        ["library.cpp", "--target=aarch64-apple-macos13"],
        ["kernels.c", "--target=x86_64-linux-gnu", "-ffreestanding", "-mamx-int8"],
    ],
    ids=" ".join,
)
def test_what_clang_emits(source, level):
    text = clang(*source, level, "-g")
    assert len(functions(text)) == text.count("\ndefine ")


@pytest.mark.parametrize("level", ["0", "2"])
def test_what_rustc_emits(tmp_path, level):
    text = rustc("library.rs", tmp_path, "-g", f"-Copt-level={level}")
    assert len(functions(text)) == text.count("\ndefine ")
