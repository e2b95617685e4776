"""Reads a function's blocks, and finds its feet again after a fault."""

from lanelens.ir.instructions import INVALID, Block, DebugRecord, Instruction, invalid_instruction
from lanelens.ir.keywords import OPCODES, TERMINATORS
from lanelens.ir.lexer import END
from lanelens.ir.names import canonical
from lanelens.ir.parser.cursor import (
    Cursor,
    Fault,
    FaultKind,
    UnreadableError,
    is_label,
    is_name,
    is_word,
)
from lanelens.ir.parser.instructions import parse_instruction
from lanelens.ir.parser.locals import Locals
from lanelens.ir.parser.values import metadata, typed_operand
from lanelens.ir.span import Span
from lanelens.ir.types import LABEL, VOID

_FOLLOWS_INSTRUCTION = OPCODES | {"}", END, "uselistorder"}


class Body:
    def __init__(self, p: Cursor, names: Locals, function: str) -> None:
        self.blocks: list[Block] = []
        self.instructions: list[Instruction] = []
        self.debug_records: list[DebugRecord] = []
        self._p = p
        self._names = names
        self._function = function
        self._open: Block | None = None
        """The block that has no terminator yet."""

    def read(self) -> None:
        """From after the opening brace to after the closing one."""
        p = self._p
        while (token := p.tokens[p.at]) != END:
            if token == "}":
                if not p.at_statement(1):
                    break
                message = f"'}}' ends {self._function}, but instructions follow; remove it"
                p.faults.append(Fault(FaultKind.UNEXPECTED, p.span(), message))
                p.at += 1
            elif token[-1] == ":" and len(token) > 1:
                self._check_terminated()
                self._begin_block(canonical(f"%{token[:-1]}"), p.starts[p.at], p.span())
                p.at += 1
            else:
                self._statement(token)
        self._close()

    def _close(self) -> None:
        p = self._p
        is_last_unreadable = bool(self.instructions) and self.instructions[-1].opcode == INVALID
        if p.peek() == END:
            if not is_last_unreadable:
                p.faults.append(p.expected(f"'}}' to end {self._function}").fault)
            return
        self._check_terminated()
        if not self.blocks:
            message = f"{self._function} has no blocks; add one, or 'declare' it without braces"
            p.faults.append(Fault(FaultKind.UNTERMINATED, p.span(), message))
        p.at += 1

    def _check_terminated(self) -> None:
        block = self._open
        if block is None or (block.instructions and block.instructions[-1].opcode == INVALID):
            return
        span = block.instructions[-1].span if block.instructions else block.span
        message = (
            f"block {block.name or 'here'} ends without a terminator; "
            "add 'br', 'ret' or 'unreachable'"
        )
        self._p.faults.append(Fault(FaultKind.UNTERMINATED, span, message))

    def _begin_block(self, name: str | None, start: int, label: Span | None = None) -> Block:
        """With no `name` at all, the block takes no number either."""
        block = self._open = Block(LABEL, "", len(self.blocks), start, label)
        if name is not None:
            block.name = self._names.define(name, block, *(label or (start, start)))
        self.blocks.append(block)
        return block

    def _statement(self, token: str) -> None:
        p = self._p
        first = p.at
        marks = len(p.local_operands), len(p.references)
        name = ""
        try:
            if token[0] == "%" and len(token) > 1:
                name = canonical(token)
                p.at += 1
                p.expect("=")
            elif token.startswith("#dbg_") or token == "uselistorder":
                self._directive()
                return
            instruction = parse_instruction(p)
            self._check_end(instruction, name, first)
        except UnreadableError as error:
            p.faults.append(error.fault)
            # What was read of it may be misread, so its names raise no faults of their own.
            del p.local_operands[marks[0] :], p.references[marks[1] :]
            self._recover(first)
            is_instruction = token in OPCODES or (bool(name) and p.tokens[first + 1] == "=")
            if not is_instruction:
                self._names.excuse_stump(p.starts[first], token if name or is_word(token) else "")
                self._names.excuse_next_number()
                if self._open is None:
                    self._begin_block(None, p.starts[first])
            self._add(invalid_instruction(), name, first)
            self._names.excuse_next_number()
        else:
            self._add(instruction, name, first)

    def _directive(self) -> None:
        p = self._p
        first, kind = p.at, p.take()
        if kind == "uselistorder":
            parse_use_list_order(p)
        else:
            p.expect("(")
            operands = p.separated(metadata, ")")
            self.debug_records.append(DebugRecord(kind, operands, p.span_from(first)))

    def _check_end(self, instruction: Instruction, name: str, first: int) -> None:
        p = self._p
        if name and instruction.type is VOID:
            last, p.at = p.at, first + 2
            if p.begins_line():
                raise p.expected("an instruction")
            p.at = last
            message = f"'{instruction.opcode}' gives no value here; remove '{name} ='"
            raise UnreadableError(Span(p.starts[first], p.ends[first]), message)
        follower = p.tokens[p.at]
        if follower[:1] == "%" and p.tokens[p.at + 1] == "=":
            return
        if follower not in _FOLLOWS_INSTRUCTION and not p.at_statement() and not p.begins_line():
            raise p.expected("the end of the instruction")

    def _recover(self, first: int) -> None:
        """Moves to the next statement. It may lie before the fault, if this one stopped short."""
        p = self._p
        p.at, p.depth, braces = first + 1, 0, 0
        while (token := p.peek()) != END and not p.at_assignment():
            if is_label(token):
                # Fields of metadata look like labels, but no statement follows them.
                if p.at_statement(1) or (p.begins_line() and p.peek(-1) not in ("(", ",")):
                    return
            elif p.at_statement() and p.begins_line():
                return
            elif token == "}" and (braces == 0 or p.peek(1) == END):
                if p.peek(1) == END or p.begins_line():
                    return
            elif is_name(token, "%") and p.begins_line() and p.peek(1) in OPCODES:
                return
            braces = max(0, braces + (token == "{") - (token == "}"))
            p.at += 1

    def _add(self, instruction: Instruction, name: str, first: int) -> None:
        p = self._p
        start = instruction.start = p.starts[first]
        instruction.end = p.ends[p.at - 1]
        block = self._open or self._begin_block("", start)
        if name:
            instruction.name_end = p.ends[first]
            instruction.name = self._names.define(name, instruction, start, instruction.name_end)
        elif instruction.opcode != INVALID and instruction.type is not VOID:
            instruction.name = self._names.define("", instruction, start, instruction.end)
        instruction.block = block
        instruction.index = len(self.instructions)
        block.instructions.append(instruction)
        self.instructions.append(instruction)
        if instruction.opcode in TERMINATORS:
            self._open = None


def parse_use_list_order(p: Cursor) -> None:
    typed_operand(p)
    parse_use_list_indices(p)


def parse_use_list_indices(p: Cursor) -> None:
    p.expect(",")
    p.expect("{")
    p.separated(Cursor.integer, "}")
