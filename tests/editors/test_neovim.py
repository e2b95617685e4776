import json
import os
import re
import sysconfig
from pathlib import Path

from support.programs import missing, run

HERE = Path(__file__).parent
SNIPPET = HERE.parent.parent / "editors" / "neovim.lua"

# Neovim counts columns in bytes, so the fault stands after a character of several.
TYPO = """\
define i32 @twice(i32 %value) {
  %"größe" = add i32 %value, %valeu
  ret i32 %"größe"
}
"""


def test_the_snippet_gives_diagnostics_and_graphs(tmp_path, monkeypatch):
    version = re.search(r"v(\d+)\.(\d+)", run("nvim", "--version").stdout)
    if (int(version[1]), int(version[2])) < (0, 11) and not os.environ.get("CI"):
        missing("Neovim 0.11 or newer")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for folder in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{folder}_HOME", str(tmp_path / folder))
    plugin = tmp_path / "CONFIG" / "nvim" / "plugin" / "lanelens.lua"
    plugin.parent.mkdir(parents=True)
    plugin.write_bytes(SNIPPET.read_bytes())
    file = tmp_path / "typo.ll"
    file.write_text(TYPO, encoding="utf-8")

    done = run("nvim", "--headless", "-n", file, "-S", HERE / "drive_neovim.lua")

    seen = json.loads(done.stdout)
    assert seen.pop("rule").startswith("syntax/")
    assert seen == {"filetype": "llvm", "underlined": ["%valeu"], "graph": "digraph lanelens {"}
