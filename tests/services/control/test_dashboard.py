"""The dashboard in a real Chromium."""

import re
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from devtools.crawlers import SERVICES, Cluster, Embedded, until
from devtools.ports import free_port
from devtools.web import Reply, Web, page
from hostwise_core.errors import HostwiseError
from hostwise_schemas.jobs import Cluster as ClusterEntry
from hostwise_schemas.progress import Heartbeat, QueueReport, RecentError, Tally
from support.api import Api
from support.dashboard import FOREIGN_NAME, confined_chromium

pytestmark = pytest.mark.programs

SEED = "https://site.example/"
MARKUP = '"><img src=x onerror=alert(1)><b>'


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with confined_chromium() as running:
        yield running


@pytest.fixture
def tab(browser):
    """A script error, or anything that the page's own policy had to refuse, fails the test."""
    faults = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield opened
    assert faults == []


def row(tab, section, text):
    return tab.locator(f"#{section} > *", has_text=text)


def endless_site(request):
    if request.headers["Host"].startswith("resting."):
        return None if request.target == "/robots.txt" else Reply(status=429, headers={"Retry-After": "900"})
    number = request.target[1:] or "0"
    return page(f"/{int(number) + 1}", "/missing") if number.isdigit() else None


def listens(api):
    with suppress(ConnectionError):
        return api.send("GET", "/")


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ["embedded", "kafka"])
def test_a_crawl_is_watched_and_steered(adapter, tab, tmp_path, request):
    settings = {"politeness.delay": 0.1, "dns.hosts": {"*": None, "*.example": "127.1.0.1"}}
    if adapter == "embedded":
        crawler, words, replicas = Embedded(tmp_path, settings | {"api.port": free_port()}), ["--dashboard"], ["crawl"]
    else:
        crawler, words, replicas = Cluster(tmp_path, request.getfixturevalue("broker").address, settings), [], SERVICES
    with Web(endless_site) as web, crawler:
        seeds = [f"http://{name}.example:{web.port}/" for name in ("busy", "resting")]
        command = crawler.start(*words, job={"id": "a/b 100%", "seeds": [{"url": url} for url in seeds]})
        api = Api(crawler.settings["api.port"])
        until(lambda: listens(api), "the dashboard is served")
        tab.goto(api.url)

        job = row(tab, "jobs", "a/b 100%")
        expect(job).to_contain_text(re.compile(r"Running.*[1-9]\d* fetched.*1 error", re.DOTALL))
        expect(tab.get_by_role("img", name=re.compile("Replies per second.* at most (?!0$)"))).to_be_visible()
        expect(tab.locator("#services [data-field=service]")).to_have_text(list(replicas))
        expect(tab.locator("#services .state")).to_have_text(["Healthy"] * len(replicas))
        expect(row(tab, "hosts", "resting.example")).to_contain_text(re.compile(r"Retry-After.*min more"))
        row(tab, "errors", "/missing").get_by_role("button").click()
        expect(tab.locator("#answers")).to_contain_text("404")
        tab.get_by_label("Explain this URL").fill("https://elsewhere.example/")
        tab.keyboard.press("Enter")
        expect(tab.locator("#answers")).to_contain_text("out_of_scope")

        job.get_by_role("button", name="Pause").click()
        expect(job).to_contain_text("Paused")
        assert api.ok("GET", "/api/jobs")[0]["paused"]
        tab.keyboard.press("Enter")  # the button has kept the focus
        expect(job).to_contain_text("Running")
        job.get_by_role("button", name="Stop").click()
        tab.get_by_role("button", name="Stop the job").click()
        command.finish()
        if adapter == "embedded":
            expect(tab.get_by_role("alert")).to_contain_text("The crawl has ended")
        else:
            expect(job).to_contain_text("Finished: stopped")
            expect(job.get_by_role("button")).to_have_count(0)


def test_it_asks_for_the_token_once(serve, tab):
    tab.goto(serve(token="sésame ✓").url)
    for token, outcome in (("wrong", "That token was refused"), ("sésame ✓", "No jobs yet")):
        tab.get_by_label("API token").fill(token)
        tab.keyboard.press("Enter")
        expect(tab.get_by_text(outcome)).to_be_visible()
    tab.reload()
    expect(tab.get_by_text("No jobs yet")).to_be_visible()
    assert "?" not in tab.url


def test_a_stop_can_be_called_off_and_a_refusal_is_shown(serve, tab):
    api = serve()
    api.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    tab.goto(api.url)
    tab.get_by_role("button", name="Stop one").click()
    tab.keyboard.press("Enter")  # Cancel has the focus
    tab.get_by_role("button", name="Pause one").click()
    expect(row(tab, "jobs", "one")).to_contain_text("Paused")
    api.access.failure = HostwiseError("control is busy")
    tab.get_by_role("button", name="Resume one").click()
    expect(tab.get_by_text("Could not resume one: control is busy")).to_be_visible()


def beat(api, service, ahead=0, **figures):
    heartbeat = Heartbeat(service=service, replica="pod", at=time.time() + ahead, **figures)
    api.access.control.board.heartbeats = api.access.control.board.heartbeats | {service: heartbeat}


def hold(api, why):
    api.access.control.ledger.write_cluster(ClusterEntry(serial=0, partitions=1, queue_mode="host"), hold=why)


def test_trouble_is_shown_until_it_passes(serve, tab):
    api = serve()
    beat(api, "control", 600)
    beat(api, "status", -60)
    beat(api, "frontier", 600, ready=False, lag=12_345)
    beat(api, "fetcher", 600, handled=1000, errors=900)
    beat(api, "archiver", 600, problem="the disk is full")
    hold(api, "waiting for the archiver")
    tab.goto(api.url)
    health = ["Healthy", "Gone", "Starting", "Healthy", "No replica", "Blocked"]
    expect(tab.locator("#services .state")).to_have_text(health)
    expect(row(tab, "services", "frontier")).to_contain_text("12,345")
    expect(row(tab, "services", "archiver")).to_contain_text("the disk is full")
    beat(api, "fetcher", 600, handled=1200, errors=910)
    expect(row(tab, "services", "fetcher").locator("[data-field=errors]")).to_have_text("5%")

    expect(tab.get_by_role("alert")).to_have_text("Dispatch is held, waiting for the archiver.")
    api.access.failure = HostwiseError("the broker has gone")
    expect(tab.get_by_role("alert")).to_contain_text("Control does not answer (the broker has gone)")
    hold(api, None)
    api.access.failure = None
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_text_from_the_web_stays_text_and_fits_a_phone(serve, tab):
    api, text = serve(), MARKUP + "w" * 150
    api.ok("POST", "/api/jobs", {"job": {"id": text}, "seeds": [SEED]})
    tally = Tally(partition=0, job=text, pending=750_000_000, counts={"FETCHED/ok": 250_000_000, "bytes": 10**15})
    api.access.control.board.by_job[text] = {0: tally}
    queue = QueueReport(queue=text, waiting=1, active=0, delay=1, waiting_for="a reply")
    error = RecentError(at=time.time(), job=text, url=f"javascript:{text}", reason=text, message=text)
    beat(api, "fetcher", 600, problem=text, queues=(queue,), recent_errors=(error,))
    hold(api, text)
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(api.url)
    tab.get_by_label("Explain this URL").fill(SEED)
    tab.keyboard.press("Enter")
    for part in ("hold", "jobs", "hosts", "services", "errors", "answers"):
        expect(tab.locator(f"#{part}")).to_contain_text(text)
    expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    assert tab.locator("img, b, a").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 320


def test_a_foreign_page_cannot_steer_or_read(serve, tab):
    api = serve()
    api.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    stop = f"{api.url}/api/jobs/one/stop"
    tab.route(
        f"http://{FOREIGN_NAME}/", lambda route: route.fulfill(content_type="text/html", body="<form method=post>")
    )
    tab.goto(f"http://{FOREIGN_NAME}/")
    with tab.expect_response(stop) as posted:
        tab.evaluate("url => Object.assign(document.forms[0], {action: url}).submit()", stop)
    assert posted.value.status == 403
    tab.wait_for_url(stop)

    assert tab.goto(f"http://{FOREIGN_NAME}:{api.port}/").status == 403  # as after DNS rebinding
    assert tab.evaluate("fetch('/api/jobs').then(reply => reply.status)") == 403
    assert api.ok("GET", "/api/jobs/one")["reason"] is None
