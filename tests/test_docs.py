"""The examples and the manual say what the product does."""

import re
import runpy
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

import lanelens
from lanelens import Settings, Severity, Snapshot
from support.cases import FAULTY_EXAMPLES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_each_analysis_has_an_example_with_a_fixed_twin():
    families = []
    for faulty in FAULTY_EXAMPLES:
        [found] = Snapshot.read(faulty).findings()
        families.append(found.rule.partition("/")[0])
        fixed = Snapshot.read(faulty.with_stem(f"{faulty.stem}-fixed")).findings()
        assert all(each.severity is Severity.HINT and each.rule != found.rule for each in fixed)
    assert sorted(set(families)) == ["amx", "convergence", "lanes", "phi"]


def test_the_rule_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/generate_rule_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"]()


def test_the_settings_page_shows_the_defaults():
    shown = tomllib.loads(
        re.search(r"```toml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL)[1]
    )
    assert shown.pop("version") == 1
    assert {table: set(keys) for table, keys in shown.items()} == {
        table: set(keys) for table, keys in asdict(Settings()).items()
    }
    assert Settings().overridden(shown) == Settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [each for each in targets if not (page.parent / each).exists()] == []


def test_the_public_api_is_whole():
    assert [getattr(lanelens, name).__name__ for name in lanelens.__all__] == lanelens.__all__
