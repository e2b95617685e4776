"""Files that the editor is pointed at: rule pages, and graphs for editors that have no panel."""

import re
import shutil
import tempfile
from pathlib import Path

from lanelens.ir.names import encode
from lanelens.snapshot.registry import RULES


class Scratch:
    def __init__(self) -> None:
        self._folder: Path | None = None
        self._pages: dict[str, str | None] = {}

    def write(self, name: str, text: str) -> str:
        """Returns the file's URI."""
        if self._folder is None or not self._folder.is_dir():
            self._folder = Path(tempfile.mkdtemp(prefix="lanelens-"))
        path = self._folder / re.sub(r"[^-\w.]+", "-", name, flags=re.ASCII)[-150:]
        path.write_bytes(encode(text))
        return path.as_uri()

    def rule_page(self, rule_id: str) -> str | None:
        """A local page matches the installed version, and needs no network."""
        if rule_id not in self._pages:
            rule = RULES[rule_id]
            try:
                page = f"# {rule.id}\n\nDefault: {rule.default}.\n\n{rule.page}\n"
                self._pages[rule_id] = self.write(f"{rule_id}.md", page)
            except OSError:
                self._pages[rule_id] = None
        return self._pages[rule_id]

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
