"""How to make clang, opt and rustc run their passes with options of ours, and write nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from lanelens.validate.commands import BuildError, Command, Unwrapped, unwrap
from lanelens.validate.process import CompilerFailedError, Run

_OLDEST_LLVM = 14
_VERSION_SECONDS = 30


class Kind(Enum):
    CLANG = "clang"
    OPT = "opt"
    RUSTC = "rustc"


@dataclass(frozen=True, slots=True)
class _Dropped:
    """Flags that write a file, choose the output or would get in the way of our dumps."""

    alone: re.Pattern[str]
    with_next: re.Pattern[str]


_PRINTING = (
    r"--?(?:print-[-\w]+|filter-passes|filter-print-funcs|ir-dump-directory|debug-pass-manager"
    r"|stats-file|info-output-file|pass-remarks-output|opt-bisect-print-ir-path)(?:=.*)?"
)
_DROPPED = {
    Kind.CLANG: _Dropped(
        re.compile(
            r"-[cSE]|-fsyntax-only|-emit-llvm|--precompile|-M(?:M?D?|[PGV]|[FTQJ].+)|-Wp,-MM?D,.*"
            r"|--write-(?:user-)?dependencies|-o(?!bj|penmp).+|--output=.*|--?save-(?:temps|stats).*"
            r"|-ftime-trace.*|-fsave-optimization-record.*|-foptimization-record-.*|-fstack-usage"
            r"|-fproc-stat-report.*|-fmodule-output.*|-fthin-link-bitcode=.*|-gsplit-dwarf.*"
            r"|-fcrash-diagnostics.*|-fmodules-cache-path=.*|-ftest-coverage"
            # Source lines must name files as they are on this machine.
            r"|-fdebug-prefix-map=.*|-f(?:debug|file)-compilation-dir=.*"
        ),
        re.compile(
            r"-o|--output|-M[FTQJ]|--?serialize-diagnostics|-dependency-(?:file|dot)|-dumpdir"
            r"|-index-store-path|-gen-cdb-fragment-path|-fdebug-compilation-dir"
        ),
    ),
    Kind.OPT: _Dropped(
        re.compile(
            r"--?(?:S|f|disable-output|time-trace|thinlto-bc|o=.*|time-trace-file=.*"
            rf"|thin-link-bitcode-file=.*)|{_PRINTING}"
        ),
        re.compile(
            r"--?(?:o|pass-remarks-output|stats-file|info-output-file|time-trace-file"
            r"|thin-link-bitcode-file|ir-dump-directory|print-before|print-after|filter-print-funcs)"
        ),
    ),
    Kind.RUSTC: _Dropped(
        re.compile(
            r"-o.+|--(?:emit|out-dir|error-format|json|color|remap-path-prefix)=.*"
            r"|-C(?:incremental|codegen-units|save-temps|split-debuginfo)\b.*"
        ),
        re.compile(r"-o|--(?:emit|out-dir|error-format|json|color|remap-path-prefix)"),
    ),
}
_CLANG_FORWARDS = {"-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker", "-mllvm"}
_RUSTC_HAS_LINES = re.compile(r"-g|-Cdebuginfo=(?!0|none).*")
_LINK_TIME = re.compile(r"-flto(?:=.*)?|-Clto(?:=(?!off|no?|false).*)?|-Clinker-plugin-lto.*")
_OFFLOADS = re.compile(r"(?:.*\.|-x)?(?:cu|cuda|hip)|--offload-arch=.*|-fopenmp-targets=.*")

_identities: dict[tuple[str, Path | None], tuple[Kind, str]] = {}


class Compiler:
    """One command, to be run as often as is needed. All output goes to `scratch`."""

    def __init__(self, command: Command, scratch: Path, patience: float) -> None:
        self.command, self.scratch, self._patience = command, scratch, patience
        self._unwrapped = unwrap(command.arguments, command.directory)
        self.program = self._unwrapped.program
        self.kind, self.version = self._identify(self._unwrapped)
        self.arguments = _kept(self.kind, self._unwrapped.arguments)
        self._stdin = scratch / "stdin"
        self._stdin.write_bytes(command.stdin)

    @property
    def optimises_at_link_time(self) -> bool:
        asked = [
            each for each in self.arguments if _LINK_TIME.fullmatch(each) or each == "-fno-lto"
        ]
        return bool(asked) and asked[-1] != "-fno-lto"

    def run_passes(self, options: Sequence[str], *, lines: bool) -> Run:
        """Stops before code generation. `options` are LLVM's; `lines` asks for line tables."""
        output = str(self.scratch / "output")
        if self.kind is Kind.OPT:
            return self.run([*self.arguments, *options, "-disable-output"])
        if self.kind is Kind.RUSTC:
            ours = ["--emit=llvm-bc", "--out-dir", output, "--color=never"]
            ours += ["-Ccodegen-units=1"]  # Several would print from several threads at once.
            if lines and not any(map(_RUSTC_HAS_LINES.fullmatch, self.arguments)):
                ours.append("-Cdebuginfo=line-tables-only")
            return self.run([*self.arguments, *ours, *(f"-Cllvm-args={o}" for o in options)])
        ours = ["-c", "-emit-llvm", "-o", output]
        if any(map(_OFFLOADS.fullmatch, self.arguments)):  # Else it would link the device's code.
            ours = ["-fsyntax-only", "-Xclang", "-emit-llvm-only"]
        ours.append("-fno-discard-value-names")  # So that a witness says `%samples`, not `%0`.
        ours += ["-g0", *["-gline-tables-only"] * lines]
        return self.run_clang(self.arguments, [*ours, *(w for o in options for w in ("-mllvm", o))])

    def run_clang(self, arguments: Sequence[str], flags: Sequence[str]) -> Run:
        """Our flags come last, so that they win."""
        quiet = ["-Qunused-arguments", "-fno-color-diagnostics", "-fno-crash-diagnostics"]
        if "-fmodules" in arguments:
            quiet.append(f"-fmodules-cache-path={self.scratch / 'modules'}")
        end = arguments.index("--") if "--" in arguments else len(arguments)
        return self.run([*arguments[:end], *quiet, *flags, *arguments[end:]])

    def run(self, arguments: Sequence[str]) -> Run:
        return Run(
            [self.program, *arguments],
            self.command.directory,
            self.scratch,
            environment=self._unwrapped.environment,
            patience=self._patience,
            stdin=self._stdin,
        )

    def _identify(self, command: Unwrapped) -> tuple[Kind, str]:
        is_relative = "/" in command.program and not Path(command.program).is_absolute()
        key = command.program, self.command.directory if is_relative else None
        if key not in _identities:
            _identities[key] = _identity(command, self._about(command))
        return _identities[key]

    def _about(self, command: Unwrapped) -> str:
        toolchain = [each for each in command.arguments[:1] if each.startswith("+")]  # rustup's.
        with Run(
            [command.program, *toolchain, "--version"],
            self.command.directory,
            self.scratch,
            environment=command.environment,
            patience=min(self._patience, _VERSION_SECONDS),
        ) as run:
            try:
                if any(size > 1 << 16 for size in run.progress()):
                    return ""
            except CompilerFailedError as error:
                raise BuildError(f"asked for its version, {error}") from None
            return run.log.read_text(errors="replace")


def _identity(command: Unwrapped, about: str) -> tuple[Kind, str]:
    patterns = {
        Kind.RUSTC: r"^rustc (\d+)\S*",
        Kind.CLANG: r"^.*(?:clang version|DPC\+\+/C\+\+ Compiler) (\d+)\S*",
        Kind.OPT: r"^.*LLVM version (\d+)\S*",
    }
    name = Path(command.program).name
    if name.startswith("clang-cl") or "--driver-mode=cl" in command.arguments:
        raise BuildError(f"the flags of '{name}' are MSVC's, which are not read; use 'clang'")
    for kind, pattern in patterns.items():
        if found := re.search(pattern, about, re.MULTILINE):
            if kind is Kind.OPT and name.startswith(("llc", "lli", "llvm-")):
                raise BuildError(f"'{name}' runs no vectorizer; give the clang or opt command")
            if kind is not Kind.RUSTC and int(found[1]) < _OLDEST_LLVM:
                raise BuildError(
                    f"'{name}' is {found[0].strip()}; {_OLDEST_LLVM} or newer is needed"
                )
            return kind, found[0].strip()
    first_line = about.strip().partition("\n")[0][:100]
    raise BuildError(
        f"'{command.program}' is not LLVM's clang, opt or rustc"
        + (f" (it is '{first_line}')" if first_line else "")
        + "; configure the build with CC=clang CXX=clang++"
    )


def _kept(kind: Kind, arguments: Sequence[str]) -> list[str]:
    dropped, kept = _DROPPED[kind], []
    options = _options(kind, arguments)
    for *forwarder, word in options:
        if forwarder == ["-mllvm"] or word.startswith("-mllvm="):
            if not re.fullmatch(_PRINTING, word.removeprefix("-mllvm=")):
                kept += [*forwarder, word]
        elif forwarder in (["-Xlinker"], ["-Xassembler"]):
            continue
        elif dropped.with_next.fullmatch(word) or (forwarder and word in ("-MD", "-MMD")):
            next(options, None)
        elif not dropped.alone.fullmatch(word):
            kept += [*forwarder, re.sub("^-ffile-prefix-map=", "-fmacro-prefix-map=", word)]
    return kept


def _options(kind: Kind, arguments: Sequence[str]) -> Iterator[list[str]]:
    """Each word, with the flag that passes it on. rustc's `-C x` becomes `-Cx`."""
    words = iter(arguments)
    for word in words:
        if kind is Kind.CLANG and word in _CLANG_FORWARDS:
            yield [word, next(words, "")]
        elif kind is Kind.RUSTC and word in ("-C", "--codegen"):
            yield [f"-C{next(words, '')}"]
        else:
            yield [word]
