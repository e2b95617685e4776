"""Seeded scalar and vector kernels over three arrays, and faults to put into the vector one.

The scalar kernel finishes one lane before it starts the next, and the vector one finishes one
statement before the next. Whether that is right depends on what overlaps, so many pairs are wrong
before any fault is put in. Nothing here is ever poison, so execution can judge.
"""

import re

POINTERS = ("a", "b", "c")
_OPCODES = ("add", "sub", "mul", "and", "or", "xor", "smin", "umax", "select", "shl", "narrow")


class Kernel:
    def __init__(self, source):
        self.lanes = source.choice([2, 2, 4])
        self.noalias = [source.random() < 0.7 for _ in POINTERS]
        self.accumulators = source.choice([0, 0, 1, 2])
        self.statements, self.values = [], [f"acc{n}" for n in range(self.accumulators)]
        for step in range(source.randint(3, 8)):
            self._add_statement(source, f"v{step}", step)
        self.statements.append(("store", self.values[-1], source.choice(POINTERS), 8))
        self.carried = [source.choice(self.values) for _ in range(self.accumulators)]

    def _add_statement(self, source, name, step):
        kind = "load" if step < 2 else source.choice(["load", "store", "op", "op", "op"])
        place = source.choice(POINTERS), source.choice([0, 0, 1, 4, 4, 8])
        if kind == "store":
            self.statements.append((kind, source.choice(self.values), *place))
            return
        if kind == "load":
            self.statements.append((kind, name, *place))
        else:
            constants = [source.randint(0, 9) for _ in range(self.lanes)]
            opcode = source.choice(_OPCODES)
            is_constant = opcode == "shl" or source.random() < 0.3
            right = constants if is_constant else source.choice(self.values)
            self.statements.append((opcode, name, source.choice(self.values), right))
        self.values.append(name)

    def text(self, name, *, is_vector):
        parts = [None] if is_vector else range(self.lanes)
        of = f"<{self.lanes} x i32>" if is_vector else "i32"
        arguments = [
            f"ptr{' noalias' * n} %{p}" for p, n in zip(POINTERS, self.noalias, strict=True)
        ]
        lines = [f"define i32 @{name}({', '.join(arguments)}, i32 %n) {{", "entry:"]
        if self.accumulators:
            lines += ["br label %loop", "loop:", "%i = phi i32 [ 0, %entry ], [ %i.next, %loop ]"]
        for lane in parts:
            for number, carried in enumerate(self.carried):
                start = self._operand([number] * self.lanes, lane)
                back = f"%back{number}" if is_vector else self._operand(carried, lane)
                phi = self._operand(f"acc{number}", lane)
                lines.append(f"{phi} = phi {of} [ {start}, %entry ], [ {back}, %loop ]")
        for lane in parts:
            for at, statement in enumerate(self.statements):
                lines += self._statement(statement, f"%t{at}.{lane}", of, lane)
        for number, carried in enumerate(self.carried if is_vector else ()):
            lines.append(f"%back{number} = {self._identity(f'%{carried}', of)}")
        if self.accumulators:
            lines += ["%i.next = add i32 %i, 1", "%more = icmp ult i32 %i.next, %n"]
            lines += ["br i1 %more, label %loop, label %exit", "exit:"]
        return "\n".join([*lines, *self._total(of, is_vector), "}", ""])

    def _total(self, of, is_vector):
        last = self.values[-1]
        if is_vector:
            return [f"%sum = call i32 @llvm.vector.reduce.add({of} %{last})", "ret i32 %sum"]
        sums = ["0", *(f"%sum{lane}" for lane in range(self.lanes))]
        lines = [f"{sums[n + 1]} = add i32 {sums[n]}, %{last}.{n}" for n in range(self.lanes)]
        return [*lines, f"ret i32 {sums[-1]}"]

    def _operand(self, value, lane):
        if isinstance(value, str):
            return f"%{value}" if lane is None else f"%{value}.{lane}"
        return f"<{', '.join(f'i32 {n}' for n in value)}>" if lane is None else str(value[lane])

    def _identity(self, value, of):
        return f"shufflevector {of} {value}, {of} poison, {of} {self._operand(range(self.lanes), None)}"

    def _statement(self, statement, spare, of, lane):
        kind, name, left, right = statement
        result = self._operand(name, lane)
        if kind in ("load", "store"):
            address = f"{spare} = getelementptr i32, ptr %{left}, i64 {right + (lane or 0)}"
            if kind == "store":
                return [address, f"store {of} {result}, ptr {spare}, align 4"]
            if lane is not None:
                return [address, f"{result} = load {of}, ptr {spare}, align 4"]
            load = f"{spare}.raw = load {of}, ptr {spare}, align 4"
            return [address, load, f"{result} = {self._identity(f'{spare}.raw', of)}"]
        x, y = self._operand(left, lane), self._operand(right, lane)
        if kind in ("smin", "umax"):
            return [f"{result} = call {of} @llvm.{kind}({of} {x}, {of} {y})"]
        if kind == "select":
            test, bit = f"{spare} = icmp slt {of} {x}, {y}", of.replace("i32", "i1")
            return [test, f"{result} = select {bit} {spare}, {of} {y}, {of} zeroinitializer"]
        if kind == "narrow":
            short = of.replace("i32", "i8")
            return [
                f"{spare} = trunc {of} {x} to {short}",
                f"{result} = sext {short} {spare} to {of}",
            ]
        return [f"{result} = {kind} {of} {x}, {y}"]


def _swap_accesses(text, source):
    """Moves a store below the next access."""
    lines = text.split("\n")
    stores = [n for n, line in enumerate(lines) if line.startswith("store")]
    at = source.choice(stores)
    later = [n for n in range(at + 1, len(lines)) if re.match(r"store|\S+ = load", lines[n])]
    if later:
        lines.insert(later[0], lines.pop(at))
    return "\n".join(lines)


def _replacing(pattern, replacement):
    def fault(text, source):
        found = list(re.finditer(pattern, text))
        if not found:
            return text
        chosen = source.choice(found)
        return text[: chosen.start()] + chosen.expand(replacement) + text[chosen.end() :]

    return fault


FAULTS = {
    "none": lambda text, _: text,
    "reordered accesses": _swap_accesses,
    "crossed PHI lanes": _replacing(r"(%back\d = .*)<i32 0, i32 1", r"\1<i32 1, i32 0"),
    "crossed PHIs": _replacing(r"\[ %back1,", "[ %back0,"),
    "mask": _replacing(r"(shufflevector .*)<i32 0,", r"\1<i32 1,"),
    "operands": _replacing(r"= (sub|icmp slt) (<.*?>) (%\S+), (%\S+)", r"= \1 \2 \4, \3"),
    "opcode": _replacing(r"= (add|or|mul) <", "= xor <"),
    "extension": _replacing(r"= sext", "= zext"),
    "predicate": _replacing(r"icmp slt", "icmp ult"),
    "offset": _replacing(r"i64 4\n", "i64 5\n"),
    "lost store": _replacing(r"\nstore .*", ""),
}
