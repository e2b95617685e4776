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


class Configuration:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self.is_trusted = True
        self._from_editor: Mapping[str, Any] = {}
        self._complain = complain
        self._complaints: dict[Path, str] = {}

    def set_from_editor(self, values: object) -> None:
        """Bad values are reported, and the last good ones stay."""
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
        file = path and find_settings_file(path)
        settings = self._read(file) if file else Settings()
        if not self.is_trusted:
            settings = replace(settings, llvm=replace(settings.llvm, assembler=""))
        return settings.overridden(self._from_editor)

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
