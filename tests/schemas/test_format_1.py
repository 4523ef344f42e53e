"""What format 1 stored must open in every later version. Never change the files in format_1/."""

import json
import shutil
from pathlib import Path

import pytest

from devtools.crawlers import Embedded
from devtools.web import Web, page
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import wire

FIXTURES = Path(__file__).parent / "format_1"
SITE = "http://site.example"
MESSAGES = sorted((FIXTURES / "messages").iterdir())


def holds(new, old):
    """Whether everything in the old value is still in the new one."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_every_topic_of_its_time_has_a_sample():
    assert {file.name.partition(".")[0] for file in MESSAGES} == set(Topic) - {Topic.CHANGES, Topic.CURRENT}


@pytest.mark.parametrize("file", MESSAGES, ids=lambda file: file.name)
def test_a_message_is_read_whole(file):
    old = file.read_bytes()
    new = wire.encode(wire.decode(Topic(file.name.partition(".")[0]), old))
    (old_json, _, old_body), (new_json, _, new_body) = old.partition(b"\n"), new.partition(b"\n")
    assert holds(json.loads(new_json), json.loads(old_json))
    assert new_body == old_body


@pytest.mark.slow
def test_a_crawl_that_was_killed_is_listed_and_resumed(tmp_path):
    shutil.copytree(FIXTURES / "crawl", tmp_path / "out")
    # The test server is the proxy, since the stored URLs cannot follow it to a new port.
    with Web({f"{SITE}/slow": page("/a", "/new"), f"{SITE}/waiting": page(), f"{SITE}/new": page()}) as web:
        settings = {"proxy.url": web.origins[0], "dns.hosts": {"site.example": web.addresses[0], "*": None}}
        with Embedded(tmp_path, settings) as crawler:
            assert {url.removeprefix(SITE): row["reason"] for url, row in crawler.urls().items()} == {
                "/": "ok",
                "/a": "ok",
                "/gone": "http_client_error",
                "/moved": "redirect",
                "/slow": "queued",
                "/waiting": "queued",
            }
            assert crawler.explain(f"{SITE}/unwanted")["reason"] == "nofollow"
            crawler.crawl(f"{SITE}/")
            assert crawler.show("sample")["state"] == "FINISHED"
    assert sorted(web.targets()) == [SITE + path for path in ("/new", "/robots.txt", "/slow", "/waiting")]
    assert crawler.archived() == {*crawler.urls(), f"{SITE}/robots.txt"}
    assert set(crawler.documents()) == {SITE + path for path in ("/", "/a", "/slow", "/waiting", "/new")}


@pytest.mark.slow
def test_a_crawl_is_read_again_and_refreshed(tmp_path):
    shutil.copytree(FIXTURES / "crawl", tmp_path / "out")
    with Web({f"{SITE}/": page("/a", extra="Edited"), f"{SITE}/gone": page(extra="Back")}) as web:
        settings = {"proxy.url": web.origins[0], "dns.hosts": {"site.example": web.addresses[0], "*": None}}
        with Embedded(tmp_path, settings) as crawler:
            assert "Read 2 stored pages" in crawler.run("reread", "--out", crawler.out).stderr and not web.log
            crawler.crawl(f"{SITE}/", "--refresh")
    documents, (deletions,) = crawler.documents(), (crawler.out / "deletions").iterdir()
    assert "Edited" in documents[f"{SITE}/"]["text"] and "Back" in documents[f"{SITE}/gone"]["text"]
    assert json.loads(deletions.read_text())["url"] == f"{SITE}/a"
