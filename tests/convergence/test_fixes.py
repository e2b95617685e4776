from convergence.shorthand import body, module
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from support.editor import editor
from support.programs import llvm_accepts
from support.text import at_cursor, fixes, rules


def valid_fixes(text):
    offered = fixes(text)
    for result in offered.values():
        assert rules(result) == [], result
        assert llvm_accepts(result), result
    return offered


def refusals(text):
    subject, offset = at_cursor(module(text))
    return [
        each.declined for each in assists.actions(subject, Span(offset, offset)) if each.declined
    ]


NEST = """
    define void @f(i1 %c) convergent {
    start:
      %all = entry()
      br label %outer
    outer:
      %i = phi i32 [ 0, %start ], [ 1, %latch ]
      br label %inner
    inner:
      sync() <‸%all>
      br i1 %c, label %inner, label %latch
    latch:
      sync() <%all>
      br i1 %c, label %outer, label %done
    done:
      sync() <%all>
      ret void
    }
"""


def test_hearts_go_into_each_loop_of_a_nest():
    expected = """
    define void @f(i1 %c) convergent {
    start:
      %all = entry()
      br label %outer
    outer:
      %i = phi i32 [ 0, %start ], [ 1, %latch ]
      %outer.heart = loop() <%all>
      br label %inner
    inner:
      %inner.heart = loop() <%outer.heart>
      sync() <%inner.heart>
      br i1 %c, label %inner, label %latch
    latch:
      sync() <%outer.heart>
      br i1 %c, label %outer, label %done
    done:
      sync() <%all>
      ret void
    }

    declare token @llvm.experimental.convergence.LOOP()
    """
    title = "Insert loop hearts in %outer and %inner and rewire 2 calls"
    expected = expected.replace("LOOP()", "LOOP")
    assert valid_fixes(module(NEST)) == {title: module(expected).replace("LOOP", "loop()")}


def test_a_declaration_is_not_repeated_and_crlf_is_kept():
    text = module(NEST) + "declare token @llvm.experimental.convergence.loop()\n"
    [result] = valid_fixes(text.replace("\n", "\r\n")).values()
    assert result.count("declare token") == 1
    assert result.count("\n") == result.count("\r\n")


def test_a_function_on_one_line():
    assert valid_fixes(" ".join(module(NEST).split()))


def test_a_numbered_heart_moves_without_changing_other_numbers():
    [result] = valid_fixes(
        module("""
        define i32 @f(i1 %0) convergent {
          %2 = entry()
          br label %3
        3:
          br label %4
        4:
          ‸%5 = loop() <%2>
          call i32 @sum(i32 1) <%5>
          br i1 %0, label %3, label %7
        7:
          ret i32 %6
        }
    """)
    ).values()
    assert (
        body("3:\n  %heart = loop() <%2>\n  br label %4\n4:\n  %6 = call i32 @sum(i32 1) <%heart>")
        in result
    )


BREAK = """
    define void @f(i1 %c) convergent {
    start:
      %all = entry()
      br label %head
    head:
      %h = loop() <%all>
      br i1 %c, label %break, label %head
    break:
      ‸sync()
      br label %done
    done:
      ret void
    }
"""


def test_a_break_block_is_offered_both_tokens():
    offered = valid_fixes(module(BREAK))
    assert list(offered) == [
        "Use %all: threads meet again, whichever iteration of %head they left on",
        "Use %h: only threads that left %head on the same iteration meet",
    ]
    for token, result in zip(["%all", "%h"], offered.values(), strict=True):
        assert body(f"sync() <{token}>") in result


def test_a_token_that_would_close_a_region_still_in_use_is_not_offered():
    [title] = valid_fixes(module(BREAK.replace("ret void", "sync() <%h>\n  ret void")))
    assert title.startswith("Use %h:")


def test_a_valid_call_in_a_break_block_can_switch_tokens():
    [title] = valid_fixes(module(BREAK.replace("sync()", "sync() <%all>")))
    assert title.startswith("Use %h:")


def test_a_new_heart_may_also_serve_the_break_block():
    text = BREAK.replace("‸sync()", "sync() <%all>").replace("%h = loop()", "‸sync()")
    plain, with_break = valid_fixes(module(text)).values()
    assert (plain.count("token %head.heart"), with_break.count("token %head.heart")) == (1, 2)


def test_other_bundles_and_metadata_stay():
    text = BREAK.replace("sync()", 'sync() nounwind [ "tag"(i32 1) ], !note !{}')
    result = next(iter(valid_fixes(module(text)).values()))
    assert 'nounwind [ "tag"(i32 1), "convergencectrl"(token %all) ], !note !{}' in result


PLAIN = 'define void @f() nounwind section "gpu" {\n  ‸%all = entry()\n  ret void\n}\n'
CALLER = "define void @g() {\n  %a = anchor()\n  call void @f()\n  ret void\n}\n"


def test_the_function_is_marked_convergent():
    assert 'nounwind convergent section "gpu"' in valid_fixes(module(PLAIN))["Mark @f convergent"]


def test_no_fix_breaks_a_caller():
    [title] = valid_fixes(module(PLAIN + CALLER))
    assert title.startswith("Make %all an anchor")
    [reason] = refusals(PLAIN + CALLER)
    assert "@g uses tokens and calls @f without one" in reason
    [title] = valid_fixes(module(PLAIN.replace("%all = entry()", "sync()") + CALLER))
    assert title.startswith("Add convergence control from an anchor")


def test_control_is_added_after_a_landing_pad_and_to_an_invoke():
    [result] = valid_fixes(
        module("""
        ‸define void @f() personality ptr @choose {
        start:
          invoke void @sync() to label %done unwind label %retry
        retry:
          %pad = landingpad { ptr, i32 } cleanup
          invoke void @sync() to label %done unwind label %retry
        done:
          ret void
        }
    """)
    ).values()
    assert (
        body(
            "cleanup\n  %retry.heart = loop() <%entry.token>\n  invoke void @sync() <%retry.heart> to"
        )
        in result
    )


def test_control_is_declined_for_an_irreducible_cycle():
    text = """
        ‸define void @f(i1 %c) convergent {
          sync()
          br i1 %c, label %ping, label %pong
        ping:
          sync()
          br label %pong
        pong:
          br label %ping
        }
    """
    assert fixes(module(text)) == {}
    [reason] = refusals(text)
    assert "the cycle at %pong is also entered at %ping" in reason
    assert list(valid_fixes(module(text.replace("ping:\n          sync()", "ping:")))) == [
        "Add convergence control"
    ]


def test_control_is_declined_while_a_callee_is_unknown():
    [reason] = refusals("‸define void @f() {\n  sync()\n  call void @missing()\n  ret void\n}")
    assert "whether @missing is convergent" in reason


async def test_in_the_editor():
    async with editor() as ed:
        ed.open(module(NEST).replace("‸", ""))
        await ed.expect("convergence/use-in-cycle")
        [action] = await ed.actions("‸call void @sync")
        ed.apply(action.edit)
        await ed.expect()
        assert "the heart of the loop" in await ed.hover("‸%inner.heart =")
        paths = [["start", "outer", "inner", "inner"], ["start", "outer", "inner", "latch"]]
        drawn = await ed.command("graph", kind="threads", function="f", paths=paths)
        assert "%inner, iteration 2" in drawn["dot"]
