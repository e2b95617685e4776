"""What the extension repeats from the server must stay in step with it."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from lanelens import Settings
from lanelens.core.settings import LEVELS
from lanelens.ir.keywords import OPCODES, TYPE_WORDS
from lanelens_server.version import version

EXTENSION = Path(__file__).parent.parent.parent / "vscode-extension"


def read(name):
    return json.loads((EXTENSION / name).read_text(encoding="utf-8"))


MANIFEST = read("package.json")
SETTINGS = {
    name.removeprefix("lanelens."): setting
    for section in MANIFEST["contributes"]["configuration"]
    for name, setting in section["properties"].items()
}


def test_every_setting_is_offered_with_the_servers_default():
    tables = json.loads(json.dumps(asdict(Settings())))
    expected = {"rules": tables.pop("rules")} | {
        f"{table}.{key}": value for table, values in tables.items() for key, value in values.items()
    }
    offered = {
        name: setting["default"]
        for name, setting in SETTINGS.items()
        if not name.startswith(("server.", "trace."))
    }
    assert offered == expected
    assert SETTINGS["rules"]["additionalProperties"]["enum"] == list(LEVELS)


def test_the_versions_agree():
    assert MANIFEST["version"] == version()


def test_the_walkthrough_opens_examples_that_exist():
    names = re.findall(r"openExample\?%22([-\w]+)%22", json.dumps(MANIFEST))
    examples = {path.stem for path in (EXTENSION.parent / "examples").glob("*.ll")}
    assert names
    assert set(names) <= examples


def test_the_grammar_knows_every_opcode_and_type():
    rules = read("syntaxes/llvm.tmLanguage.json")["repository"]

    def unknown(words, rule, scope):
        patterns = [each for each in rules[rule]["patterns"] if each["name"].startswith(scope)]
        return {w for w in words if not any(re.match(each["match"], f"{w}(") for each in patterns)}

    assert not unknown(OPCODES, "keyword", "keyword.")
    assert not unknown(TYPE_WORDS, "type", "support.type")


def test_the_lock_file_names_no_registry():
    assert not [
        each for each in read("package-lock.json")["packages"].values() if "resolved" in each
    ]
