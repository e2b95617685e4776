"""Generated functions run under lli. Hover's text, and the scalar twin, must agree with the run.

LANELENS_GENERATED sets how many functions there are.
"""

import os
import random
import re
from dataclasses import dataclass

import pytest

from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest
from lanelens.snapshot import assists
from support.programs import run

COUNT = int(os.environ.get("LANELENS_GENERATED", "40"))
WIDTHS = (8, 16, 32, 64)
MEMORY = random.Random(0).randbytes(256)
SLOT = 64


class Generator:
    """A value is its name, its number of lanes (0 for a scalar) and their width."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.arguments = [
            (name, rng.choice([128, 256]) // w, w) for name in "xy" for w in [rng.choice(WIDTHS)]
        ]
        self.values, self.lines = list(self.arguments), []
        self.loaded = rng.choice(WIDTHS)
        steps = [self.shuffle] * 4 + [self.bitcast] * 3 + [self.arithmetic] * 2
        steps += [self.load, self.insert, self.select, self.spill, self.masked, self.reduce]
        for _ in range(14):
            rng.choice(steps)(self.pick())

    def pick(self, like=None):
        vectors = [v for v in self.values if v[1] and (like is None or v[1:] == like[1:])]
        return self.rng.choice(vectors[-4:])

    def define(self, count, width, text):
        self.values.append((f"v{len(self.values)}", count, width))
        self.lines.append(f"%{self.values[-1][0]} = {text}")
        return self.values[-1]

    def mask(self, count):
        return f"<{count} x i1> <{', '.join(f'i1 {self.rng.randrange(2)}' for _ in range(count))}>"

    def pointer(self, base, offset):
        self.lines.append(f"%p{len(self.lines)} = getelementptr i8, ptr %{base}, i64 {offset}")
        return f"%p{len(self.lines) - 1}"

    def shuffle(self, v):
        rng, total = self.rng, 2 * v[1]
        count = rng.choice([n for n in (2, 4, 8, 16, 32, 64) if 64 <= n * v[2] <= 8 * SLOT])
        start, step, period = rng.randrange(total), rng.choice([-1, 0, 1, 2]), rng.choice([1, 2, 4])
        regular = [(start + step * (n // period) + n % period * v[1]) % total for n in range(count)]
        mask = regular if rng.random() < 0.6 else [rng.randrange(total) for _ in range(count)]
        written = ", ".join(f"i32 {each}" for each in mask)
        self.define(
            count,
            v[2],
            f"shufflevector {typed(v)}, {typed(self.pick(v))}, <{count} x i32> <{written}>",
        )

    def bitcast(self, v):
        width = self.rng.choice(WIDTHS)
        count = v[1] * v[2] // width
        self.define(count, width, f"bitcast {typed(v)} to <{count} x i{width}>")

    def arithmetic(self, v):
        op = self.rng.choice(["add", "sub", "mul", "xor", "and"])
        self.define(*v[1:], f"{op} {typed(v)}, %{self.pick(v)[0]}")

    def load(self, _):
        count, at = 128 // self.loaded, self.pointer("m", self.rng.randrange(16) * self.loaded // 8)
        self.define(count, self.loaded, f"load <{count} x i{self.loaded}>, ptr {at}, align 1")

    def insert(self, v):
        element = self.define(
            0, v[2], f"extractelement {typed(self.pick(v))}, i32 {self.rng.randrange(v[1])}"
        )
        self.define(
            *v[1:], f"insertelement {typed(v)}, {typed(element)}, i32 {self.rng.randrange(v[1])}"
        )

    def select(self, v):
        self.define(*v[1:], f"select {self.mask(v[1])}, {typed(v)}, {typed(self.pick(v))}")

    def spill(self, v):
        """Two stores side by side, and a load of another type across both."""
        slot, size, width = f"s{len(self.lines)}", v[1] * v[2] // 8, self.rng.choice(WIDTHS)
        self.lines += [f"%{slot} = alloca [128 x i8]", f"store {typed(v)}, ptr %{slot}, align 1"]
        second = self.pointer(slot, size)
        self.lines.append(f"store {typed(self.pick(v))}, ptr {second}, align 1")
        at = self.pointer(slot, self.rng.randrange(size + 1))
        self.define(
            8 * size // width, width, f"load <{8 * size // width} x i{width}>, ptr {at}, align 1"
        )

    def masked(self, v):
        if v[2] == self.loaded:
            arguments = f"ptr align 1 %m, {self.mask(v[1])}, {typed(v)}"
            self.define(
                *v[1:], f"call {type_of(v)} @llvm.masked.load.v{v[1]}i{v[2]}.p0({arguments})"
            )

    def reduce(self, v):
        if v[1] <= 8:
            self.define(0, v[2], f"call i{v[2]} @llvm.vector.reduce.add.v{v[1]}i{v[2]}({typed(v)})")

    def text(self, name):
        """Each value is written out at the end."""
        lines = list(self.lines)
        for at, value in enumerate(self.values):
            lines += [
                f"%o{at} = getelementptr i8, ptr %out, i64 {SLOT * at}",
                f"store {typed(value)}, ptr %o{at}, align 1",
            ]
        header = f"define void @{name}(ptr %m, ptr %out, {', '.join(map(typed, self.arguments))})"
        return header + " {\n" + "".join(f"  {line}\n" for line in lines) + "  ret void\n}\n"

    def call(self, name):
        rng = random.Random(len(self.lines))
        constants = [
            f"{type_of(v)} <{', '.join(f'i{v[2]} {rng.getrandbits(v[2])}' for _ in range(v[1]))}>"
            for v in self.arguments
        ]
        return (
            f"call void @{name}(ptr @memory, ptr @out, {', '.join(constants)})\ncall void @dump()\n"
        )


def type_of(value):
    return f"<{value[1]} x i{value[2]}>" if value[1] else f"i{value[2]}"


def typed(value):
    return f"{type_of(value)} %{value[0]}"


ESCAPED = "".join(f"\\{each:02X}" for each in MEMORY)
HARNESS = f"""
@memory = global [256 x i8] c"{ESCAPED}"
@out = global [2048 x i8] zeroinitializer
@format = constant [5 x i8] c"%02x\\00"
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)
define void @dump() {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr i8, ptr @out, i64 %i
  %byte = load i8, ptr %at
  store i8 0, ptr %at
  %wide = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 2048
  br i1 %done, label %exit, label %loop
exit:
  call i32 @putchar(i32 10)
  ret void
}}
"""


def execute(definitions, calls):
    main = f"define i32 @main() {{\n{''.join(calls)}ret i32 0\n}}\n"
    printed = run("lli", "-O0", stdin=HARNESS + "".join(definitions) + main).stdout
    return [bytes.fromhex(line) for line in printed.split()]


@dataclass
class Bits:
    """What a formula evaluates to. Indexing gives a lane, and `.i8` another view of the bits."""

    value: int
    width: int
    unit: int = 0

    def __getitem__(self, lane):
        return self.bits(lane * self.unit, (lane + 1) * self.unit - 1)

    def __getattr__(self, view):
        return Bits(self.value, self.width, int(view.removeprefix("i")))

    def bits(self, low, high):
        assert 0 <= low <= high < self.width
        return Bits((self.value >> low) % (1 << high - low + 1), high - low + 1)

    def _with(self, other, result):
        assert self.width == other.width
        return Bits(result % (1 << self.width), self.width)

    def __add__(self, other):
        if isinstance(other, int):  # A pointer and a number of bytes.
            return self.bits(8 * other, self.width - 1)
        return self._with(other, self.value + other.value)

    def __sub__(self, other):
        return self._with(other, self.value - other.value)

    def __mul__(self, other):
        return self._with(other, self.value * other.value)

    def __xor__(self, other):
        return self._with(other, self.value ^ other.value)

    def __and__(self, other):
        return self._with(other, self.value & other.value)


def concat(*parts):
    whole = Bits(0, 0)
    for part in parts:
        whole = Bits(whole.value | part.value << whole.width, whole.width + part.width)
    return whole


def evaluate(formula, names):
    python = re.sub(r"(\d)k", r"\1*k", formula).replace("..", ",")
    python = re.sub(r"load\.i(\d+)\(m \+ ([^()]*|\([^()]*\))\)", r"(m + (\2)).i\1[0]", python)
    return eval(python, {"concat": concat, "bitcast": lambda each: each}, names)


def reported(markdown):
    """Each lane, its `k`, and the code in its From and Formula cells."""
    lines = markdown.partition("\n\n---")[0].split("\n")
    header, _, *rows = [
        re.split(r" ?(?<!\\)\| ?", line)[1:-1] for line in lines if line.startswith("|")
    ]
    for row in rows:
        cells = {
            name: re.findall("`([^`]*)`", cell) for name, cell in zip(header, row, strict=True)
        }
        label = row[0].replace("\\", "") if header[0] == "Lane" else "0"
        if "Formula" not in cells:
            yield from ((int(label) + n, 0, [], cells[f"\\+{n}"][0]) for n in range(len(row) - 1))
            continue
        form, low, high = re.fullmatch(r"(?:(.*), )?(?:k = )?(\d+)(?:-(\d+))?", label).groups()
        for k in range(int(low), int(high or low) + 1):
            yield evaluate(form or "k", {"k": k}), k, cells["From"], cells["Formula"][0]


@pytest.fixture(scope="module")
def runs():
    generators = [Generator(seed) for seed in range(COUNT)]
    texts = [each.text(f"f{n}") for n, each in enumerate(generators)]
    traces = execute(texts, [each.call(f"f{n}") for n, each in enumerate(generators)])
    return list(zip(generators, texts, traces, strict=True))


def test_each_lane_is_what_hover_says(runs):
    checked = total = 0
    for generator, text, trace in runs:
        names = {"m": Bits(int.from_bytes(MEMORY, "little"), 8 * len(MEMORY), generator.loaded)}
        for at, (name, count, width) in enumerate(generator.values):
            data = trace[SLOT * at :][: max(count, 1) * width // 8]
            names[name] = Bits(int.from_bytes(data, "little"), 8 * len(data), width)
        snapshot = Snapshot(text)
        for name, count, width in generator.values[2:]:
            total += max(count, 1)
            at = text.index(f"%{name} = ")
            is_move = text[at:].split()[2] in ("shufflevector", "extractelement", "insertelement")
            for lane, k, origins, formula in reported(assists.explain(snapshot, at).markdown):
                known, actual = {**names, "k": k}, names[name][lane]
                if "…" not in formula:
                    checked += 1
                    found = evaluate(formula, known)
                    assert (found.value, found.width) == (actual.value, width), (
                        text,
                        name,
                        lane,
                        formula,
                    )
                if is_move and origins:  # A grid has no such column.
                    [origin] = origins
                    if offset := re.fullmatch(r"%m(\+.*)?", origin):
                        found = (names["m"] + evaluate(offset[1] or "0", known)).bits(0, width - 1)
                    else:
                        found = evaluate(origin[1:], known)
                    assert (found.value, found.width) == (actual.value, width), (
                        text,
                        name,
                        lane,
                        origin,
                    )
    print(f"{checked} of {total} lanes checked")
    assert checked > 0.9 * total


def test_the_twin_computes_the_same(runs):
    twins = [
        assists.report(Snapshot(text), "scalarize", f"f{n}", ReportRequest()).data["text"] + "\n"
        for n, (_, text, _) in enumerate(runs)
    ]
    assert not any("shufflevector" in each or "@llvm." in each for each in twins)
    traces = execute(twins, [each.call(f"f{n}.scalar") for n, (each, _, _) in enumerate(runs)])
    assert traces == [trace for _, _, trace in runs]
