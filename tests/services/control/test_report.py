"""Reports of made-up records."""

import csv
import io
import json

import pytest

from hostwise_control.reports import broken_links
from hostwise_control.reports.causes import KEPT_OUT, LIMITS
from hostwise_control.reports.crawl_report import build_report
from hostwise_control.reports.job_reports import url_row
from hostwise_control.reports.page import report_page
from hostwise_control.reports.seeds import SeedResults
from hostwise_control.reports.spreadsheets import broken_links_csv, urls_csv
from hostwise_core.link_fingerprints import pack
from hostwise_schemas.api import Counts, JobDetail, SeedReport
from hostwise_schemas.crawl_log import LogLine
from hostwise_schemas.crawldb import PageLinks, RejectedLink, Rejection, UrlRecord
from hostwise_schemas.lineage import Route

SEED = "https://site.example/"
OK = {"status": "FETCHED", "reason": "ok", "http_status": 200}
NOT_FOUND = {"status": "ERROR", "reason": "http_client_error", "http_status": 404}


def record(path, route=None, **fields):
    route = route or Route(seed=SEED, hops=bool(path), parent=SEED if path else None)
    return UrlRecord(job="one", url=SEED + path, routes=(route,), pending=False, **fields)


def report_of(*records, seeds=(SEED,), totals=None, refreshes=0, **sources):
    detail = JobDetail(
        id="one",
        state="FINISHED",
        paused=False,
        reason="finished",
        created_at="",
        finished_at="",
        elapsed=1,
        counts=Counts(totals=totals or {}),
        settings={},
        max_claimed_sites=None,
        seeds=[SeedReport(url=url, state="ENDED", reason="finished", counts=Counts()) for url in seeds],
        buckets={},
        refreshes=refreshes,
    )
    empty = dict.fromkeys(("pages", "rejections", "log", "replay_checks"), ())
    return build_report(detail, records, **empty | sources)


@pytest.mark.parametrize(
    ("fields", "missing"),
    [
        (NOT_FOUND, None),
        (OK | {"reason": "soft_404"}, None),
        ({"status": "ERROR", "reason": "robots_denied"}, None),
        ({"parked": "excluded"}, None),
        (NOT_FOUND | {"http_status": 403}, "http_client_error"),
        (OK | {"reason": "body_too_large"}, "body_too_large"),
        ({"status": "ERROR", "reason": "address_refused"}, "address_refused"),
        ({"status": "ERROR", "reason": "a_plugins_own"}, "a_plugins_own"),
        ({"parked": "page_limit"}, "page_limit"),
        ({"parked": "stopped"}, "stopped"),
    ],
)
def test_the_verdict_names_whatever_was_wanted_and_not_got(fields, missing):
    verdict = report_of(record("", **OK), record("a", **fields)).verdict
    assert [(each.reason, each.examples[0].url) for each in verdict.missing] == [(missing, f"{SEED}a")] * bool(missing)
    assert verdict.complete == (missing is None) == verdict.text.startswith("Complete")


def test_pages_that_need_a_browser_come_first_and_replay_faults_count():
    checks = [{"url": f"{SEED}{n}", "missing": [], "text_difference": n / 10, "error": None} for n in (1, 5)]
    failures = [record(str(number), status="ERROR", reason="timeout") for number in range(3)]
    report = report_of(*failures, totals={"script_built": 1}, replay_checks=map(json.dumps, checks))
    found = [(each.reason, each.count) for each in report.verdict.missing]
    assert found == [("script_built", 1), ("timeout", 3), ("replay", 1)]


@pytest.mark.parametrize("end", ["fetched", "not found", "not followed"])
def test_a_seed_that_redirects_is_as_dead_as_its_target(end):
    target = f"{SEED}new"
    moved = record("", status="REDIRECTION", reason="redirect", http_status=301, message=f"to {target}")
    if end == "not followed":
        rejection = Rejection(job="one", link=RejectedLink(url=target, reason="url_filter", rule="a filter"))
        report = report_of(moved, rejections=[rejection])
    else:  # the target is a seed too, and has only its own route
        landed = record("new", Route(seed=target), **(OK if end == "fetched" else NOT_FOUND))
        report = report_of(moved, landed, seeds=(SEED, target))
    seed = next(each for each in report.seeds if each.url == SEED)
    assert (seed.dead, seed.captured) == ((False, 1) if end == "fetched" else (True, 0))
    assert report.verdict.complete != seed.dead


def test_a_rule_that_keeps_out_much_stands_out_with_its_setting():
    rules = {f"docs/{n}": "Disallow: /d" for n in range(40)} | {"account": "Disallow: /account"}
    denied = [record(path, status="ERROR", reason="robots_denied", message=rule) for path, rule in rules.items()]
    robots, limit = report_of(*denied, record("late/a", parked="page_limit")).kept_out
    assert [(group.name, group.count) for group in robots.groups] == [("Disallow: /d", 40), ("Disallow: /account", 1)]
    assert (limit.groups[0].name, "max_pages" in limit.setting) == (f"{SEED}late/", True)
    assert all(cause.remedy for cause in (KEPT_OUT | LIMITS).values())


def test_what_a_rendered_page_did_not_find_is_a_broken_link():
    asked = [("lost", 404, "a"), ("lost", 404, "a"), ("lost", 403, "b"), ("linked", 404, "a")]
    asked += [("me", 401, "a"), ("late", 404, "a"), ("late", 200, "b")]
    line = {"at": "", "job": "one", "kind": "browser", "seed": SEED}
    log = [LogLine(url=SEED + path, http_status=status, parent=SEED + page, **line) for path, status, page in asked]
    report = report_of(record("linked", **NOT_FOUND), log=[each.model_dump_json() for each in log])
    found = {link.url: link.linked_from for link in report.broken_links}
    assert (found, report.broken_link_count) == ({f"{SEED}lost": [f"{SEED}a", f"{SEED}b"], f"{SEED}linked": [SEED]}, 2)
    lines = [each.model_dump_json() for each in log]
    assert list(broken_links.all_broken_links([record("linked", **NOT_FOUND)], list, lines)) == report.broken_links


@pytest.mark.parametrize(
    ("answers", "missing"),
    [([403, 403], 1), ([503], 1), (["timeout"], 1), (["cancelled"], 0), ([404], 0), ([401], 0), ([403, 200], 0)],
)
def test_what_only_the_browser_asked_for_can_be_missing(answers, missing):
    line = {"url": f"{SEED}data", "at": "", "job": "one", "kind": "browser", "seed": SEED, "parent": SEED}
    log = [LogLine(**line | {"reason" if isinstance(each, str) else "http_status": each}) for each in answers]
    verdict = report_of(record("", **OK), log=[each.model_dump_json() for each in log]).verdict
    named = [example.url for finding in verdict.missing for example in finding.examples]
    assert (verdict.complete, named) == (not missing, [f"{SEED}data"] * missing)


def test_what_the_crawler_got_after_the_browser_failed_is_not_missing():
    line = {"url": f"{SEED}a.png", "at": "", "job": "one", "seed": SEED, "parent": SEED}
    log = [LogLine(kind="browser", http_status=503, **line), LogLine(kind="embed", http_status=200, **line)]
    report = report_of(record("", **OK), record("a.png", **OK), log=[each.model_dump_json() for each in log])
    assert (report.verdict.complete, report.broken_link_count) == (True, 0)


def test_hosts_have_their_times_and_what_slowed_them():
    line = LogLine(url=SEED, at="", job="one", kind="page", seed=SEED, http_status=200, content_type="text/html")
    changes = ({"seconds": n / 100, "bytes": 20 * n, "slowed_by": "crawl_delay"} for n in range(1, 101))
    report = report_of(record("", **OK), log=[line.model_copy(update=each).model_dump_json() for each in changes])
    (host,) = report.hosts
    assert (host.median_seconds, host.p95_seconds) == pytest.approx((0.5, 0.95), rel=0.05)
    assert (host.slowed_by, report.media_types, report.sizes["under 1 kB"]) == (
        {"crawl_delay": 100},
        {"text/html": 100},
        49,
    )


def test_a_refresh_lists_what_is_new_changed_and_gone():
    records = [record("", **OK), record("a", change="new", **OK), record("b", change="gone", **NOT_FOUND)]
    assert report_of(*records).changes == {}
    report = report_of(*records, refreshes=1)
    found = {name: change.urls for name, change in report.changes.items()}
    assert found == {"new": [f"{SEED}a"], "changed": [], "gone": [f"{SEED}b"]}
    assert "<b>1</b> gone" in report_page(report)


def test_the_page_stays_small_and_says_what_it_leaves_out():
    dead = [record(f"dead/{number}", **NOT_FOUND) for number in range(3000)]
    links = pack((each.url for each in dead), 1 << 20)
    report = report_of(*dead, pages=[PageLinks(job="one", url=f"{SEED}{n}", links=links) for n in range(30)])
    assert {(len(link.linked_from), link.linked_from_count) for link in report.broken_links} == {(20, 30)}
    page = report_page(report)
    assert (len(report.broken_links), len(page) < 2_000_000, "The first 952 of 3,000" in page) == (3000, True, True)


def test_the_csv_has_the_broken_links_that_the_report_has_no_room_for(monkeypatch):
    monkeypatch.setattr(broken_links, "_MAX_LINKS", 2)
    dead = [record(name, profile=profile, **NOT_FOUND) for name in "abcde" for profile in ("", "member")]
    pages = [PageLinks(job="one", url=f"{SEED}{n}", links=pack((each.url for each in dead), 1000)) for n in range(2)]
    report = report_of(*dead, pages=pages)
    assert "The first 2 of 5. <code>hostwise report --broken-links" in report_page(report)
    written = b"".join(broken_links_csv(broken_links.all_broken_links(dead, lambda: pages, ()))).decode("utf-8-sig")
    rows = [(row["url"], row["linked_from_count"], row["linked_from"]) for row in csv.DictReader(io.StringIO(written))]
    assert rows == [(SEED + name, "2", page.url) for name in "abcde" for page in pages]


def test_a_broken_link_behind_a_redirect_names_the_pages_that_hold_it():
    dead = record("dead", Route(seed=SEED, hops=1, redirects=1, parent=f"{SEED}old"), **NOT_FOUND)
    links = {"both": ["old", "dead"], "old": ["dead"], "other": ["x"], "page": ["old"]}
    pages = [PageLinks(job="one", url=SEED + a, links=pack((SEED + b for b in to), 1000)) for a, to in links.items()]
    (link,) = report_of(dead, pages=pages).broken_links
    assert link.linked_from == [SEED + name for name in ("both", "old", "page")]


def test_a_refusal_is_not_a_failure_of_its_seed_or_host():
    report = report_of(record("", **OK), record("a", **NOT_FOUND), record("b", status="ERROR", reason="robots_denied"))
    assert (report.seeds[0].failed, report.hosts[0].failed, report.hosts[0].refused) == (1, 1, 1)


def test_a_seed_that_found_no_login_says_so():
    results = SeedResults([SeedReport(url=SEED, state="ENDED", reason="login_failed", counts=Counts())])
    results.add_record(record("", **OK))
    (seed,) = results.results()
    assert (seed.dead, seed.message) == (True, "it never logged in, so only public pages were captured")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", ' =A1","=A2'])
def test_a_spreadsheet_holds_no_formula(text):
    written = b"".join(urls_csv([url_row(record("a", status="ERROR", message=text))])).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(written, newline=""))
    assert row["message"] == f"'{text}"
