"""Which settings hold for a file: its `lanelens.toml`, and over that the editor's."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from lanelens.core.settings import (
    Settings,
    SettingsError,
    check_rule_names,
    find_settings_file,
    read_settings,
)
from lanelens.snapshot.registry import RULES
from lanelens_server.lsp.stamps import stamp_of


class Configuration:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self.is_trusted = True
        self.is_from_editor = False
        """The editor has given settings, though perhaps empty ones."""
        self._from_editor: Mapping[str, Any] = {}
        self._complain = complain
        self._complaints: dict[Path, str] = {}
        self._files: dict[Path, tuple[object, Settings]] = {}
        """As last read, with the stamp that each had."""

    def set_from_editor(self, values: object) -> None:
        """Bad values are reported, and the last good ones stay."""
        self.is_from_editor |= isinstance(values, Mapping)
        tables = {each.name for each in fields(Settings)}
        given = values.items() if isinstance(values, Mapping) else ()
        ours = {name: table for name, table in given if name in tables and table not in (None, [])}
        try:
            check_rule_names(Settings().overridden(ours), list(RULES))
        except SettingsError as error:
            self._complain(f"The editor's LaneLens settings are not applied: {error}")
        else:
            self._from_editor = ours

    def settings_for(self, path: Path | None) -> Settings:
        try:
            file = path and find_settings_file(path)
        except (OSError, RuntimeError):  # A folder that cannot be entered, or links that loop.
            file = None
        settings = self._of_file(file) if file else Settings()
        if not self.is_trusted:
            settings = replace(settings, llvm=replace(settings.llvm, assembler=""))
        return settings.overridden(self._from_editor)

    def _of_file(self, file: Path) -> Settings:
        stamp = stamp_of(file)
        if file not in self._files or self._files[file][0] != stamp:
            self._files[file] = stamp, self._read(file)
        return self._files[file][1]

    def _read(self, file: Path) -> Settings:
        try:
            settings = read_settings(file, list(RULES))
        except SettingsError as error:
            if self._complaints.get(file) != str(error):
                self._complaints[file] = str(error)
                self._complain(f"{error}. The defaults are used until it is fixed.")
            return Settings()
        self._complaints.pop(file, None)
        return settings
