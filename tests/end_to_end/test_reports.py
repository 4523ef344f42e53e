"""The log and the report of a site with one of each kind of trouble."""

import csv
import json
import re
import threading
from base64 import b32encode
from collections import Counter
from hashlib import sha1

from devtools.crawlers import until
from devtools.web import Reply, Web, page


def troubled_site():
    seen = Counter()

    def answer(request):
        seen[request.target] += 1
        return {
            "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
            "/": page("/flaky", "/old", "/private/a", "/tag/a", "/down", "https://away.example/", "/hub"),
            "/hub": page(*(f"/p{number}" for number in range(25))),
            "/flaky": Reply(raw=b"", close=True) if seen["/flaky"] == 1 else page(),
            "/down": Reply(status=500),
            "/old": Reply(status=301, headers={"Location": "/new"}),
            "/new": page(extra="<meta name=robots content=noindex><img src=/lost.png>"),
        }.get(request.target) or (page("/dead") if request.target.startswith("/p") else None)

    return answer


def test_the_log_has_every_request_and_the_report_what_is_missing(crawler):
    it = crawler({"retry.max_attempts": 2})
    with Web(troubled_site()) as web:
        site = web.origins[0]
        seeds = [{"url": f"{site}/"}, {"url": f"{site}/gone/"}]
        crawl = it.crawl(
            job={"id": "one", "render": "never", "seeds": seeds, "scope": {"blocks": [{"substring": "/tag/"}]}}
        )

    assert (
        re.search(rf"1 seed could not be fetched:\s+{site}/gone/", crawl.said) and "`hostwise report --" in crawl.said
    )

    lines = [json.loads(line) for line in it.run("log", "--job", "one").stdout.splitlines()]
    assert sorted(line["url"] for line in lines) == sorted(site + target for target in web.targets())
    by_path = {line["url"].removeprefix(site): line for line in lines}
    assert [line["http_status"] for line in lines if line["url"].endswith("/flaky")] == [None, 200]
    assert (by_path["/robots.txt"]["kind"], by_path["/lost.png"]["kind"]) == ("robots", "embed")
    body = page("/dead").body.encode()
    wanted = {"bytes": len(body), "digest": f"sha1:{b32encode(sha1(body).digest()).decode()}", "parent": f"{site}/hub"}
    assert wanted.items() <= by_path["/p3"].items() and by_path["/p3"]["seconds"] > 0

    report = json.loads(it.run("report", "--json").stdout)
    assert not report["verdict"]["complete"]
    missing = {
        each["reason"]: [example["url"] for example in each["examples"]] for each in report["verdict"]["missing"]
    }
    assert missing == {"dead_seed": [f"{site}/gone/"], "http_server_error": [f"{site}/down"]}
    assert [(seed["captured"], seed["reason"]) for seed in report["seeds"]] == [
        (0, "http_client_error"),
        (29, "finished"),
    ]
    broken = {link["url"].removeprefix(site): link for link in report["broken_links"]}
    assert {path: link["linked_from_count"] for path, link in broken.items()} == {
        "/dead": 25,
        "/down": 1,
        "/lost.png": 1,
    }
    assert (len(broken["/dead"]["linked_from"]), broken["/lost.png"]["linked_from"]) == (20, [f"{site}/new"])
    rows = csv.DictReader(it.run("report", "--broken-links").stdout.removeprefix("\ufeff").splitlines())
    assert Counter(row["url"].removeprefix(site) for row in rows) == {"/dead": 20, "/down": 1, "/lost.png": 1}
    assert [(each["url"], each["to"]) for each in report["redirects"]] == [(f"{site}/old", f"{site}/new")]
    kept_out = {each["reason"]: each for each in report["kept_out"]}
    assert kept_out["out_of_scope"]["groups"][0]["name"] == "https://away.example/"
    assert "/tag/" in kept_out["scope_block"]["groups"][0]["name"]
    assert "Disallow: /private" in kept_out["robots_denied"]["groups"][0]["name"]
    assert "ignore_robots" in kept_out["robots_denied"]["setting"]
    (host,) = report["hosts"]
    assert (host["requests"], host["refused"], host["median_seconds"] > 0) == (len(lines), 1, True)
    assert (report["job"]["counts"]["totals"]["retries"], report["status_codes"]["200"]) == (2, 29)
    assert it.explain(f"{site.removeprefix('http://')}/hub")["state"] == "fetched"
    assert "HTTP 200" in it.explain("/robots.txt")["text"]


def test_they_can_be_read_while_the_crawl_runs(crawler):
    go_on = threading.Event()
    with Web({"/": page("/slow"), "/slow": lambda _: go_on.wait(200) and page()}) as web:
        it = crawler({"http.timeout": 200})
        running = it.start(f"{web.origins[0]}/")
        until(lambda: "/slow" in web.targets(), "the second page is asked for")
        until(lambda: len(it.run("log").stdout.splitlines()) == 2, "robots.txt and the first page are in the log")
        assert json.loads(it.run("report", "--json").stdout)["verdict"]["text"].startswith("Not finished")
        go_on.set()
        running.finish()
    written = it.run("report").stdout.strip()
    assert "Complete: 2 URLs captured" in (it.folder / written).read_text()
