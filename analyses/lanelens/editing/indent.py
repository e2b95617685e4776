"""Formatting. It changes only the blanks that begin a line, and indents as LLVM prints."""

from collections.abc import Iterator

from lanelens.core.analysis import Edit
from lanelens.editing.symbols import function_in, module_at
from lanelens.ir.entities import Function
from lanelens.ir.instructions import INVALID, Instruction
from lanelens.ir.lexer import tokenize
from lanelens.ir.span import Span
from lanelens.snapshot.snapshot import Snapshot

_CLAUSES = frozenset(["to", "cleanup", "catch", "filter"])


def reindent(snapshot: Snapshot, span: Span) -> Iterator[Edit]:
    """Comments stay where they are, as do lines that the author has broken by hand."""
    document = snapshot.document
    for index in range(document.chunk_at(span.start), document.chunk_at(span.end) + 1):
        module, chunk, base = (
            module_at(snapshot, index),
            document.chunks[index],
            document.starts[index],
        )
        for definition in chunk.definitions if module else ():
            function = module and function_in(module, chunk, definition)
            for offset, columns in [
                (definition.start, 0),
                *(_columns(function) if function else ()),
            ]:
                start = offset
                while start and chunk.text[start - 1] in " \t":
                    start -= 1
                begins_line = start == 0 or chunk.text[start - 1] in "\r\n"
                blank = Span(start, offset).shifted(base)
                if (
                    begins_line
                    and chunk.text[start:offset] != " " * columns
                    and blank.overlaps(span)
                ):
                    yield Edit(blank, " " * columns)


def _columns(function: Function) -> Iterator[tuple[int, int]]:
    yield from ((block.label_span.start, 0) for block in function.blocks if block.label_span)
    yield from ((record.span.start, 4) for record in function.debug_records)
    for instruction in function.instructions:
        if instruction.opcode != INVALID:
            yield instruction.start, 2
            yield from _continuations(function, instruction)
    last = function.span.end - 1
    if function.text[last] == "}" and function.instruction_at(last + 1) is None:
        yield last, 0


def _continuations(function: Function, instruction: Instruction) -> Iterator[tuple[int, int]]:
    if instruction.opcode not in ("switch", "invoke", "callbr", "landingpad"):
        return
    texts, starts, _ = tokenize(function.text, *instruction.span)
    for at, token in enumerate(texts[1:], 1):
        if instruction.opcode != "switch":
            if token in _CLAUSES and (token != "to" or texts[at + 1] == "label"):
                yield starts[at], 10
        elif token == "]":
            yield starts[at], 2
        elif token and (texts[at - 1] == "[" or (texts[at - 2] == "label" and token != "[")):
            yield starts[at], 4
