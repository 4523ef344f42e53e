import re
import runpy
from pathlib import Path

import pytest

from hostwise_config.importers import classes, oracle, stormcrawler, stormcrawler_index
from hostwise_config.plugin_loading import load_plugins
from hostwise_config.settings import Settings
from hostwise_config.settings.keys import dotted_fields
from hostwise_config.settings.layers import is_setting
from hostwise_core.plugins.base import Plugin

ROOT = Path(__file__).parents[3]
GENERATOR = runpy.run_path(str(ROOT / "scripts/generate_settings_doc.py"))
MIGRATING = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_generated_pages_are_current(name):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert page == GENERATOR["PAGES"][name](), "run scripts/generate_settings_doc.py"


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_their_examples_load(load, name):
    found = load({"a.yaml": re.search(r"```yaml\n(.*?)```", GENERATOR["PAGES"][name](), re.DOTALL)[1]})
    assert found != Settings()
    for key, entries in found.plugins:
        assert len(load_plugins(entries, Plugin, key)) == len(entries)


def test_every_setting_is_described():
    assert [key for key, field in dotted_fields(Settings) if not field.description] == []


def test_migrating_lists_what_is_translated():
    tables = (stormcrawler.RENAMED, stormcrawler.LIMITS, stormcrawler.CHAIN_FILES, oracle.RENAMED)
    tables += (stormcrawler_index.RENAMED, classes.URL_FILTERS, classes.PARSE_FILTERS, classes.PAGE_ACTIONS)
    assert [name for table in tables for name in table if f"`{name}`" not in MIGRATING] == []


def test_migrating_names_real_settings():
    ours = " ".join(re.findall(r"^\| `[^|]+\| (`[^|]+)\|", MIGRATING, re.MULTILINE))
    assert [
        key for key in re.findall(r"`(\w+\.[\w.]+)`", ours) if not is_setting(key.replace("scope", "defaults"))
    ] == []
