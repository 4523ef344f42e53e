"""The console in a real Chromium, over real crawls."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import threading
import zipfile
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from devtools.broker import Broker
from devtools.crawlers import HOSTWISE, Cluster, Embedded, flags, until
from devtools.ports import reserve_port
from devtools.web import Reply, Web, page
from support.api import Api
from support.console import confined_chromium, expect_notice, fits, open_tab, rows
from support.rendering import patient_browser

pytestmark = [pytest.mark.programs, pytest.mark.slow]

NAMES = {"dns.hosts": {"*": None, "*.example": "127.1.0.1"}}
TOKEN = "sésame ✓"


@pytest.fixture(scope="module")
def browser():
    with confined_chromium() as running:
        yield running


@pytest.fixture
def tab(browser):
    with open_tab(browser) as opened:
        yield opened


def served(it):
    api = Api(it.settings["api.port"], it.settings.get("api.token"))

    def answers():
        with suppress(ConnectionError):
            return api.send("GET", "/api/jobs").status == 200

    until(answers, "the console is served")
    return api


@pytest.fixture
def console(crawler):
    """Call it with settings. It gives the crawler, with `api` set and a console that has no jobs yet."""

    def make(settings):
        it = crawler(NAMES | settings | {"api.port": reserve_port()})
        if isinstance(it, Embedded):
            it.dashboard = it.spawn("dashboard")
        it.api = served(it)
        return it

    return make


def restart(it):
    if isinstance(it, Embedded):
        it.dashboard.terminate()
        it.dashboard.finish()
        it.dashboard = it.spawn("dashboard")
    else:
        it.stop("all")
        it.add("all")
    served(it)


def start(tab, it, text):
    tab.goto(f"{it.api.url}/#/start")
    tab.get_by_label("URLs, one a line").fill(text)
    tab.get_by_role("button", name="Start the crawl").click()


def download(tab, name):
    with tab.expect_download() as waiting:
        tab.get_by_role("button", name=name, exact=True).click()
    return waiting.value.path()


def test_a_crawl_is_started_and_looked_into(console, tab):
    markup = "<img src=x onerror=alert(1)>"
    dead = [f"/dead{number}" for number in range(45)]
    site = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
        "/": page("/a", "/private", "/down", *dead, f"/{'long' * 150}", *(f"/p{number}" for number in range(5))),
        "/a": Reply(f"<title>{markup.replace('<', '&lt;')}</title><p>=1+1 is text<a href=/dead0>link</a>"),
        "/down": Reply(status=500),
        **{f"/p{number}": page() for number in range(5)},
    }
    browser = patient_browser() | {"plugins.page_actions": ["screenshot"]}
    with Web(site) as web:
        it = console(browser | {"api.token": TOKEN, "retry.max_attempts": 2})
        host = f"site.example:{web.port}"
        tab.goto(f"{it.api.url}/#/start")
        tab.get_by_label("API token").fill(TOKEN)
        tab.keyboard.press("Enter")
        tab.get_by_label("A job file").check()
        seeds = f"seeds:\n- url: http://{host}/\n  render: never\n- url: http://shot.example:{web.port}/p1\n"
        editor = tab.get_by_label("Job file", exact=True)
        for key, message in [
            ("max_page: 5", "did you mean `?max_pages"),
            ("proxy: http://127.0.0.1:1", "jobs.allow"),
            ("cookies: cookies.txt", "cannot name a file"),
            ("a: b: c", ""),
        ]:
            editor.fill(f"id: docs\n{key}\n{seeds}")
            expect(tab.locator("#problems")).to_contain_text(re.compile(f"Line 2: .*{message}"))
            expect(tab.locator(".editor .wrong")).to_have_text("2")
        editor.fill(f"id: docs\nrender: always\nscope: {{blocks: [{{substring: /tag/}}]}}\n{seeds}")
        tab.get_by_label("Links to try").fill(f"http://{host}/x\nhttp://{host}/tag/x")
        expect(rows(tab, "scope").locator(".state")).to_have_text(["taken", "not taken"])
        assert web.targets() == []
        tab.get_by_role("button", name="Start the crawl").click()
        expect(tab.locator("#job")).to_contain_text(
            re.compile("docs Finished.*47 errors.*1 refused.*1 retry", re.DOTALL)
        )

        site["/down"] = page()
        tab.get_by_role("button", name="Retry failures").click()
        expect(tab.locator("#job")).to_contain_text(re.compile("Finished.*46 errors", re.DOTALL))
    tab.reload()
    expect(tab.get_by_role("img", name=re.compile("Replies per second.* at most (?!0$)"))).to_be_visible()
    assert "Broken links: 46" in download(tab, "Report").read_text()
    logged = [json.loads(line)["url"] for line in download(tab, "Log").read_text().splitlines()]
    assert len(logged) == len(web.targets())
    assert len(download(tab, "Documents").read_text().splitlines()) == 9
    assert "datapackage.json" in zipfile.ZipFile(download(tab, "WACZ")).namelist()
    assert len(list(csv.reader(download(tab, "URLs as CSV").read_text().splitlines()))) == 1 + 56

    tab.get_by_role("link", name="URLs", exact=True).click()
    expect(rows(tab, "urls")).to_have_count(50)
    tab.get_by_role("link", name="Next page").click()
    expect(rows(tab, "urls")).to_have_count(6)
    tab.get_by_label("Status").select_option("refused")
    expect(rows(tab, "urls")).to_have_text([re.compile("/private.*robots denied")])
    tab.get_by_label("Status").select_option("")
    tab.get_by_label("URL contains").fill("LONGLONG")
    tab.keyboard.press("Enter")
    tab.reload()  # the filter is in the address
    expect(rows(tab, "urls")).to_have_count(1)
    rows(tab, "urls").get_by_role("link").click()
    expect(tab.locator(".answer")).to_contain_text("404")
    for asked, answer in [(f"{host}/robots.txt", "the site's rules"), (f"{host}/a", "HTTP 200 (ok)")]:
        tab.get_by_label("Explain a URL").fill(asked)
        tab.keyboard.press("Enter")
        expect(tab.locator(".answer")).to_contain_text(answer)
    expect(tab.locator("#document")).to_contain_text(re.compile(f"{re.escape(markup)}.*=1\\+1 is text", re.DOTALL))
    assert tab.locator("img").count() == 0
    tab.get_by_label("Explain a URL").fill(f"http://shot.example:{web.port}/p1")
    tab.keyboard.press("Enter")
    until(lambda: tab.locator("#screenshot img").evaluate("image => image.naturalWidth"), "the screenshot shows")

    restart(it)
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.goto(f"{it.api.url}/#/report?job=docs")
    tab.reload()
    expect(tab.locator("#broken details", has_text="/dead")).to_have_count(45)
    first = tab.locator("#broken details").first
    first.locator("summary").press("Enter")
    expect(first.get_by_role("link")).to_have_text([f"http://{host}/", f"http://{host}/a"])
    assert fits(tab)
    listed = list(csv.DictReader(download(tab, "All broken links as CSV").read_text("utf-8-sig").splitlines()))
    assert (len(listed), len({row["url"] for row in listed})) == (47, 46)
    tab.get_by_role("link", name="Summary").click()
    expect(tab.get_by_role("img", name=re.compile("Replies per second.* at most (?!0$)"))).to_be_visible()


def test_a_crawl_is_steered(console, tab):
    release = threading.Event()

    def site(request):
        name = request.headers["Host"].partition(".")[0]
        if request.target == "/robots.txt":
            return Reply("User-agent: *\nCrawl-delay: 0.5", type="text/plain") if name == "spaced" else None
        if name == "resting":
            return Reply(status=429, headers={"Retry-After": "900"})
        if name == "slow":
            return Reply(page(f"{request.target}x").body + request.target * 9, wait=1.2)
        if name == "added":
            release.wait(90)
        return page(*(f"/{kind}/{number}" for kind in ("day", "post") for number in range(300)))

    with Web(site) as web:
        it = console({"politeness.delay": 0.3})
        start(tab, it, "\n".join(f"http://{name}.example:{web.port}/" for name in ("spaced", "resting", "slow")))
        expect(tab.locator("#job")).to_contain_text(re.compile(r"\.example Running.*about \d+ \w+ left", re.DOTALL))
        expect(rows(tab, "hosts", "spaced")).to_contain_text(re.compile(r"\d+ ms.*Crawl-delay 500 ms"))
        expect(rows(tab, "hosts", "resting")).to_contain_text(re.compile(r"Retry-After 1\d min more"))
        expect(rows(tab, "hosts", "slow.")).to_contain_text(re.compile(r"\d s.*Slow replies"))
        summary, job = tab.url, it.api.ok("GET", "/api/jobs")[0]["id"]

        def count(query):
            return len(it.api.ok("GET", f"/api/urls?job={job}&{query}"))

        tab.get_by_role("button", name="Pause").click()
        expect(tab.locator("#job")).to_contain_text("Paused")
        tab.get_by_label("What to exclude").fill("spaced*/day/")
        expect(tab.locator("#affected")).to_contain_text(re.compile(r"affects (2\d\d|300) waiting URLs"))
        tab.keyboard.press("Enter")
        expect_notice(tab, "Excluded URLs that match")
        expect(rows(tab, "exclusions")).to_contain_text("/day/")
        expect(tab.locator("#job")).to_contain_text(re.compile(r"Paused.*\d\d\d set aside", re.DOTALL))
        tab.get_by_role("button", name="Resume").click()
        until(lambda: count("reason=excluded") > 200 and not count("status=waiting&search=/day/"), "they are set aside")
        tab.get_by_role("button", name="Undo").click()
        until(lambda: count("status=waiting&search=/day/") > 200 and not count("reason=excluded"), "they are back")
        tab.get_by_label("Exclude by").select_option("domain")
        tab.get_by_label("What to exclude").fill("Spaced.example")
        expect(tab.locator("#affected")).to_contain_text(re.compile(r"affects [45]\d\d waiting URLs"))
        tab.get_by_role("button", name="Exclude", exact=True).click()
        until(lambda: not count("status=waiting&host=spaced.example"), "the host is set aside")
        assert count("reason=excluded") == count("reason=excluded&host=spaced.example") > 400
        tab.get_by_role("button", name="Undo").click()
        until(lambda: not count("reason=excluded"), "the host is back")

        tab.get_by_label("Seconds between requests").fill("0.8")
        tab.keyboard.press("Enter")
        expect(rows(tab, "hosts", "spaced")).to_contain_text("800 ms")
        tab.get_by_label("More seeds").fill(added := f"http://added.example:{web.port}/")
        tab.get_by_role("button", name="Add seeds").click()
        expect_notice(tab, "Added 1 seed")
        tab.get_by_label("Explain a URL").fill(added)
        tab.keyboard.press("Enter")
        expect(tab.locator(".answer .state")).to_have_text("waiting")
        release.set()
        expect(tab.locator(".answer .state")).to_have_text("fetched")

        tab.goto(summary)
        tab.get_by_role("button", name=re.compile("^Stop .*example")).click()
        tab.get_by_role("button", name="Stop the job").click()
        expect(tab.locator("#job")).to_contain_text("Ended: stopped")


def test_a_finished_crawl_is_opened_and_refreshed(crawler, tab):
    others = [f"/c{number}" for number in range(5)]
    site = {"/": page("/a", "/b", *others), "/a": page(), "/b": page(), **dict.fromkeys(others, page())}
    with Web(site) as web:
        it = crawler({"api.port": (port := reserve_port()), "api.url": f"http://127.0.0.1:{port}"})
        if isinstance(it, Embedded):
            it.settings["http.allow_networks"] = []  # the owner's own seed stays allowed
        it.crawl(job={"id": "one", "seeds": [{"url": f"{web.origins[0]}/"}]})
        if isinstance(it, Embedded):
            it.spawn("dashboard", "--out", it.out)
        tab.goto(f"{served(it).url}/#/report?job=one")
        expect(tab.locator("#verdict")).to_contain_text("Complete: 8 URLs captured")
        site |= {"/a": page("/new", extra="<h1>Other words</h1>"), "/b": None, "/new": page()}
        tab.get_by_role("button", name="Refresh").click()
        expect(tab.locator("#changes summary")).to_have_text(["1 new", "1 changed", "1 gone"])
        site |= dict.fromkeys(others)
        tab.get_by_role("button", name="Refresh").click()
        tab.get_by_role("button", name="Confirm 5 deletions").click()
        tab.get_by_role("button", name="Delete what is gone").click()
        expect(tab.locator("#changes summary").last).to_have_text("5 gone")


def test_a_crawl_from_the_console_obeys_the_address_guard(console, tab):
    with Web({"/": page()}) as web:
        it = console({"http.allow_networks": []})
        start(tab, it, f"{web.origins[0]}/")
        expect(tab.locator("#job")).to_contain_text("Ended with nothing fetched")
        expect(rows(tab, "seeds")).to_contain_text("dead: address refused")
        job = it.api.ok("GET", "/api/jobs")[0]["id"]
        it.api.ok("POST", f"/api/jobs/{job}/retry")
        until(lambda: it.api.ok("GET", f"/api/jobs/{job}")["state"] == "FINISHED", "the retry has ended")
        refused = it.api.send("POST", "/api/jobs", {"job": {"proxy": web.origins[0]}, "seeds": ["a.example"]})
        assert (refused.status, "jobs.allow" in refused.value["error"]) == (400, True)
    assert web.targets() == []


def test_in_a_terminal_the_console_outlasts_its_crawl(tab, tmp_path):
    it = Embedded(tmp_path, {"api.port": reserve_port()})
    ours, theirs = pty.openpty()
    with Web({"/": page()}) as web, os.fdopen(ours, "rb", buffering=0) as terminal:
        words = [*HOSTWISE, "crawl", f"{web.origins[0]}/", "--dashboard", *flags(it.settings)]
        with subprocess.Popen(words, stderr=theirs, cwd=tmp_path) as process:
            os.close(theirs)
            try:
                next(line for line in terminal if b"stays up" in line)
                tab.goto(served(it).url)
                expect(rows(tab, "jobs")).to_contain_text(re.compile("Finished.*1 fetched", re.DOTALL))
            finally:
                process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_teams_crawl_ends_with_its_console_and_is_resumed_from_the_next(tab, tmp_path):
    tokens = {"api.token": TOKEN, "api.tokens": {"team": {"token": "ours", "access": "own"}}}
    site = {"/": page("/a"), "/a": Reply(status=429, headers={"Retry-After": "3"})}
    with Web(site) as web, Embedded(tmp_path, tokens | {"api.port": reserve_port()}) as it:
        it.dashboard = it.spawn("dashboard")
        team = Api(served(it).port, "ours")
        job = team.ok("POST", "/api/jobs", {"seeds": [web.origins[0]]})["id"]
        until(lambda: "/a" in web.targets(), "the second page is asked for")
        team.ok("POST", f"/api/jobs/{job}/pause")
        restart(it)
        site["/a"] = page()
        tab.goto(team.url)
        tab.get_by_label("API token").fill("ours")
        tab.keyboard.press("Enter")
        expect(rows(tab, "jobs")).to_contain_text("Interrupted")
        tab.get_by_role("button", name="Resume").click()
        expect(rows(tab, "jobs")).to_contain_text(re.compile("Finished.*2 fetched", re.DOTALL))
    assert web.targets().count("/") == 1


def test_a_broker_that_is_away_is_named(tab, tmp_path):
    with Broker(tmp_path / "broker") as broker, Cluster(tmp_path, broker.address, replicas=["control"]) as it:
        tab.goto(served(it).url)
        expect(tab.get_by_text("No jobs yet")).to_be_visible()
        broker.kill()
        expect(tab.get_by_role("alert")).to_contain_text("Kafka is unreachable")
