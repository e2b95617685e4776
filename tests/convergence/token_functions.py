"""Random functions with tokens: right by construction, and then perhaps damaged."""

import re

import llvmlite.binding as llvm

from convergence.shapes import dominators, facts, random_graph, skeleton, terminator

INTRINSIC = "call token @llvm.experimental.convergence."
DECLARATIONS = """
declare void @sync() convergent
declare i32 @grouped(i32) #0
declare void @plain()
declare i32 @llvm.ctpop.i32(i32) convergent
declare i32 @unwinder(...)
attributes #0 = { convergent nounwind }
"""
CONVERGENT_CALLS = [
    "call void @sync()",
    "%v{} = call i32 @grouped(i32 %n)",
    "call void @plain() convergent",
    'call void asm "", ""() #0',
    "%v{} = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %n)",
]
OTHER_LINES = [
    "call void @plain()",
    "%v{} = call i32 @llvm.ctpop.i32(i32 %n)",
    "%v{} = add i32 %n, 1",
]


def verifier_complaint(text):
    """What LLVM says against the module, or nothing."""
    try:
        llvm.parse_assembly(text, llvm.create_context()).verify()
    except RuntimeError as error:
        return str(error)
    return ""


def bundle(token):
    return f' [ "convergencectrl"(token {token}) ]'


def token_function(rng, *, damage, controlled=True, reducible=None):
    reducible = rng.random() < 0.7 if reducible is None else reducible
    successors = random_graph(rng, reducible=reducible)
    blocks = _bodies(rng, successors, controlled)
    for _ in range(damage):
        _damage(rng, blocks)
    for number, targets in enumerate(successors):
        sources = [n for n, each in enumerate(successors) for t in each if t == number]
        if sources and rng.random() < 0.3:
            incoming = ", ".join(f"[ %n, %b{each} ]" for each in sources)
            blocks[number].insert(0, f"%p{number} = phi i32 {incoming}")
        blocks[number].append(terminator(targets))
    order = [0, *rng.sample(range(1, len(blocks)), len(blocks) - 1)]
    order = order if rng.random() < 0.3 else range(len(blocks))
    lines = [line for n in order for line in [f"b{n}:", *(f"  {each}" for each in blocks[n])]]
    body = "\n".join(_numbered(rng, lines) if rng.random() < 0.4 else lines)
    is_plain = rng.random() < (0.05 if controlled else 0.5)
    attribute = "" if is_plain else rng.choice([" convergent", " #0"])
    return f"define void @f(i1 %c, i32 %n){attribute} {{\n{body}\n}}\n{DECLARATIONS}"


def _bodies(rng, successors, controlled):
    function = facts(skeleton(successors)).function
    above = dominators(successors)
    blocks = [[] for _ in successors]
    names = iter(range(1000))
    last = {}
    for block in function.blocks:
        lines, cycle = blocks[block.index], function.cycles.innermost(block)
        usual = f"%h{cycle.header.index}" if cycle else "%root"
        if controlled and block.index == 0:
            lines.append(f"%root = {INTRINSIC}{rng.choice(['entry', 'entry', 'anchor'])}()")
        elif controlled and cycle and not cycle.is_reducible:
            usual = f"%h{block.index}"
            lines.append(f"{usual} = {INTRINSIC}anchor()")
        elif controlled and cycle and cycle.header is block:
            outer = f"%h{cycle.parent.header.index}" if cycle.parent else "%root"
            is_tangled = cycle.parent and not cycle.parent.is_reducible
            lines.append(
                f"{usual} = {INTRINSIC}{'anchor()' if is_tangled else 'loop()' + bundle(outer)}"
            )
        # A token of a dominator may be right, as in a break block, or break a rule about paths.
        earlier = [last[each] for each in sorted(above.get(block.index, ())) if each in last]
        token = rng.choice(earlier) if earlier and rng.random() < 0.1 else usual
        for _ in range(rng.randint(0, 3)):
            chance = rng.random()
            if chance < 0.25:
                lines.append(rng.choice(OTHER_LINES).format(next(names)))
            elif chance < 0.35 and controlled:
                token = f"%a{next(names)}"
                lines.append(f"{token} = {INTRINSIC}anchor()")
            else:
                call = rng.choice(CONVERGENT_CALLS).format(next(names))
                lines.append(call + (bundle(token) if controlled else ""))
        last[block.index] = token
    return blocks


def _damage(rng, blocks):
    places = [(lines, at) for lines in blocks for at, line in enumerate(lines) if "call" in line]
    tokens = [line.split()[0] for lines in blocks for line in lines if INTRINSIC in line]
    definitions = [(lines, at) for lines, at in places if INTRINSIC in lines[at]]
    lines, at = rng.choice(definitions if rng.random() < 0.4 else places)
    bare, token, target = lines[at].partition(" [")[0], rng.choice(tokens), rng.choice(blocks)
    one = f'"convergencectrl"(token {token})'
    fresh = f"%x{sum(map(len, blocks))}"
    hearts = [n for n, each in enumerate(blocks[:-1]) if each and "loop()" in each[0]]
    if hearts and rng.random() < 0.3:
        header = rng.choice(hearts)
        blocks[header + 1].insert(0, blocks[header].pop(0))
        return
    match rng.randrange(12):
        case 0 | 1:
            lines[at] = bare
        case 2 | 3 | 4:
            lines[at] = bare + bundle(token)
        case 5:
            lines[at] = bare + bundle(rng.choice(["poison", "none"]))
        case 6:
            wrong = ['"convergencectrl"()', '"convergencectrl"(i32 %n)', f"{one}, {one}"]
            lines[at] = f"{bare} [ {rng.choice(wrong)} ]"
        case 7 | 8:
            moved = lines.pop(at)
            target = rng.choice([lines, target])
            target.insert(rng.randint(0, len(target)), moved)
        case 9:
            lines.insert(at + 1, re.sub(r"^%\w+", fresh, lines[at]))
        case 10:
            target.insert(0, f"{fresh} = {INTRINSIC}loop(){bundle(token)}")
        case 11:
            target.insert(0, f"{fresh} = {INTRINSIC}{rng.choice(['entry', 'anchor'])}()")


def _numbered(rng, lines):
    """Names become numbers, and some of those are left implicit."""
    defined = [
        found[1] or found[2] for each in lines if (found := re.match(r"(\w+):|  %(\w+) =", each))
    ]
    numbers = {name: number for number, name in enumerate(defined)}
    for line in lines:
        text = re.sub(r"(?:(?<=%)|^)\w+", lambda name: str(numbers.get(name[0], name[0])), line)
        yield re.sub(r"^\d+:|%\d+ = ", "", text) if rng.random() < 0.3 else text
