"""The commands of docs/guides/search-a-site.md, and a nightly refresh of a real manual."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from devtools.crawlers import Embedded
from devtools.programs import ROOT, require_manual
from devtools.web import Reply, Web, page

pytestmark = [pytest.mark.slow, pytest.mark.programs]


def test_the_guide_from_top_to_bottom(tmp_path, opensearch):
    site = {"/": page("/visit", "/old"), "/visit": page(extra="Our opening hours"), "/old": page(extra="Old news")}
    name, guide = f"site-{uuid.uuid4().hex}", (ROOT / "docs/guides/search-a-site.md").read_text()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(command):
        env = os.environ | {"PATH": path, "HOSTWISE_POLITENESS__DELAY": "0"}
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=90)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    with Web(site) as web:
        for theirs, ours in {"https://example.org": web.origins[0], "http://localhost:9200": opensearch.url}.items():
            guide = guide.replace(theirs, ours)
        settings, *commands = re.findall(r"```(?:yaml|sh)\n(.*?)```", guide.replace("my-site", name), re.DOTALL)
        crawl, search, refresh, deletions, confirm, reread = commands
        (tmp_path / "search.yaml").write_text(settings)
        assert "Finished" in run(crawl)
        assert [hit["_source"]["url"] for hit in json.loads(run(search))["hits"]["hits"]] == [f"{web.origins[0]}/visit"]
        del site["/old"]
        assert "0 new, 0 changed, 1 gone" in run(refresh)
        assert json.loads(run(deletions))["reason"] == "not_found"
        assert "0 gone" in run(confirm)
    run(reread)
    assert ["content" in source for source in opensearch.sources(f"{name}-2")] == [True, True]


def test_a_refresh_of_an_unchanged_manual_downloads_and_writes_nothing(tmp_path):
    manual, bodies = require_manual("postgresql"), []

    def site(request):
        file = manual / (request.target[1:] or "index.html")
        if not file.is_file():
            return None
        if request.headers["If-None-Match"] == '"1"':
            return Reply(status=304)
        bodies.append(request.target)
        return Reply(file.read_bytes(), type="text/html" if file.suffix == ".html" else None, headers={"ETag": '"1"'})

    with Web(site) as web, Embedded(tmp_path) as it:
        it.crawl(web.origins[0], limit=240)
        files, requests, bodies[:] = set((it.out / "documents").iterdir()), sorted(web.targets()), []
        web.log.clear()
        it.crawl(web.origins[0], "--refresh", limit=240)
    assert len(requests) > 1000 and sorted(web.targets()) == requests
    assert bodies == [] and set((it.out / "documents").iterdir()) == files
