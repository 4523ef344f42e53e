"""The manual's links lead somewhere, and the settings that it names exist."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from hostwise_config.settings import Settings
from hostwise_config.settings.layers import is_setting
from hostwise_schemas.job_file import Defaults

ROOT = Path(__file__).parents[1]
PAGES = sorted(page for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md") for page in ROOT.glob(pattern))
# A file's name, and the metadata keys that shape a request.
NOT_SETTINGS = {"metrics.jsonl", "http.accept.language", "http.content.limit", "http.method.head", "http.post.json"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return True
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or target.suffix != ".md" or parts.fragment in anchors(target))


def exists(key):
    section, name, *_ = key.split(".")
    return name in Defaults.model_fields if section == "defaults" else is_setting(key)


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_settings_exist(page):
    text = prose(page)
    if page.name in ("migrating.md", "metrics.md"):  # a table's first column has another crawler's keys
        text = re.sub(r"^\|[^|]*", "", text, flags=re.MULTILINE)
    if page.name == "CHANGELOG.md":  # an upgrade step may name settings that are gone
        text = re.sub(r"\*\*Upgrade:\*\* remove (`[^`]+`(,|\s+and)?\s*)+", "", text)
    keys = re.findall(r"`(?:--set '?)?(?:settings\.)?(\w+(?:\.\w+)+)", text)
    ours = {key for key in keys if key.partition(".")[0] in Settings.model_fields} - NOT_SETTINGS
    assert sorted(key for key in ours if key.islower() and not exists(key)) == []  # the chart's values are camelCase


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]+\.md)", prose(ROOT / "README.md"))}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_tests_that_the_guarantees_cite_exist():
    cited = re.findall(r"`([\w/]+\.py)`(?:, `(\w+))?", prose(ROOT / "docs/guarantees.md"))
    assert cited
    for file, name in cited:
        assert f"def test_{name}" in (ROOT / "tests" / file).read_text(encoding="utf-8")
