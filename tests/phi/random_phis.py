"""Random functions full of vector PHIs, for LLVM to judge our answers on.

The control flow is arbitrary, with repeated edges, and the blocks stand in random text order. Each
branch asks `@step`, which runs dry and then sends every block on to the next, so all runs end.
"""

import re
from dataclasses import dataclass, field

import networkx as nx

LANES = [
    (2, "i32"), (2, "float"), (3, "float"), (4, "float"), (2, "double"), (3, "i64"), (2, "ptr"),
    (2, "i16"), (3, "i16"), (4, "half"), (5, "half"), (4, "i8"), (5, "i8"), (7, "i8"), (3, "i8"),
    (1, "i64"), (3, "i24"),
]  # fmt: skip
GPU_LANES = [(2, "ptr addrspace(3)"), (2, "ptr addrspace(7)"), (3, "bfloat"), (33, "i1")]
ACCURACIES = "!0 = !{}\n!1 = !{float 0.5}\n!2 = !{float 1.0}\n!3 = !{float 2.5}\n"

RUNTIME = """
@state = global i32 0
@fuel = global i32 0
@hash = global i64 0
@seen = global [4 x i64] zeroinitializer, align 64
@format = constant [5 x i8] c"%lx\\0A\\00"
@data = global [8 x i64] [i64 81985529216486895, i64 1311768467463790320, i64 2718281828459045235,
  i64 3141592653589793238, i64 1414213562373095048, i64 1732050807568877293,
  i64 2236067977499789696, i64 1618033988749894848], align 64
declare i32 @printf(ptr, ...)
define i32 @personality(...) {
  ret i32 0
}
define i32 @step() {
  %old = load i32, ptr @state
  %product = mul i32 %old, 1664525
  %new = add i32 %product, 1013904223
  store i32 %new, ptr @state
  %high = lshr i32 %new, 30
  %fuel = load i32, ptr @fuel
  %less = sub i32 %fuel, 1
  store i32 %less, ptr @fuel
  %is.dry = icmp slt i32 %fuel, 0
  %choice = select i1 %is.dry, i32 0, i32 %high
  ret i32 %choice
}
define void @observe() {
  %seen = load <4 x i64>, ptr @seen
  store <4 x i64> zeroinitializer, ptr @seen
  %weighed = mul <4 x i64> %seen, <i64 3, i64 5, i64 7, i64 11>
  %sum = call i64 @llvm.vector.reduce.add(<4 x i64> %weighed)
  %old = load i64, ptr @hash
  %product = mul i64 %old, 1099511628211
  %new = add i64 %product, %sum
  store i64 %new, ptr @hash
  ret void
}
define void @run(ptr %function) {
  store i32 60, ptr @fuel
  store i64 0, ptr @hash
  call void %function(ptr @data)
  %hash = load i64, ptr @hash
  call i32 (ptr, ...) @printf(ptr @format, i64 %hash)
  ret void
}
"""


@dataclass
class Block:
    successors: list[int] = field(default_factory=list)
    phis: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    invoked: str = ""


class Generator:
    """A runnable function has no poison and observes its values. The others cover more rewrites."""

    def __init__(self, random, *, runnable):
        self.random, self.runnable = random, runnable
        self.count, self.lane = random.choice(LANES if runnable else LANES + GPU_LANES)
        self.type = f"<{self.count} x {self.lane}>"
        self.blocks = [Block() for _ in range(random.randint(3, 8))]
        self.names = 0
        self.opaque = random.choice([0.2, 0.6, 0.9])
        self.linked = random.choice([0.1, 0.4, 1.0])
        self.computes = not runnable and "ptr" not in self.lane and random.random() < 0.6

    def function(self, name):
        graph = self.connect()
        parents = nx.immediate_dominators(graph, 0)
        visible = {}
        for index in nx.dfs_preorder_nodes(graph, 0):
            inherited = visible[parents[index]] if index else [] if self.runnable else ["%a"]
            visible[index] = self.fill(index, list(inherited))
        order = self.random.sample(range(1, len(self.blocks)), len(self.blocks) - 1)
        if self.random.random() < 0.4:
            order.sort()
        body = [line for index in (0, *order) for line in self.text(index, visible)]
        if self.runnable:
            header = f"define void {name}(ptr %p) personality ptr @personality"
        else:
            optnone = " noinline optnone" * (self.random.random() < 0.02)
            header = f"define void {name}(ptr %p, {self.type} %a, i32 %i, i1 %c){optnone}"
        text = "\n".join([f"{header} {{", *body, "}\n"])
        if any(block.invoked for block in self.blocks):
            pad = "pad:\n  %caught = landingpad { ptr, i32 } cleanup\n  ret void\n}\n"
            text = text.removesuffix("}\n") + pad
            text += f"define {self.type} {name}.get() {{\n  ret {self.type} {self.constant()}\n}}\n"
        return self.renamed(text.replace("@callee", f"{name}.get"))

    def connect(self):
        last = len(self.blocks) - 1
        for index, block in enumerate(self.blocks[:-1]):
            others = [self.random.randint(1, last) for _ in range(self.random.choice([0, 1, 1, 3]))]
            block.successors = [index + 1, *others]
            if self.runnable and not others and self.random.random() < 0.7:
                block.invoked = self.fresh()
        return nx.DiGraph((n, s) for n, block in enumerate(self.blocks) for s in block.successors)

    def fresh(self):
        self.names += 1
        return f"%v{self.names}"

    def scalar(self):
        if self.lane.startswith("ptr"):
            return f"inttoptr (i32 {self.random.randint(1, 99)} to {self.lane})"
        if self.lane == "i1":
            return "true"
        return f"{self.random.randint(1, 99)}{'' if self.lane[0] == 'i' else '.0'}"

    def constant(self):
        lanes = ", ".join(f"{self.lane} {self.scalar()}" for _ in range(self.count))
        choices = ["zeroinitializer", f"<{lanes}>", f"splat ({self.lane} {self.scalar()})"]
        return self.random.choice(choices + ([] if self.runnable else ["poison", "undef"]))

    def pick(self, values, constants=0.15):
        if not values or self.random.random() < constants * (1 - self.opaque) * 2:
            return self.constant()
        return self.random.choice(values[-3:] if self.random.random() < 0.6 else values)

    def fill(self, index, values):
        block = self.blocks[index]
        block.phis = [self.fresh() for _ in range(self.random.randint(0, 3) if index else 0)]
        values += block.phis
        for _ in range(self.random.randint(0, 3)):
            for text in self.operation(values):
                values.append(self.fresh())
                block.lines.append(f"{values[-1]} = {text}")
        for value in (*block.phis, *values[-2:]):
            if self.random.random() < 0.7:
                block.lines.append(f"store {self.type} {value}, ptr @seen")
                block.lines += ["call void @observe()"] * self.runnable
        return values

    def operation(self, values):
        """Each instruction is named and added to `values` before the next is asked for."""
        random, vector = self.random, self.type
        if random.random() < self.opaque / 2:
            yield f"load {vector}, ptr getelementptr (i8, ptr @data, i32 {random.randrange(32)}), align 1"
        elif self.computes and random.random() < 0.5:
            yield self.arithmetic(values)
        elif random.random() < 0.6:
            source = self.pick(values)
            for lane in random.sample(
                range(self.count), random.choice([1, random.randint(1, self.count)])
            ):
                is_odd = not self.runnable and random.random() < 0.06
                index = random.choice(["%i", self.count, -1, "undef"]) if is_odd else lane
                yield f"insertelement {vector} {source}, {self.lane} {self.scalar()}, i32 {index}"
                source = values[-1]
        else:
            mask = ", ".join(f"i32 {random.randrange(2 * self.count)}" for _ in range(self.count))
            sources = ", ".join(f"{vector} {self.pick(values)}" for _ in range(2))
            yield f"shufflevector {sources}, <{self.count} x i32> <{mask}>"

    def arithmetic(self, values):
        random, vector = self.random, self.type
        left, right = self.pick(values), self.pick(values)
        if self.lane[0] == "i":
            opcode = random.choice(["add", "udiv", "sdiv", "urem", "srem", "xor"])
            return f"{opcode} {vector} {left}, {right}"
        flags = random.choice(["", "", "afn ", "arcp ", "contract ", "fast "])
        if self.lane == "float" and random.random() < 0.3:
            accuracy = random.choice(["", ", !fpmath !1", ", !fpmath !3"])
            return f"call {flags}{vector} @llvm.sqrt({vector} {left}){accuracy}"
        accuracy = random.choice(["", ", !fpmath !1", ", !fpmath !2", ", !fpmath !3"])
        return f"{random.choice(['fdiv', 'fadd'])} {flags}{vector} {left}, {right}{accuracy}"

    def text(self, index, visible):
        block = self.blocks[index]
        yield f"b{index}:"
        sources = [n for n, each in enumerate(self.blocks) for s in each.successors if s == index]
        phis = {phi for each in self.blocks for phi in each.phis}
        for phi in block.phis:
            chosen = {}
            for source in dict.fromkeys(sources):
                invoked = self.blocks[source].invoked
                is_invoked = invoked and self.random.random() < 0.6
                values = visible[source]
                if self.random.random() > self.linked:
                    values = [each for each in values if each not in phis]
                chosen[source] = invoked if is_invoked else self.pick(values)
            incoming = ", ".join(f"[ {chosen[n]}, %b{n} ]" for n in sources)
            yield f"  {phi} = phi {self.type} {incoming}"
            if self.random.random() < 0.2:
                incoming = ", ".join(f"[ {n}, %b{n} ]" for n in sources)
                yield f"  {self.fresh()} = phi i32 {incoming} ; between the members"
        yield from (f"  {line}" for line in block.lines)
        if block.invoked:
            yield f"  {block.invoked} = invoke {self.type} @callee() to label %b{index + 1} unwind label %pad"
        elif block.successors:
            first, *others = block.successors
            cases = " ".join(f"i32 {n}, label %b{s}" for n, s in enumerate(others, 1))
            choice = self.fresh()
            yield f"  {choice} = call i32 @step()"
            yield f"  switch i32 {choice}, label %b{first} [ {cases} ]"
        else:
            yield "  ret void"

    def renamed(self, text):
        """Some functions get numbers, written or implied, and names that need quotes."""
        if self.random.random() < 0.5:
            return text
        names, numbered = {}, set()
        for old in (a or b for a, b in re.findall(r"^(?:  %(v\d+) =|(b\d+):)", text, re.MULTILINE)):
            if self.random.random() < 0.7:
                names[old] = str(len(numbered))
                numbered.add(old)
            else:
                names[old] = self.random.choice([old, f'"{old} ü"'])
        implied = {old for old in sorted(numbered) if self.random.random() < 0.2}
        text = re.sub(r"%(v\d+) = ", lambda f: "" if f[1] in implied else f[0], text)
        return re.sub(r"\b[vb]\d+\b", lambda found: names[found[0]], text)


def gpu_module(random, functions):
    header = 'target triple = "amdgcn-amd-amdhsa"\n@data = external global i8\n@seen = external global i8\n'
    bodies = [Generator(random, runnable=False).function(f"@f{n}") for n in range(functions)]
    return "".join([header, "declare i32 @step()\n", *bodies, ACCURACIES])


def runnable_functions(random, functions):
    return [Generator(random, runnable=True).function(f"@f{n}") for n in range(functions)]


def program(functions):
    """Prints a hash of all that each function observed, three runs each."""
    calls = "".join(f"  call void @run(ptr @f{n})\n" * 3 for n in range(len(functions)))
    return "".join([RUNTIME, *functions, f"define i32 @main() {{\n{calls}  ret i32 0\n}}\n"])
