"""What an editor's user types, as commands: flags for a C file, or passes for a module."""

import os
import re
import shlex
import shutil
from pathlib import Path
from threading import Event

from lanelens.ir.names import encode
from lanelens.ir.source import decode
from lanelens.ir.target import Target
from lanelens.pairs import outputs
from lanelens.validate.commands import BuildError, Command, compiling, find_database, read_database
from lanelens.validate.compilers import Compiler, Kind
from lanelens.validate.judging import DEFAULT_PATIENCE
from lanelens.validate.printed import NAME
from lanelens.worker.client import CancelledError


def command_for(source: Path, flags: str | None, scratch: Path) -> Command | None:
    """Without `flags`, that of the file's compilation database, if there is one."""
    if flags is None:
        database = find_database(source)
        return next(iter(compiling(read_database(database), source)), None) if database else None
    words = _words(flags)
    if not words or words[0].startswith(("-", "@")):
        words.insert(0, newest("clang", scratch))
    return Command((*words, str(source)), source.parent, str(source))


def run_passes(
    text: str, passes: str, target: Target, folder: Path, scratch: Path, cancelled: Event
) -> str:
    """`passes` is a pipeline or flags of opt, which its path may precede.

    The result names them, since they decide what it can be compared for.
    """
    words = _words(passes)
    if not words:
        raise BuildError("name the passes to run, such as slp-vectorizer")
    is_named = re.fullmatch(r"opt(?:-[\d.]+)?(?:\.exe)?", Path(words[0]).name)
    program = words.pop(0) if is_named else newest("opt", scratch)
    if words and not words[0].startswith("-"):
        words[0] = f"-passes={words[0]}"
    for flag, value in {
        "triple": target.triple,
        "cpu": target.cpu,
        "attr": target.features,
    }.items():
        if value and not any(word.lstrip("-").startswith(f"m{flag}") for word in words):
            words.append(f"-m{flag}={value}")
    command = Command((program, *words), folder, "-", encode(text.removeprefix("\ufeff")))
    compiler, output = Compiler(command, scratch, DEFAULT_PATIENCE), scratch / "output.ll"
    with compiler.run([*compiler.arguments, "-S", "-o", str(output)]) as run:
        for _ in run.progress():
            if cancelled.is_set():
                raise CancelledError
    if compiler.kind is not Kind.OPT or not output.is_file():
        raise BuildError(f"'{program}' wrote no module")
    made_by = " ".join(" ".join(["opt", *words]).split())
    return f"; lanelens: {outputs.VERB} {made_by}\n{decode(output.read_bytes())}"


def _words(text: str) -> list[str]:
    try:
        return [os.path.expanduser(word) for word in shlex.split(text)]
    except ValueError as error:
        raise BuildError(f"cannot read '{text}': {str(error).lower()}") from None


def newest(name: str, scratch: Path) -> str:
    """`name` on PATH, unless one such as `name-22` is newer: distributions keep an old default."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    versions = {
        int(number): str(file)
        for folder in reversed(folders)
        for file in Path(folder).glob(f"{name}-[0-9]*")
        if (number := file.name.removeprefix(f"{name}-")).isdecimal()
    }
    if plain := shutil.which(name, path=os.pathsep.join(folders)):
        try:
            about = Compiler(Command((plain,), scratch, "-"), scratch, DEFAULT_PATIENCE).version
            versions[int(re.findall(r" (\d+)\S*$", about)[0])] = plain
        except BuildError:
            versions[0] = plain
    if not versions:
        raise BuildError(f"there is no '{name}' on PATH; install LLVM's, or type its path first")
    return versions[max(versions)]


def split_pair(pair: str, function: str) -> tuple[str, str]:
    """A kept pair as the modules before and after, in which the function has its own name."""
    src, tgt = re.finditer(rf"^define [^@]*(@{NAME})\(.*?^}}\n\n?", pair, re.DOTALL | re.MULTILINE)
    start = pair.index("\n") + 1  # The first comment explains the two names.

    def module(kept: re.Match[str]) -> str:
        body = kept[0].replace(f"{kept[1]}(", f"{function}(", 1)
        body = body.replace(f"blockaddress({kept[1]},", f"blockaddress({function},")
        rest = re.sub(rf"(?m)^declare [^@]*{re.escape(function)}\(.*\n", "", pair[tgt.end() :])
        return pair[start : src.start()] + body + rest

    return module(src), module(tgt)
