"""Settings: the nearest `lanelens.toml`, overridden by the editor or by flags."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from pathlib import Path
from typing import Any

from lanelens.core.findings import Severity
from lanelens.ir.names import nearest
from lanelens.ir.source import decode

FILE_NAME = "lanelens.toml"
FORMAT_VERSION = 1
LEVELS = ("off", "on", *map(str, Severity))

_ASSEMBLER_ON_PATH = re.compile(r"llvm-as[-\w.]*")


class SettingsError(ValueError):
    """Names the key, and for a file the line."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True, slots=True)
class TargetSettings:
    """For modules that have no triple of their own and no `RUN:` line that gives one."""

    triple: str = ""
    cpu: str = ""
    features: str = ""


@dataclass(frozen=True, slots=True)
class LlvmSettings:
    verify: bool = True
    assembler: str = ""
    """An `llvm-as` to judge with, in place of the bundled LLVM."""
    timeout: float = field(default=5.0, metadata={"least": 0.1})
    """Seconds for a small module. A large one gets more."""
    memory: int = field(default=2048, metadata={"least": 512})
    """Megabytes for a small module. A large one gets more."""


class Grant(Enum):
    """What a user allows a comparison to assume. The value is its flag, and its word in a file."""

    DEFINED_INPUTS = "defined-inputs"
    VALUES_ONLY = "values-only"
    REASSOCIATE = "reassociate"


def with_implied(grants: Iterable[Grant]) -> frozenset[Grant]:
    given = frozenset(grants)
    return given | {Grant.DEFINED_INPUTS} if Grant.VALUES_ONLY in given else given


@dataclass(frozen=True, slots=True)
class CompareSettings:
    defined_inputs: bool = False
    values_only: bool = False
    reassociate: bool = False
    require_proof: bool = False
    at_source: bool = False
    quick: bool = False
    pairs: tuple[str, ...] = ()
    """Each is `SCALAR=VECTOR`. One `*` on each side stands for the same text."""

    def __post_init__(self) -> None:
        for pair in self.pairs:
            src, _, tgt = pair.partition("=")
            if not src.strip() or not tgt.strip() or "=" in tgt:
                raise SettingsError(f"the pair '{pair}' must have the form SCALAR=VECTOR", "pairs")
            if (src.count("*"), tgt.count("*")) not in ((0, 0), (1, 1)):
                message = f"the pair '{pair}' must have one * on each side, or none"
                raise SettingsError(message, "pairs")

    @property
    def grants(self) -> frozenset[Grant]:
        return with_implied(grant for grant in Grant if getattr(self, grant.name.lower()))


@dataclass(frozen=True, slots=True)
class PhiSettings:
    threshold: int = field(default=32, metadata={"least": 0})
    """As `-amdgpu-codegenprepare-break-large-phis-threshold`."""
    force: bool = False
    """As `-amdgpu-codegenprepare-force-break-large-phis`."""


@dataclass(frozen=True, slots=True)
class Settings:
    target: TargetSettings = TargetSettings()
    llvm: LlvmSettings = LlvmSettings()
    phi: PhiSettings = PhiSettings()
    rules: Mapping[str, str] = field(default_factory=dict)
    """A level from `LEVELS`, by rule id or by family."""
    compare: CompareSettings = CompareSettings()

    def overridden(self, values: Mapping[str, Any]) -> "Settings":
        """`values` has the shape of `lanelens.toml`. A None leaves its setting alone."""
        tables = [each.name for each in fields(self)]
        changes: dict[str, Any] = {}
        for name, table in values.items():
            if name not in tables:
                raise _unknown(name, name, tables)
            if not isinstance(table, Mapping):
                raise SettingsError(f"'{name}' must be a table, written [{name}]", name)
            given = {key: value for key, value in table.items() if value is not None}
            if name == "rules":
                # A level for a family also overrides those that its rules had before.
                kept = {k: v for k, v in self.rules.items() if k.partition("/")[0] not in given}
                changes[name] = {**kept, **_levels(given)}
            else:
                changes[name] = _table(name, getattr(self, name), given)
        return replace(self, **changes)

    def level(self, rule_id: str) -> str | None:
        return self.rules.get(rule_id) or self.rules.get(rule_id.partition("/")[0])


def _unknown(path: str, key: str, known: list[str]) -> SettingsError:
    near = nearest(key, known)
    hint = f"did you mean '{near}'?" if near else f"the choices are {', '.join(known)}"
    return SettingsError(f"unknown setting '{path}'; {hint}", key)


def _levels(table: Mapping[str, Any]) -> Mapping[str, str]:
    for key, level in table.items():
        if level not in LEVELS:
            raise SettingsError(f"'rules.{key}' must be one of {', '.join(LEVELS)}", key)
    return table


def _table(name: str, current: Any, table: Mapping[str, Any]) -> Any:
    known = {each.name: each for each in fields(current)}
    kinds: dict[object, tuple[tuple[type, ...], str]] = {
        bool: ((bool,), "true or false"),
        int: ((int,), "a whole number"),
        float: ((int, float), "a number"),
        str: ((str,), "a string"),
        tuple[str, ...]: ((list, tuple), "a list of strings"),
    }
    for key, value in table.items():
        if key not in known:
            raise _unknown(f"{name}.{key}", key, list(known))
        accepted, wording = kinds[known[key].type]
        items = value if isinstance(value, list | tuple) else ()
        if type(value) not in accepted or not all(isinstance(item, str) for item in items):
            raise SettingsError(f"'{name}.{key}' must be {wording}, not {value!r}", key)
        least = known[key].metadata.get("least")
        if least is not None and not least <= value < 1 << 31:
            raise SettingsError(f"'{name}.{key}' must be from {least} to 2^31, not {value}", key)
    frozen = {key: tuple(value) for key, value in table.items() if isinstance(value, list)}
    return replace(current, **{**table, **frozen})


def find_settings_file(path: Path) -> Path | None:
    """The nearest one in or above the folder that holds `path`."""
    candidates = (folder / FILE_NAME for folder in path.resolve().parents)
    return next((each for each in candidates if each.is_file()), None)


def read_settings(file: Path, known_rules: list[str]) -> Settings:
    try:
        text = decode(file.read_bytes())
        values = tomllib.loads(text)
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{file}: {error}") from None
    try:
        if (version := values.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
            message = f"'version' is {version!r}, but this LaneLens reads {FORMAT_VERSION}; upgrade"
            raise SettingsError(message, "version")
        settings = Settings().overridden(values)
        check_rule_names(settings, known_rules)
        _check_assembler(settings.llvm.assembler)
    except SettingsError as error:
        key = re.compile(rf"""^[^#=\n]*?(?<![-\w/]){re.escape(error.key)}["']?\s*[=\].]""", re.M)
        found = key.search(text) or re.search(re.escape(error.key), text)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise SettingsError(f"{file}:{line}: {error}", error.key) from None
    return settings


def check_rule_names(settings: Settings, known_rules: list[str]) -> None:
    families = sorted({each.partition("/")[0] for each in known_rules})
    for key in settings.rules:
        if key not in known_rules and key not in families:
            near = nearest(key, [*known_rules, *families])
            hint = f"did you mean '{near}'?" if near else "'lanelens explain' lists the rules"
            raise SettingsError(f"unknown rule '{key}'; {hint}", key)


def _check_assembler(assembler: str) -> None:
    """The file comes with a checkout, and opening a checkout must not run its programs."""
    if assembler and not _ASSEMBLER_ON_PATH.fullmatch(assembler):
        raise SettingsError(
            "'llvm.assembler' can here only name an llvm-as on PATH, such as 'llvm-as-22'; "
            "give a path through --llvm-as or the editor's settings",
            "assembler",
        )
