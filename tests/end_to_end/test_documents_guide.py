"""The programs in the guide run as they are printed, and the manual names every field."""

import dataclasses
import re
import subprocess
import sys

import pytest

import hostwise
from devtools.programs import ROOT
from devtools.web import Reply, Web

PAGE = b"""<html lang=en><title>Tides</title><meta name=author content="Harbour Office"><nav>Menu</nav>
<h1>Tides</h1><p>Twice a day.<h2>Springs</h2><pre># not a heading</pre><h2>Neaps</h2><p>Lower."""


@pytest.mark.slow
def test_the_guides_programs(tmp_path):
    guide = (ROOT / "docs/guides/tables-and-chunks.md").read_text()
    with Web({"/": Reply(PAGE)}) as web:
        url = f"{web.origins[0]}/"
        crawl, table, frame, chunks = (
            subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True, timeout=60)
            for code in re.findall(r"```python\n(.*?)```", guide.replace("https://example.org/", url), re.S)
        )
    assert crawl == f"{url} Tides\n"
    assert table.startswith(f"[('{url}', 'Tides', 'Harbour Office', None, 'en', ")
    assert frame.split("\n")[:2] == ["url,title,author", f"{url},Tides,Harbour Office"]
    assert [line.partition(" ")[2] for line in chunks.splitlines()] == [
        "Tides 'Twice a day.'",
        "Tides > Springs '```\\n# not a heading\\n```'",
        "Tides > Neaps 'Lower.'",
    ]


def test_every_field_is_documented():
    def named_in(page):
        cells = re.findall(r"^\|([^|]*)\|", (ROOT / "docs" / page).read_text(), re.M)
        return set(re.findall(r"`([\w.]+)`", " ".join(cells)))

    assert set(hostwise.Document.model_fields) <= named_in("documents.md")
    for name, kind in ("page", hostwise.Page), ("result", hostwise.FetchResult):
        assert {f"{name}.{field.name}" for field in dataclasses.fields(kind)} <= named_in("extending.md")
