"""Every route, on a real crawl. The client checks each exchange against the OpenAPI description."""

import gzip
import json
import re
import subprocess
import threading

import pytest
from jsonschema import Draft202012Validator

from devtools.crawlers import Cluster, Embedded, until
from devtools.ports import reserve_port
from devtools.programs import ROOT
from devtools.web import Web, page
from hostwise_control.api import endpoints
from support.api import Api, description

TOKEN = "a token"


@pytest.fixture(scope="module")
def web():
    with Web({"/": page("/a", "/missing"), "/a": page(), "/more/": page()}) as running:
        yield running


@pytest.fixture(scope="module")
def api(broker, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("api"), broker.address, {"api.token": TOKEN}) as cluster:
        client = Api(cluster.settings["api.port"], TOKEN)
        until(lambda: client.send("GET", "/api/jobs").status == 200, "control leads")
        yield client


def test_the_description_is_served_and_its_schemas_are_sound(serve):
    assert serve().ok("GET", "/api/openapi.json") == description()
    for schema in description()["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_the_manual_lists_every_route():
    listed = re.findall(r"^\| `([A-Z]+) (/[^`?]+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(
        [(each.method, each.path) for each in endpoints.ALL] + [("GET", "/api/openapi.json")]
    )


def test_a_job_from_submission_to_deletion(api, web):
    origin, job = web.origins[0], "/api/jobs/a%2Fb%20%C3%A9"
    assert api.ok("POST", "/api/jobs", {"job": {"id": "a/b é"}, "open": True})["state"] == "OPEN"
    assert api.ok("POST", f"{job}/pause")["paused"]
    api.ok("PUT", job, {"user_agent": "tester/1"})
    api.ok("POST", f"{job}/scope", {"seeds": [f"{origin}/", {"url": f"{origin}/more/", "metadata": {"k": "v"}}]})
    api.ok("PUT", f"{job}/delay", {"delay": 0.01})
    api.ok("POST", f"{job}/exclusions", {"substring": "/a"})
    assert api.ok("GET", f"{job}/exclusions/preview?substring=/a") == {"waiting": 0, "examples": []}
    api.ok("DELETE", f"{job}/exclusions?substring=/a")
    assert api.ok("POST", "/api/preview", {"format": "urls", "text": origin})["prefixes"] == [f"{origin}/"]
    api.ok("POST", f"{job}/seeds", {"seeds": [f"{origin}/", {"url": f"{origin}/more/", "metadata": {"k": "v"}}]})
    assert not api.ok("POST", f"{job}/resume")["paused"]
    api.ok("POST", f"{job}/seal")
    until(lambda: api.ok("GET", f"{job}/progress")["state"] == "FINISHED", "the job finishes")

    detail = api.ok("GET", job)
    assert (detail["counts"]["statuses"], detail["settings"]["user_agent"]) == ({"FETCHED": 3, "ERROR": 1}, "tester/1")
    rows = {row["url"]: row for row in api.ok("GET", "/api/urls?job=a%2Fb+%C3%A9")}
    assert (len(rows), rows[f"{origin}/more/"]["metadata"]) == (4, {"k": "v"})
    assert api.ok("GET", f"/api/explain?url={origin}/missing")[0]["state"] == "failed"
    assert until(lambda: api.ok("GET", "/api/overview")["errors"], "a heartbeat")[0]["url"] == f"{origin}/missing"
    assert api.send("POST", f"{job}/resume").status == 409

    assert len(api.ok("GET", "/api/log?job=a%2Fb+%C3%A9")) == api.ok("GET", f"{job}/report")["requests"] == 5
    assert api.ok("GET", f"{job}/history")[-1]["replies"] == 4
    assert len(api.ok("GET", f"{job}/documents")) == 3
    assert [each["url"] for each in api.ok("GET", f"{job}/documents?url={origin}/a")] == [f"{origin}/a"]
    files = {each["name"].partition("/")[0]: each["name"] for each in api.ok("GET", f"{job}/files")}
    assert gzip.decompress(api.ok("GET", f"{job}/files/{files['warc']}")).startswith(b"WARC/1.1")
    assert api.ok("GET", f"{job}/downloads/crawl.wacz").startswith(b"PK")
    assert api.send("GET", f"{job}/screenshot?url={origin}/").status == 404

    assert api.ok("GET", "/api/dead-letters") == []
    assert api.ok("POST", "/api/dead-letters/replay") == {"replayed": 0, "left": 0}
    lines = api.ok("GET", f"{job}/export")
    api.ok("DELETE", job)
    until(lambda: api.send("GET", job).status == 404, "the job is deleted")
    api.ok("POST", f"{job}/import", {"token": lines[0]["token"], "lines": lines})
    until(lambda: api.ok("GET", job)["state"] == "FINISHED", "the imported job finishes")
    assert api.ok("GET", job)["counts"] == detail["counts"]
    api.ok("POST", f"{job}/patch", {"missing": {f"{origin}/a": [f"{origin}/late.css"]}})
    until(lambda: api.ok("GET", job)["state"] == "FINISHED", "the patched job finishes")
    assert "/late.css" in web.targets()
    assert api.succeeded == {each.operation for each in endpoints.ALL} - {"screenshot"}  # that needs a browser


@pytest.mark.slow
def test_an_embedded_crawl_takes_seeds_for_its_own_job(tmp_path):
    api, asked = Api(reserve_port()), threading.Event()
    site = {"/": lambda _: asked.wait(60) and page(), "/more/": page()}
    with Web(site) as web, Embedded(tmp_path, {"api.port": api.port}) as it:
        running = it.start("--dashboard", job={"id": "one", "seeds": [{"url": web.origins[0]}]})
        until(lambda: "/" in web.targets(), "the crawl runs")
        more = {"seeds": [f"{web.origins[0]}/more/"]}
        statuses = [api.send("POST", f"/api/jobs{path}", more).status for path in ("/default/seeds", "/one/seeds")]
        asked.set()
        running.finish()
    assert statuses == [404, 200]
    assert [row["job"] for row in it.urls().values()] == ["one", "one"]


def test_the_manuals_examples_work(api, web):
    """All but the first line, which says where control is."""
    (script,) = filter(None, re.findall(r"```sh\n.*?\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL))
    script = script.replace("https://example.org", web.origins[0]).replace("api() { curl", "api() { curl --noproxy '*'")
    done = subprocess.run(
        ["bash", "-ec", f"API={api.url}/api TOKEN='{TOKEN}'\n{script}"], capture_output=True, text=True, check=True
    )
    assert json.JSONDecoder().raw_decode(done.stdout)[0]["id"] == "docs"
    assert api.ok("GET", "/api/jobs/docs")["reason"] == "stopped"
