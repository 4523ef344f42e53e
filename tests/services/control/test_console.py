"""The console in a real Chromium, with control alone behind it."""

import asyncio
import threading
import time

import pytest
from playwright.sync_api import expect

from hostwise_core.errors import HostwiseError
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Cluster
from hostwise_schemas.lineage import Route
from hostwise_schemas.progress import Heartbeat, QueueReport, RecentError, Tally
from support.console import FOREIGN_NAME, confined_chromium, fits, open_tab, rows

pytestmark = pytest.mark.programs

SEED = "https://site.example/"
MARKUP = '"><img src=x onerror=alert(1)><u>'
TIME_OUT_ON_DEMAND = """() => {
  const real = AbortSignal.timeout, action = new AbortController();
  AbortSignal.timeout = (ms) => (ms > 1e4 ? action.signal : real(ms));
  window.timeOut = () => {
    AbortSignal.timeout = real;
    action.abort(new DOMException("", "TimeoutError"));
  };
}"""


@pytest.fixture(scope="module")
def browser():
    with confined_chromium() as running:
        yield running


@pytest.fixture
def tab(browser):
    with open_tab(browser) as opened:
        yield opened


@pytest.fixture
def api(serve):
    client = serve()
    client.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    return client


def beat(api, service, ahead=0, **figures):
    heartbeat = Heartbeat(service=service, replica="pod", at=time.time() + ahead, **figures)
    api.access.control.progress.heartbeats = api.access.control.progress.heartbeats | {service: heartbeat}


def hold(api, why):
    api.access.control.registry.write_cluster(Cluster(serial=0, partitions=1, queue_mode="host"), hold=why)


def test_it_asks_for_the_token_once_and_loads_nothing_from_outside(serve, tab):
    api, asked = serve(token="sésame ✓"), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(api.url)
    for token, outcome in (("wrong", "That token was refused"), ("sésame ✓", "No jobs yet")):
        tab.get_by_label("API token").fill(token)
        tab.keyboard.press("Enter")
        expect(tab.get_by_text(outcome)).to_be_visible()
    tab.reload()
    expect(tab.get_by_text("No jobs yet")).to_be_visible()
    assert all(url.startswith(api.url) and "?" not in url for url in asked)


def test_a_crawl_is_started_and_paused_by_keyboard_alone(serve, tab):
    api = serve()
    tab.goto(api.url)

    def tab_to(element):
        expect(element).to_be_visible()
        for _ in range(30):
            tab.keyboard.press("Tab")
            if element.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"{element} cannot be reached")

    tab_to(tab.get_by_role("link", name="New crawl"))
    tab.keyboard.press("Enter")
    tab_to(tab.get_by_label("URLs, one a line"))
    tab.keyboard.type("site.example/docs/index.html\nnot a url")
    expect(tab.locator("#problems")).to_contain_text("Line 2")
    for _ in "not a url":
        tab.keyboard.press("Backspace")
    expect(tab.locator("#scope li")).to_have_text("https://site.example/docs/")
    tab_to(tab.get_by_role("button", name="Start the crawl"))
    tab.keyboard.press("Enter")
    tab_to(tab.get_by_role("button", name="Pause site.example"))
    for state in ("Paused", "Running"):  # the button keeps the focus
        tab.keyboard.press("Enter")
        expect(tab.locator("#job")).to_contain_text(state)
    tab_to(tab.get_by_role("button", name="Stop site.example"))
    tab.keyboard.press("Enter")
    tab.keyboard.press("Enter")  # Cancel has the focus
    assert api.ok("GET", "/api/jobs")[0]["reason"] is None


def test_a_button_says_that_it_waits_and_then_that_it_failed(api, tab):
    tab.goto(api.url)
    run, arrived = api.access.run, threading.Event()

    async def hanging(action, *, durable=False):
        if durable:
            arrived.set()
        return await (asyncio.Future() if durable else run(action))

    api.access.run = hanging
    tab.evaluate(TIME_OUT_ON_DEMAND)
    tab.get_by_role("button", name="Pause one").click()
    expect(tab.get_by_role("status")).to_contain_text("Waiting for control to pause one")
    assert arrived.wait(60)
    tab.evaluate("timeOut()")
    expect(tab.get_by_role("status")).to_contain_text("Could not pause one: no answer came")
    api.access.run, api.access.failure = run, HostwiseError("control is busy")
    tab.get_by_role("button", name="Pause one").click()
    expect(tab.get_by_role("status")).to_contain_text("Could not pause one: control is busy")


def test_trouble_is_shown_until_it_passes(api, tab):
    beat(api, "control", 600)
    beat(api, "status", -60)
    beat(api, "frontier", 600, ready=False, lag=12_345)
    beat(api, "fetcher", 600, handled=1000, errors=900)
    beat(api, "archiver", 600, problem="the disk is full")
    hold(api, "waiting for the archiver")
    tab.set_viewport_size({"width": 360, "height": 500})
    tab.goto(api.url)
    health = ["Healthy", "Gone", "Starting", "Healthy", "No replica", "Blocked"]
    expect(tab.locator("#services .state")).to_have_text(health)
    expect(rows(tab, "services", "frontier")).to_contain_text("12,345")
    expect(rows(tab, "services", "archiver")).to_contain_text("the disk is full")
    beat(api, "fetcher", 600, handled=1200, errors=910)
    expect(rows(tab, "services", "fetcher").locator("td").last).to_have_text("5%")
    expect(tab.get_by_role("alert")).to_have_text("Dispatch is held, waiting for the archiver.")

    hold(api, None)
    tab.locator("#errors").scroll_into_view_if_needed()
    tab.context.set_offline(True)
    expect(tab.get_by_role("alert")).to_contain_text("the connection is lost")
    expect(tab.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert tab.evaluate("scrollY") > 300
    tab.context.set_offline(False)
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_text_from_the_web_stays_text_and_fits_a_phone(serve, tab, tmp_path):
    api, text = serve(), MARKUP + "w" * 150
    job = api.ok("POST", "/api/jobs", {"job": {"id": text}, "seeds": [SEED]})["id"]
    tally = Tally(partition=0, job=job, pending=750_000_000, counts={"FETCHED/ok": 250_000_000, "bytes": 10**15})
    api.access.control.progress.by_job[job] = {0: tally}
    queue = QueueReport(queue=text, waiting=1, active=0, delay=1, waiting_for="a reply")
    error = RecentError(at=time.time(), job=job, url=f"javascript:{text}", reason=text, message=text)
    route = Route(seed=SEED, hops=1, parent=f"javascript:{text}")
    failed = {"status": "ERROR", "pending": False, "reason": text, "message": text}
    api.access.records = [UrlRecord(job=job, url=SEED + text, routes=(route,), **failed)]
    beat(api, "fetcher", 600, problem=text, queues=(queue,), recent_errors=(error,))
    hold(api, text)

    def is_harmless():
        return tab.locator("img, u, a[href^=javascript]").count() == 0 and fits(tab)

    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(api.url)
    for part in ("hold", "jobs", "hosts", "services", "errors"):
        expect(tab.locator(f"#{part}")).to_contain_text(text)
    expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    assert is_harmless()
    rows(tab, "jobs").get_by_role("link").first.click()
    with tab.expect_download() as report:
        tab.get_by_role("button", name="Report").click()
    assert is_harmless()
    for link, part in (("URLs", "urls"), ("Report", "broken")):
        tab.get_by_role("link", name=link, exact=True).click()
        expect(tab.locator(f"#{part}")).to_contain_text(text)
        assert is_harmless()

    report.value.save_as(tmp_path / "report.html")
    tab.goto((tmp_path / "report.html").as_uri())
    expect(tab.locator("#broken")).to_contain_text(text)
    assert is_harmless()


def test_the_page_says_what_a_wacz_needs_and_lists_no_files(api, tab):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(api.url)
    with tab.expect_response("**/history"):
        rows(tab, "jobs").get_by_role("link").first.click()
    expect(tab.locator("#downloads")).to_contain_text("a WACZ needs closed WARC files")
    expect(tab.get_by_role("button", name="WACZ")).to_be_enabled()
    assert not [url for url in asked if url.endswith("/files")]  # a listing is costly on an object store


def test_a_foreign_page_cannot_start_steer_or_read(api, tab):
    page = '<form method=post enctype=text/plain><input name=\'{"seeds": ["a.example"], "token": "\' value=\'"}\'>'
    tab.route(f"http://{FOREIGN_NAME}/", lambda route: route.fulfill(content_type="text/html", body=page))
    for target in (f"{api.url}/api/jobs{rest}" for rest in ("", "/one/stop", "/one/downloads/report.html")):
        tab.goto(f"http://{FOREIGN_NAME}/")
        with tab.expect_response(target) as posted:
            tab.evaluate("url => Object.assign(document.forms[0], {action: url}).submit()", target)
        assert posted.value.status == 403
        tab.wait_for_url(target)

    assert tab.goto(f"http://{FOREIGN_NAME}:{api.port}/").status == 403  # as after DNS rebinding
    assert tab.evaluate("fetch('/api/jobs').then(reply => reply.status)") == 403
    assert [job["reason"] for job in api.ok("GET", "/api/jobs")] == [None]
