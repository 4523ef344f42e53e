"""A site changes from night to night, and the output and a real OpenSearch follow it."""

import json
import shutil
import sqlite3
import threading
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from devtools.crawlers import Embedded, until
from devtools.web import Reply, Web, page

NAMES = ("tagged", "same", "edited", "gone", "moved", "hidden", "forbidden", "flaky", "back", "large", "other")
JOB = {"id": "site"}


@pytest.fixture
def index(opensearch):
    return {"index.url": opensearch.url, "index.name": f"test-{uuid.uuid4().hex}", "retry.max_attempts": 2}


def indexed(opensearch, settings):
    sources = opensearch.sources(settings["index.name"])
    found = {source["url"].split("/", 3)[3]: source for source in sources}
    assert len(found) == len(sources)
    return found


def lines(it, folder):
    return [json.loads(line) for file in sorted((it.out / folder).glob("*.jsonl")) for line in file.open()]


def names(rows):
    return sorted(row["url"].split("/", 3)[3] for row in rows)


def refresh(it, *words):
    if isinstance(it, Embedded):
        return it.crawl("--refresh", *words).said
    return it.run("jobs", "refresh", JOB["id"], "--wait", *words).stderr


def reread(it, *words):
    return it.run("reread", *(("--out", it.out) if isinstance(it, Embedded) else ()), *words).stderr


def many_pages(count):
    return {"/": page(*map(str, range(count)))} | {f"/{n}": page(extra=f"Number {n}") for n in range(count)}


def test_three_nights(crawler, opensearch, index):
    night = 0

    def site(request):
        name = request.target[1:]
        if name == "robots.txt":
            return Reply("User-agent: *\nDisallow: /forbidden" if night else "", type="text/plain")
        if name in ("", "index.html"):
            return page("/index.html", *NAMES, *["new"] * bool(night))
        if name == "tagged" and request.headers["If-None-Match"] == '"1"':
            return Reply(status=304)
        later = {
            "edited": page(extra="Rewritten words"),
            "gone": Reply(status=410),
            "moved": Reply(status=301, headers={"Location": "/there"}),
            "hidden": page(extra='<meta name="robots" content="noindex">'),
            "flaky": Reply(status=503),
        } | ({"back": Reply(status=404)} if night == 1 else {})
        body = "Long words. " * 100_000 + "Last" if name == "large" else f"About {name}"
        usual = Reply(page(extra=body).body, headers={"ETag": '"1"'} if name == "tagged" else {})
        return later.get(name, usual) if night else usual

    it = crawler(index)
    with Web(site) as web:
        it.crawl(job=JOB | {"seeds": web.origins})
        first = lines(it, "documents")
        assert names(first) == sorted(["", "index.html", *NAMES])
        assert indexed(opensearch, index).keys() == {"", *NAMES}
        night = 1
        refresh(it)
        assert names(row for row in lines(it, "documents") if row not in first) == [
            "",
            "edited",
            "index.html",
            "new",
            "there",
        ]
        reasons = {names([row])[0]: row["reason"] for row in lines(it, "deletions")}
        assert reasons == {
            "gone": "gone",
            "moved": "moved",
            "hidden": "noindex",
            "forbidden": "robots_denied",
            "back": "not_found",
        }
        kept = {"", *NAMES, "new", "there"} - reasons.keys()
        assert (found := indexed(opensearch, index)).keys() == kept
        assert "Rewritten" in found["edited"]["text"] and "Last" in found["large"]["text"]
        night = 2
        refresh(it)
        assert indexed(opensearch, index).keys() == kept | {"back"}
    if not isinstance(it, Embedded):
        current = {key: json.loads(value) for key, value in dict(topic(it, "current")).items() if value}
        assert names(current.values()) == sorted(kept | {"back"}) and all(k == v["id"] for k, v in current.items())
        (stored_at,) = (each["stored_at"] for each in current.values() if "stored_at" in each)
        assert "Last" in json.loads((it.out / stored_at).read_text())["text"]


def topic(cluster, name):
    """As any consumer reads it."""
    from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

    options = {"bootstrap.servers": cluster.settings["kafka.bootstrap_servers"], "enable.partition.eof": True}
    with closing(Consumer(options | {"group.id": uuid.uuid4().hex})) as consumer:
        left = cluster.settings["kafka.partitions"]
        consumer.assign([TopicPartition(cluster.topic(name), number, OFFSET_BEGINNING) for number in range(left)])
        while left:
            if (message := consumer.poll(30)).error():
                left -= 1
            else:
                yield message.key().decode(), message.value()


def test_a_site_that_vanishes_waits_for_a_person(crawler, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples/sink.py", tmp_path)
    it, site = crawler({"plugins.sinks": [{"use": "sink:Sqlite", "params": {"path": "search.db"}}]}), many_pages(6)

    def found():
        with closing(sqlite3.connect(tmp_path / "search.db")) as database:
            return len(database.execute("SELECT url FROM pages('number')").fetchall())

    with Web(site) as web:
        it.crawl(job=JOB | {"seeds": web.origins})
        for number in range(5):
            del site[f"/{number}"]
        said = refresh(it)
        assert "--confirm-deletions" in said and said.lower().count("warning: much of a site") == 1
        assert "warning: warning" not in said.lower()
        assert found() == 6 and lines(it, "deletions") == []
        refresh(it, "--confirm-deletions")
    assert found() == 1 and len(lines(it, "deletions")) == 5


def test_a_rejected_document_is_a_dead_letter(crawler, opensearch, index):
    opensearch.call("PUT", f"/{index['index.name']}", {"mappings": {"properties": {"title": {"type": "integer"}}}})
    it = crawler(index)
    with Web({"/": Reply("<title>1</title><a href=/bad>a</a>"), "/bad": Reply("<title>one</title>b")}) as web:
        it.crawl(*web.origins)
    where = ("--out", it.out) if isinstance(it, Embedded) else ()
    (letter,) = it.run("dead-letters", *where).stdout.splitlines()
    assert "mapper_parsing_exception" in json.loads(letter)["reason"] and "/bad" in letter
    assert indexed(opensearch, index).keys() == {""}


def test_a_kill_in_mid_bulk_and_a_server_that_goes_away(crawler, opensearch, index):
    arrived, released = threading.Event(), threading.Event()

    def proxy(request):
        """The first bulk request reaches the server only after its sender is dead and a later crawl has ended."""
        if "_bulk" in request.target and not arrived.is_set():
            arrived.set()
            released.wait(200)
        headers = {"Content-Type": "application/json"}
        onward = urllib.request.Request(
            opensearch.url + request.target, request.body or None, headers, method=request.method
        )
        try:
            with urllib.request.urlopen(onward) as reply:
                return Reply(reply.read(), type="application/json")
        except urllib.error.HTTPError as error:
            return Reply(error.read(), error.code, "application/json")
        except OSError:
            return Reply(raw=b"")

    site, job = many_pages(12), JOB
    with Web(site) as web, Web(proxy) as front:
        settings = {"index.url": front.origins[0], "kafka.session_timeout": 6}  # the killed replica's is waited out
        it, job = crawler(index | settings), JOB | {"seeds": web.origins}
        running = it.start(job=job)
        assert arrived.wait(60)
        running.end() if isinstance(it, Embedded) else it.kill("all")
        opensearch.kill()
        try:
            if isinstance(it, Embedded):
                running = waiting = it.start(job=job)
            else:
                it.add("all")
                waiting = it.replicas["all"]
            until(lambda: "does not answer" in waiting.said, "the crawl says why it waits")
            assert running.poll() is None
        finally:
            opensearch.start()
        running.finish()
        assert len(indexed(opensearch, index)) == 13
        site["/"] = page(*map(str, range(12)), extra="Newer")
        del site["/0"]
        refresh(it)
        released.set()
        until(lambda: all(request.end for request in front.log), "the late request has been answered")
    assert len(found := indexed(opensearch, index)) == 12 and "Newer" in found[""]["text"]


def test_reread(crawler, opensearch, index):
    site = {
        "/in/": page("a", "twin", "blocked", "/out", extra="<h1>Front</h1>"),
        "/in/a": page(extra="Same"),
        "/in/twin": page(extra="Same"),
        "/in/blocked": page(extra="Unwanted"),
        "/out": page(extra="Wider"),
    }
    it = crawler()
    with Web(site) as web:
        job = JOB | {"seeds": [f"{web.origins[0]}/in/"]}
        it.crawl(job=job)
        first, requests = lines(it, "documents"), len(web.log)
        assert "Read 4 stored pages again, and wrote 0 documents" in reread(it)
        it.settings |= index | {"plugins.parse_filters": [{"use": "css", "params": {"fields": {"top": "h1"}}}]}
        if not isinstance(it, Embedded):
            it.stop("all")
            it.add("all")
        assert "wrote 1 document." in reread(it)
        (changed,) = (row for row in lines(it, "documents") if row not in first)
        (old,) = (row for row in first if row["url"] == changed["url"])
        assert changed == old | {"metadata": {"top": "Front"}}
        assert indexed(opensearch, index).keys() == {"in/", "in/a", "in/blocked"} and len(web.log) == requests
        scope = {"accepts": [{"substring": "/out"}], "blocks": [{"substring": "blocked"}]}
        said = reread(it, "--job", it.job_file(job | {"scope": scope}))
        if isinstance(it, Embedded):
            assert "Queued: 1 URL" in said and len(web.log) == requests
            it.crawl(*job["seeds"])
        assert [target for target in web.targets()[requests:] if target != "/robots.txt"] == ["/out"]
    assert indexed(opensearch, index).keys() == {"in/", "in/a", "out"} and names(lines(it, "deletions")) == [
        "in/blocked"
    ]


def test_a_refresh_fills_a_new_index_and_ends_a_job_that_recrawls(tmp_path, opensearch, index):
    def site(request):
        return Reply(status=304) if request.headers["If-None-Match"] else Reply("<p>Words", headers={"ETag": '"1"'})

    with Web({"/": site}) as web, Embedded(tmp_path, {"defaults.recrawl": True}) as it:
        it.crawl(*web.origins, "--refresh")
        it.settings |= index
        refresh(it)
        opensearch.call("DELETE", f"/{index['index.name']}")
        it.run("jobs", "refresh")
    assert indexed(opensearch, index).keys() == {""} and len(lines(it, "documents")) == 1


def test_a_job_has_its_own_file_names_and_index(crawler, opensearch, index):
    it = crawler(index)
    with Web(many_pages(2)) as web:
        it.crawl(job={"output_prefix": "news", "index_suffix": "news", "seeds": web.origins})
    assert indexed(opensearch, index) == {}
    assert indexed(opensearch, {"index.name": index["index.name"] + "-news"}).keys() == {"", "0", "1"}
    for folder in ("warc", "index", "documents", "log"):
        assert {file.name.partition("-")[0] for file in (it.out / folder).iterdir()} == {"news"}
