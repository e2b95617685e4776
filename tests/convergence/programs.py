"""Random structured kernels, written as clang writes them at -O0."""

from itertools import count

HEADER = """target triple = "nvptx64-nvidia-cuda"
declare i32 @sum(i32) convergent nounwind
"""
SYNCS = {
    "barrier": "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    "shuffle": "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 {}, i32 %id, i32 0, i32 31)",
    "warp": "call void @llvm.nvvm.bar.warp.sync(i32 {})",
    "sum": "call i32 @sum(i32 1)",
}
_MASKS = [-1, -1, -1, -1, 0xFFFF, ("shl", 0xFFFF, ("and", "%id", 16))]
_TOKEN = "call token @llvm.experimental.convergence."
_VARIABLES = ["a", "b"]


def expression(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(["%id", "%n", "%n", "%m", *_VARIABLES, rng.choice([0, 1, 3, 16, 32, 64])])
    own = expression(rng, depth - 1)
    return rng.choice(
        [
            (rng.choice(["add", "sub", "xor", "smin"]), own, expression(rng, depth - 1)),
            ("and", own, rng.choice([1, 3, 31, 32, 64])),
            ("lshr", own, rng.choice([1, 5, 6])),
            ("sub", ("add", own, "%id"), "%id"),
            ("load", ("and", own, 63)),
        ]
    )


def condition(rng):
    return rng.choice(["eq", "ne", "slt", "uge"]), expression(rng), expression(rng, 1)


def statements(rng, syncs, depth=3, *, in_loop=False, may_call=True):
    def inner(**changes):
        return statements(
            rng, syncs, depth - 1, **{"in_loop": in_loop, "may_call": may_call} | changes
        )

    found = []
    for _ in range(rng.randint(1, 3 if depth > 1 else 2)):
        kind = rng.choice(["sync", "set", "store", *["if", "if", "for", "call"] * bool(depth)])
        if kind == "sync":
            found.append(("sync", rng.choice(syncs), rng.choice(_MASKS)))
        elif kind == "set":
            found.append(("set", rng.choice(_VARIABLES), expression(rng)))
        elif kind == "if":
            jump = [[], [], [], [("return",)], *[[("break",)], [("continue",)]] * in_loop]
            found.append(
                ("if", condition(rng), inner() + rng.choice(jump), rng.choice([[], inner()]))
            )
        elif kind == "for":
            start, end = rng.choice(
                [(0, 2), (0, 3), ("%id", 128), ("%id", 100), (0, ("and", expression(rng), 3))]
            )
            found.append(("for", start, end, 64 if start else 1, inner(in_loop=True)))
        elif kind == "call" and may_call:
            found.append(("call", expression(rng), inner(in_loop=False, may_call=False)))
        else:
            found.append(("store", expression(rng, 1)))
    return found


def kernel(name, body, *, has_tokens=False):
    """With tokens, a call takes that of the loop that it is written in, also before a `break`."""
    helpers = []
    own = _Writer(name, helpers, has_tokens).function(body)
    header = f'define ptx_kernel void @{name}({_PARAMETERS}) convergent "nvvm.reqntid"="64"'
    return "".join([f"{header} {own}", *helpers])


_PARAMETERS = "ptr noalias %in, ptr noalias %out, i32 %n, i32 %m"


class _Writer:
    def __init__(self, name, helpers, has_tokens):
        self._has_tokens = has_tokens
        self._name, self._helpers, self._numbers = name, helpers, count()
        self._lines, self._slots, self._loops = [], list(_VARIABLES), []

    def _bundle(self):
        token = f"%{self._loops[-1]}.token" if self._loops else "%token"
        return f' [ "convergencectrl"(token {token}) ]' if self._has_tokens else ""

    def function(self, body):
        self._lines += [f"%token = {_TOKEN}entry()"] * self._has_tokens
        self._lines += [f"store i32 0, ptr %{each}" for each in _VARIABLES]
        self._body(body)
        slots = [f"%{each} = alloca i32" for each in self._slots]
        first = "%id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"
        return "\n".join(["{", *slots, first, *self._lines, "br label %end\nend:\nret void\n}\n"])

    def _emit(self, text):
        self._lines.append(f"{(name := f'%v{next(self._numbers)}')} = {text}")
        return name

    def _value(self, tree):
        match tree:
            case ("load", index):
                at = self._emit(f"getelementptr i32, ptr %in, i32 {self._value(index)}")
                return self._emit(f"load i32, ptr {at}")
            case ("smin", a, b):
                return self._emit(
                    f"call i32 @llvm.smin.i32(i32 {self._value(a)}, i32 {self._value(b)})"
                )
            case (op, a, b):
                op = f"icmp {op}" if op in ("eq", "ne", "slt", "uge") else op
                return self._emit(f"{op} i32 {self._value(a)}, {self._value(b)}")
        return self._emit(f"load i32, ptr %{tree}") if tree in self._slots else tree

    def _body(self, body):
        for each in body:
            self._statement(each, f"s{next(self._numbers)}")

    def _statement(self, statement, at):
        add = self._lines.append
        match statement:
            case ("sync", kind, mask):
                call = SYNCS[kind].format(self._value(mask)) + self._bundle()
                add(call.replace("call i32", f"%{at} = call i32"))
            case ("set", variable, value):
                add(f"store i32 {self._value(value)}, ptr %{variable}")
            case ("store", value):
                place = self._emit("getelementptr i32, ptr %out, i32 %id")
                add(f"store i32 {self._value(value)}, ptr {place}")
            case ("if", test, then, otherwise):
                add(f"br i1 {self._value(test)}, label %{at}.then, label %{at}.else")
                for label, arm in (("then", then), ("else", otherwise)):
                    add(f"{at}.{label}:")
                    self._body(arm)
                    add(f"br label %{at}.join")
                add(f"{at}.join:")
            case ("for", start, end, step, body):
                self._slots.append(at)
                limit = self._value(end)
                add(f"store i32 {start}, ptr %{at}\nbr label %{at}.test\n{at}.test:")
                self._lines += [f"%{at}.token = {_TOKEN}loop(){self._bundle()}"] * self._has_tokens
                add(f"br i1 {self._value(('slt', at, limit))}, label %{at}.body, label %{at}.break")
                add(f"{at}.body:")
                self._loops.append(at)
                self._body([("set", "b", at), *body])
                self._loops.pop()
                add(f"br label %{at}.continue\n{at}.continue:")
                add(f"store i32 {self._value(('add', at, step))}, ptr %{at}")
                add(f"br label %{at}.test\n{at}.break:")
            case ("call", argument, body):
                name, text = f"{self._name}.{at}", _Writer("", [], self._has_tokens).function(body)
                self._helpers.append(
                    f"define internal void @{name}({_PARAMETERS}) convergent {text}"
                )
                given = f"ptr %in, ptr %out, i32 {self._value(argument)}, i32 %m"
                add(f"call void @{name}({given}){self._bundle()}")
            case (jump,):
                add(
                    f"br label %{'end' if jump == 'return' else f'{self._loops[-1]}.{jump}'}\n{at}:"
                )
