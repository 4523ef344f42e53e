"""Metadata from seeds, sitemaps and feeds: where it travels, and what it does to requests and to the schedule."""

import json
import signal
from datetime import datetime

import pytest

from devtools.crawlers import Cluster, until
from devtools.web import Reply, Web, page
from support.sites import per_host, requests_to, robots

pytestmark = pytest.mark.slow


def listings(origin):
    def xml(text):
        return Reply(text, type="application/xml")

    return {
        "/robots.txt": robots(f"Sitemap: {origin}/index.xml"),
        "/index.xml": xml(f"<sitemapindex><sitemap><loc>{origin}/map.xml</loc></sitemap></sitemapindex>"),
        "/map.xml": xml(f"<urlset><url><loc>{origin}/listed</loc><lastmod>2024-05-06</lastmod></url></urlset>"),
        "/": page(extra='<link rel="alternate" type="application/rss+xml" href="/feed">'),
        "/feed": xml(f"<rss><channel><item><title>News</title><link>{origin}/item</link></item></channel></rss>"),
        "/listed": page(),
        "/item": page(),
    }


def test_metadata_travels_with_links_and_shapes_requests(crawler, tmp_path):
    finder = {"use": "css", "params": {"fields": {"kept": "title::text", "passing": "title::text"}}}
    keys = {"metadata.transfer": ["desk", "protocol.*"], "metadata.persist": ["kept"]}
    it = crawler(keys | {"plugins.parse_filters": [finder]})
    listed = {}
    with Web(per_host({"/": page("/child"), "/child": page()}, listed, lambda _: page()), hosts=3) as web:
        tagged, listing, posted = web.origins
        listed |= listings(listing)
        (tmp_path / "seeds.txt").write_text(
            f"{tagged}/\tdesk=news\tnote=mine\tprotocol.set-header=X-Desk=news\thttp.accept.language=cy\n"
            f"{listing}/\n" + json.dumps({"url": f"{posted}/search", "metadata": {"http.post.json": '{"q": 1}'}})
        )
        it.crawl("--seeds", tmp_path / "seeds.txt")
    rows, documents = it.urls(), it.documents()

    for found in (rows, documents):
        seed, child = found[f"{tagged}/"]["metadata"], found[f"{tagged}/child"]["metadata"]
        assert (seed["desk"], seed["note"], child["desk"], child.get("note")) == ("news", "mine", "news", None)
    assert documents[f"{tagged}/child"]["metadata"]["passing"] == "Page"
    assert [rows[f"{tagged}/child"]["metadata"].get(key) for key in ("kept", "passing")] == ["Page", None]
    _, first, second = requests_to(web, 0)
    assert (first.headers["X-Desk"], first.headers["Accept-Language"]) == ("news", "cy")
    assert (second.headers["X-Desk"], second.headers["Accept-Language"]) == ("news", None)
    assert [(each.method, each.body) for each in requests_to(web, 2, "/search")] == [("POST", b'{"q": 1}')]

    metadata = {target: rows[listing + target]["metadata"] for target in listed if target != "/robots.txt"}
    assert {target for target in metadata if metadata[target].get("isSitemap")} == {"/index.xml", "/map.xml"}
    assert {target for target in metadata if metadata[target].get("isFeed")} == {"/feed"}
    assert metadata["/listed"]["sitemap.lastModified"].startswith("2024-05-06")
    assert metadata["/item"]["feed.title"] == "News"


def test_a_recrawl_is_conditional_and_its_schedule_survives_a_restart(crawler):
    rule = {"key": "isFeed", "value": "true", "interval": 1}
    it = crawler({"schedule.fetched": "1h", "schedule.rules": [rule], "output.max_file_age": 1})
    site = {}
    with Web(site) as web:
        origin = web.origins[0]
        site |= listings(origin)
        feed = Reply(site["/feed"].body, type="application/rss+xml", headers={"ETag": '"v1"'})
        site["/feed"] = lambda request: Reply(status=304) if request.headers["If-None-Match"] == '"v1"' else feed
        job = {"id": "news", "recrawl": True, "seeds": [f"{origin}/"]}

        def revisits():
            return [record for record in it.records() if record.type == "revisit" and record.url == f"{origin}/feed"]

        process = it.start(job=job)
        until(lambda: revisits() and len(it.documents()) >= 3, "the feed is fetched again")
        before = it.urls()[f"{origin}/item"]
        if isinstance(it, Cluster):
            it.stop("all")
            asked = web.targets().count("/feed")
            it.add("all")
        else:
            process.signal_group(signal.SIGTERM)
            process.finish(143)
            asked = web.targets().count("/feed")
            it.start(job=job)
        until(lambda: web.targets().count("/feed") >= asked + 2, "the schedule goes on")
        assert it.urls()[f"{origin}/item"] == before

    wait = datetime.fromisoformat(before["next_fetch"]) - datetime.fromisoformat(before["fetched_at"])
    assert wait.total_seconds() == pytest.approx(3600, abs=60)
    assert [web.targets().count(target) for target in ("/", "/item", "/listed")] == [1, 1, 1]
    assert {request.headers["If-None-Match"] for request in requests_to(web, 0, "/feed")[1:]} == {'"v1"'}
    (original,) = (record for record in it.records() if record.type == "response" and record.url == f"{origin}/feed")
    for revisit in revisits():
        assert revisit.fields["WARC-Profile"].endswith("server-not-modified")
        assert revisit.fields["WARC-Refers-To"] == original.fields["WARC-Record-ID"]
