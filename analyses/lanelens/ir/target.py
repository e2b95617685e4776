"""The target that a file is meant for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_FLAG = re.compile(r"(?<!\S)--?(mtriple|march|mcpu|mattr)(?:=|[ \t]+)[\"']?([-+\w.,]+)")
_LAYOUT_FLAG = re.compile(r"(?<!\S)--?data-layout(?:=|[ \t]+)[\"']?([-\w:()]*)")


@dataclass(frozen=True, slots=True)
class Target:
    """Each part is empty where nothing says."""

    triple: str = ""
    cpu: str = ""
    features: str = ""

    @property
    def arch(self) -> str:
        return self.triple.partition("-")[0]

    def filled_from(self, other: "Target") -> "Target":
        """A processor chosen for another architecture does not carry over."""
        if self.triple and other.triple and self.arch != other.arch:
            return self
        return Target(
            self.triple or other.triple, self.cpu or other.cpu, self.features or other.features
        )


def run_commands(lines: Iterable[str]) -> list[str]:
    """Joins the `RUN:` lines that a backslash continues."""
    return [each.strip() for each in re.sub(r"\\\s*\n", " ", "\n".join(lines)).splitlines()]


def target_of_commands(commands: Iterable[str]) -> Target:
    """Reads the flags of the first command that has any. Nothing is ever run."""
    for command in commands:
        if found := _FLAG.findall(command):
            flags = dict(found)
            march = flags.get("march", "").replace("x86-64", "x86_64")
            features = ",".join(value for flag, value in found if flag == "mattr")
            return Target(flags.get("mtriple", march), flags.get("mcpu", ""), features)
    return Target()


def layout_of_command(command: str) -> str | None:
    """The value of `-data-layout`, which outranks the module's own."""
    found = _LAYOUT_FLAG.search(command)
    return found[1] if found else None
