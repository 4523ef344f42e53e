"""The examples and the manual's code, run as their readers would."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import hostwise
from devtools.crawlers import HOSTWISE, Embedded, until
from devtools.web import Reply, Web, page
from support.rendering import patient_browser

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
MANUAL = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
QUICK = os.environ | {"HOSTWISE_POLITENESS__DELAY": "0"}


def settings_of(*names):
    files = [yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text()) for name in names]
    found = {}
    for file in files:
        found |= {f"{section}.{key}": value for section, keys in file.items() for key, value in keys.items()}
    return found


@pytest.fixture
def folder(tmp_path):
    """The crawler's current folder, with the examples in it."""
    for file in EXAMPLES.glob("*.py"):
        shutil.copy(file, tmp_path)
    return tmp_path


def run(command, folder, limit=120):
    done = subprocess.run(command, cwd=folder, env=QUICK, capture_output=True, text=True, timeout=limit)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_filters_stage_source_and_sink_together(crawler, folder):
    site = {
        "/": page("/tags/a", "/story?print=1", "/gone", "/thin", extra="<h1>Top <b>news</b></h1><p data-href=/hidden>"),
        "/story": page(extra="A story"),
        "/hidden": page(extra="A secret"),
        "/gone": page("/never", extra="Page not found"),
        "/thin": Reply("<p>Hm"),
    }
    with Web(site) as web:
        origin = web.origins[0]
        (folder / "inbox.txt").write_text(f"{origin}/\n{origin}/done-before\n")
        (folder / "done.txt").write_text(f"{origin}/done-before\n")
        it = crawler(settings_of("url_filter", "parse_filter", "stage", "seed_source", "metrics_sink"))
        if isinstance(it, Embedded):
            it.crawl()
        else:
            until(lambda: len(web.log) > len(site) and it.show("default")["state"] == "IDLE", "the seeds are crawled")
        rows = it.urls()
        if not isinstance(it, Embedded):
            until(lambda: len(it.documents()) == 3, "the files are closed")
            it.stop("all")
    assert sorted(web.targets()) == sorted(["/robots.txt", *site])
    assert (rows[f"{origin}/gone"]["status"], rows[f"{origin}/gone"]["reason"]) == ("ERROR", "soft_404")
    documents = it.documents()
    assert documents.keys() == {f"{origin}/", f"{origin}/story", f"{origin}/hidden"}
    assert documents[f"{origin}/"]["metadata"] == {"list": "inbox.txt", "headings": ["Top news"], "words": 7}
    assert (folder / "done.txt").read_text().split() == [f"{origin}/done-before", f"{origin}/"]
    assert "hostwise_parser_documents_total,{},3.0" in (folder / "metrics.csv").read_text()


def test_the_protocol(crawler, folder):
    for name in ("site/a b.html", "site/deep/notes.txt", "site/crawls/secret.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"This is {name}")
    settings = settings_of("protocol")
    settings["plugins.protocols"][0]["params"]["root"] = "site"
    it = crawler(settings)
    it.crawl("folder://local/")
    assert it.documents()["folder://local/deep/notes.txt"]["text"] == "This is site/deep/notes.txt"
    assert {record.url: record.payload for record in it.records()}["folder://local/a%20b.html"].endswith(b"a b.html")
    assert it.urls()["folder://local/crawls/"]["reason"] == "robots_denied"


@pytest.mark.programs
def test_the_page_action(crawler, folder):
    more = "this.before(`Item ${++this.value}. `); this.hidden = this.value == 2"
    it = crawler(settings_of("page_action") | patient_browser())
    with Web({"/": page(extra=f'<button class=more value=0 onclick="{more}">More</button>')}) as web:
        it.crawl(f"{web.origins[0]}/")
    (document,) = it.documents().values()
    assert "Item 1. Item 2." in document["text"] and document["metadata"] == {"clicks": 2}


def test_the_python_call(folder):
    with Web({"/": page("/a"), "/a": Reply("<title>Second</title>")}) as web:
        origin = web.origins[0]
        assert run([sys.executable, "titles.py", origin], folder) == f"{origin}/ Page\n{origin}/a Second\n"


def test_the_manual_from_top_to_bottom(folder):
    with Web({"/": page("/a", "/calendar"), "/a": page()}) as web:
        origin = web.origins[0]
        pages = ("guides/write-a-plug-in.md", "extending.md", "python.md")
        manual = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in pages)
        blocks = re.findall(r"```\w+\n(.*?)```", manual.replace("https://example.org", origin), re.DOTALL)
        code, settings, commands, routes, call, _ = blocks  # test_documents_guide.py runs `acrawl`
        for name, text in {"my_filters.py": code, "settings.yaml": settings, "routes.yaml": routes}.items():
            (folder / name).write_text(text)
        said = [run([*HOSTWISE, *shlex.split(line)[1:]], folder) for line in commands.splitlines()]
        assert web.targets() == ["/robots.txt", "/", "/a"]
        assert "plugins.url_filters[0] SkipWords" in said[-1]
        assert "protocol:Folder" in run([*HOSTWISE, "config", "--config", "routes.yaml"], folder)
        assert run([sys.executable, "-c", call], folder) == f"{origin}/ Page\n{origin}/a Page\n"


def test_getting_started(tmp_path):
    site = {"/": page("/missing"), "/docs/": page("/docs/a", "/docs/calendar/"), "/docs/a": page(), "/news/": page()}
    with Web(site) as web:
        origin = web.origins[0]
        manual = (ROOT / "docs/getting-started.md").read_text(encoding="utf-8").replace("https://example.org", origin)
        job, settings = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
        (tmp_path / "job.yaml").write_text(job)
        (tmp_path / "settings.yaml").write_text(settings)
        commands = re.findall(r"^hostwise (?!dashboard)(.*)", manual, re.MULTILINE)  # the console never returns
        said = "".join(run([*HOSTWISE, *shlex.split(line, comments=True)], tmp_path) for line in commands)
        assert "the server answered 404" in said
        assert set(web.targets()) == {"/robots.txt", "/missing", *site}
    assert len(list(tmp_path.glob("crawls/*/report.html"))) == 1


def test_the_manual_lists_the_public_names():
    rows = re.findall(r"^\| `hostwise`: .*?\|(.*)", MANUAL, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(hostwise.__all__)


def test_the_examples_are_well_typed():
    assert "Success" in run([sys.executable, "-m", "mypy", "--strict", *EXAMPLES.glob("*.py")], ROOT, limit=280)
