"""Compiles a C or C++ file so that its scalar and hand-written SIMD routines can be compared.

The front end runs first, and emits unused functions too. The routines are then given external
linkage, so that the optimiser neither drops them nor fits them to their callers.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lanelens.ir.names import encode, plain, spell
from lanelens.ir.source import decode
from lanelens.validate.commands import BuildError, Command
from lanelens.validate.compilers import Compiler, Kind
from lanelens.validate.printed import NAME, PrintedModule
from lanelens.validate.process import CompilerFailedError

_PAIRED_BY_NAME = r"(?!_)(?:src.*|tgt.*|.*(?:src|tgt)|(?i:.*(?:scalar|vec|simd).*))"
_LOCAL_LINKAGE = re.compile(r"^define (?:private|internal|available_externally|linkonce\w*) ")
_NO_VECTORIZING = ["-fno-vectorize", "-fno-slp-vectorize", "-mllvm", "-disable-vector-combine"]
_NO_UNROLLING = ["-mllvm", "-unroll-runtime=false"]
"""Of loops whose length is not known. A proof takes them as they are written."""
_AS_TEXT = ["-S", "-emit-llvm", "-fno-discard-value-names", "-fno-lto"]


def compile_routines(command: Command, names: Sequence[str], scratch: Path, patience: float) -> str:
    """The module, with line tables. Each of `names` may hold a `*`. Raises `BuildError`."""
    compiler = Compiler(command, scratch, patience)
    if compiler.kind is not Kind.CLANG:
        raise BuildError(f"routines are compiled with clang, and '{compiler.program}' is not it")
    wanted = "|".join(re.escape(name).replace(r"\*", ".*") for name in names) or _PAIRED_BY_NAME
    unoptimised, optimised = scratch / "unoptimised.ll", scratch / "optimised.ll"
    # At -O0 every variable lives in memory, and no intrinsic's wrapper is folded away.
    level = [] if any(each.startswith("-O") for each in compiler.arguments) else ["-O2"]
    front_end = [*level, *_AS_TEXT, "-g0", "-gline-tables-only", "-o", str(unoptimised)]
    front_end += ["-Xclang", "-disable-llvm-passes"]
    try:
        _clang(compiler, compiler.arguments, [*front_end, "-femit-all-decls"])
    except CompilerFailedError:  # An unused function in a header may be one that cannot compile.
        _clang(compiler, compiler.arguments, front_end)
    unoptimised.write_bytes(encode(_exposed(_read(compiler, unoptimised), re.compile(wanted))))
    flags = [*level, *_AS_TEXT, *_NO_VECTORIZING, *_NO_UNROLLING, "-o", str(optimised)]
    _clang(compiler, _without_input(compiler), [*flags, "-x", "ir", str(unoptimised)])
    return _read(compiler, optimised)


def _clang(compiler: Compiler, arguments: Sequence[str], flags: Sequence[str]) -> None:
    with compiler.run_clang(arguments, flags) as run:
        run.finish()


def _read(compiler: Compiler, output: Path) -> str:
    if not output.is_file():
        raise BuildError(f"'{compiler.program}' wrote no IR; give the command that compiles a file")
    return decode(output.read_bytes())


def _without_input(compiler: Compiler) -> list[str]:
    """Sanitizers' and profilers' passes would instrument the routines."""
    left_out = (compiler.command.file, "--")
    instruments = ("-fsanitize", "-fprofile-", "--coverage")
    return [w for w in compiler.arguments if w not in left_out and not w.startswith(instruments)]


def _exposed(text: str, wanted: re.Pattern[str]) -> str:
    """A C++ routine also gets the name that the source gives it, unless that is overloaded."""
    module = PrintedModule(text)
    headers = {name: module.header(name) or "" for name in module.functions}
    titles = {
        name: _title(module, name, header)
        for name, header in headers.items()
        if header.startswith("define")
    }
    uses = Counter(titles.values())
    pieces, at, renamed = [], 0, {}
    for name, title in titles.items():
        if not (wanted.fullmatch(title) or wanted.fullmatch(plain(name))):
            continue
        start, header = module.functions[name], headers[name]
        pieces += [text[at:start], _LOCAL_LINKAGE.sub("define ", header).replace(" comdat ", " ")]
        at = start + len(header)
        spelt = spell("@", title)
        is_free = spelt not in headers and not module.variable_or_type(spelt)
        if uses[title] == 1 and is_free and not wanted.fullmatch(plain(name)):
            renamed[name] = spelt
    text = "".join([*pieces, text[at:]])
    return re.sub(f"@{NAME}", lambda found: renamed.get(found[0], found[0]), text)


def _title(module: PrintedModule, name: str, header: str) -> str:
    subprogram = re.search(r" !dbg (!\d+)", header) if name.startswith("@_Z") else None
    return (subprogram and module.locations.name(subprogram[1])) or plain(name)
