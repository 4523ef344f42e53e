"""Each key of a job file, on a seed of its own in one crawl."""

import pytest

from devtools.crawlers import Cluster
from devtools.web import Reply, Web, page
from support.sites import pages_asked, per_host, reasons, requests_to, robots, tree

pytestmark = pytest.mark.slow

MEDIA = {
    "/": page("/deeper", extra='<img src="/a.png"><img src="/ads/b.png"><video src="/film.mp4"></video>'),
    "/deeper": page("/paper.pdf"),
    "/a.png": Reply(b"\x89PNG\r\n\x1a\n", type="image/png"),
    "/ads/b.png": Reply(b"\x89PNG\r\n\x1a\nb", type="image/png"),
    "/film.mp4": Reply(b"\0\0\0\x18ftypmp42", type="video/mp4"),
    "/paper.pdf": Reply(b"%PDF-1.7", type="application/pdf"),
}
CLOSED = {"/robots.txt": robots("User-agent: *\nDisallow: /\n\nUser-agent: citybot\nAllow: /"), "/": page()}


def slow_tree(request):
    reply = tree(10_000)(request)
    return reply and Reply(reply.body, wait=0.1)


def crawl_seeds(it, cases, **top):
    """Gives each case a host, and returns the server, each case's host number, and the job's report."""
    with Web(per_host(*(site for site, _ in cases.values())), hosts=len(cases)) as web:
        seeds = [{"url": f"{origin}/"} | keys for origin, (_, keys) in zip(web.origins, cases.values(), strict=True)]
        it.crawl(job={"id": "keys", "seeds": seeds} | top)
    return web, {name: number for number, name in enumerate(cases)}, it.show("keys")


def test_keys_that_choose_what_is_fetched_and_kept(crawler):
    cases = {
        "ignore_robots": (CLOSED, {"ignore_robots": True}),
        "user_agent": (CLOSED, {"user_agent": "CityBot/2.0", "metadata": {"desk": "local"}}),
        "embeds": (MEDIA, {"embeds": False}),
        "video": (MEDIA, {"video_capture": "BLOCK_VIDEO_MIME_TYPES"}),
        "blocks": (MEDIA, {"warcprox_meta": {"blocks": [{"substring": "/ads/"}]}}),
        "filter": (MEDIA, {"warcprox_meta": {"mime-type-filters": [{"regex": "image/", "type": "REJECT"}]}}),
        "prefix": (MEDIA, {"warcprox_meta": {"warc-prefix": "city", "stats": {"buckets": ["city"]}}}),
    }
    it = crawler()
    web, host, report = crawl_seeds(it, cases, metadata={"owner": "library", "desk": "any"})
    origin, records = {name: web.origins[number] for name, number in host.items()}, list(it.records())

    def archived(name):
        urls = {record.url for record in records if record.type in ("response", "revisit")}
        return {target for target in MEDIA if origin[name] + target in urls}

    assert web.targets(host["ignore_robots"]) == ["/"]
    assert [each.headers["User-Agent"] for each in requests_to(web, host["user_agent"])] == ["CityBot/2.0"] * 2
    assert it.documents()[f"{origin['user_agent']}/"]["metadata"] == {"owner": "library", "desk": "local"}
    assert sorted(pages_asked(web, host["embeds"])) == ["/", "/deeper", "/paper.pdf"]
    assert archived("video") == set(MEDIA) - {"/film.mp4"}
    assert set(pages_asked(web, host["blocks"])) == set(MEDIA) - {"/ads/b.png"}
    assert reasons(it.urls(), origin["blocks"])["/ads/b.png"] == "ERROR/blocked"
    assert archived("filter") == set(MEDIA) - {"/a.png", "/ads/b.png"}
    assert {record.url for record in records if record.file.startswith("city-") and record.url} == {
        origin["prefix"] + target for target in (*MEDIA, "/robots.txt")
    }
    assert report["buckets"]["city"]["total/urls"] == len(MEDIA) + 1
    assert not any(request.headers["Warcprox-Meta"] for request in web.log)


def test_limits_end_their_own_seeds_with_a_reason(crawler):
    def counted(bucket, kind):
        return {"warcprox_meta": {"stats": {"buckets": [bucket]}, kind: {f"{bucket}/total/urls": 4}}}

    cases = {
        "time_limit": (slow_tree, {"time_limit": 3}),
        "page_limit": (slow_tree, {"max_pages": 5}),
        "size_limit": (slow_tree, counted("hard", "limits")),
        "soft_limit": (slow_tree, counted("soft", "soft-limits")),
        "finished": (tree(40), {}),
    }
    it = crawler()
    web, host, report = crawl_seeds(it, cases)
    ending = {name: seed["reason"] for name, seed in zip(cases, report["seeds"], strict=True)}
    assert ending == {name: name for name in cases} | {"soft_limit": "finished"}
    assert (len(pages_asked(web, host["page_limit"])), len(pages_asked(web, host["finished"]))) == (5, 40)
    assert min(report["buckets"][name]["total/urls"] for name in ("hard", "soft")) >= 4
    assert set(report["counts"]["set_aside"]) == set(cases) - {"finished"}
    assert report["counts"]["pending"] == 0
    left = next(url for url, row in it.urls().items() if row["reason"] == "time_limit")
    assert it.explain(left)["state"] == "set_aside"


def test_pdfs_only_with_dedup_buckets_and_a_taken_id(crawler):
    def seed(folder, bucket):
        return {"url": f"{origin}/{folder}/", "warcprox_meta": {"dedup-buckets": {bucket: "rw"}}}

    def site(request):
        return MEDIA["/paper.pdf"] if request.target.endswith(".pdf") else page("paper.pdf")

    it = crawler()
    with Web(site) as web:
        origin = web.origins[0]
        job = {"id": "papers", "pdfs_only": True, "seeds": [seed("a", "one"), seed("b", "one"), seed("c", "two")]}
        it.crawl(job=job)
        asked = len(web.log)
        again = it.crawl(job=job, status=2 if isinstance(it, Cluster) else 0)
    assert ("exists already" if isinstance(it, Cluster) else "already ended") in again.said
    assert len(web.log) == asked
    kept = {record.url: record.type for record in it.records() if record.type in ("response", "revisit")}
    kept.pop(f"{origin}/robots.txt", None)
    assert kept.pop(f"{origin}/c/paper.pdf") == "response"
    assert set(kept) == {f"{origin}/a/paper.pdf", f"{origin}/b/paper.pdf"}
    assert sorted(kept.values()) == ["response", "revisit"]
