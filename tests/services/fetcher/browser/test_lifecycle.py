import asyncio
import os
import signal
import subprocess
import sys

import pytest

from devtools.crawlers import until
from devtools.programs import ROOT
from devtools.web import Reply, Web, page
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.browser import check_browser
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason
from support.rendering import BrowserClient

SITE = {"/": page("/next"), "/hung": page(extra="<script>for (;;);</script>")}


def living():
    """Each process's parent and command."""
    table = subprocess.run(["ps", "-Awwo", "pid=,ppid=,stat=,args="], capture_output=True, text=True, check=True)
    rows = (line.split(None, 3) for line in table.stdout.splitlines())
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")}


def descendants(pid, containing):
    table, family = living(), [pid]
    for member in family:
        family += [child for child, (parent, _) in table.items() if parent == member]
    return {member for member in family[1:] if containing in table[member][1]}


def browsers(pid=None):
    drivers = descendants(pid or os.getpid(), "run-driver")
    return {child for child, (parent, _) in living().items() if parent in drivers}


@pytest.mark.parametrize("browser", [{}, {"executable": "/no/such/chromium"}])
def test_a_missing_browser_says_how_to_get_one(monkeypatch, tmp_path, browser):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr("hostwise_fetcher.transports.browser.chromium._INSTALLED", ())
    with pytest.raises(InputError, match="apt install chromium"):
        check_browser(Settings.model_validate({"browser": browser}))


def test_missing_playwright_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(InputError, match=r"pip install '\.\[browser\]'"):
        check_browser(Settings())


def test_importing_the_package_imports_neither_extra():
    code = "import sys, hostwise_fetcher.transports.browser; print({'playwright', 'yt_dlp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.programs
def test_a_hung_page_costs_one_attempt_and_browsers_are_recycled(tmp_path):
    with Web(SITE) as web, BrowserClient(tmp_path, recycle_after=2) as chromium:
        url = f"{web.origins[0]}/"
        chromium.render(url)  # starts the browser
        with (
            chromium.briefly(page_timeout=2, recycle_after=9),
            pytest.raises(FetchError, match="page_timeout") as failure,
        ):
            chromium.render(f"{url}hung")
        assert (failure.value.reason, failure.value.final) == (Reason.RENDER_FAILED, False)
        seen = []
        for _ in range(3):
            assert "/next" in chromium.render(url).html
            seen.append(browsers())
    assert len(seen[0]) == len(seen[2]) == 1 and seen[0] != seen[2]
    assert not browsers()


@pytest.mark.programs
def test_crashes_and_a_cancellation_leave_a_working_renderer(tmp_path):
    async def interrupted(interrupt):
        task = asyncio.create_task(chromium.rendering(f"{url}waiting", chromium.visit(url)))
        web.log.clear()
        while "/slow" not in web.targets():
            await asyncio.sleep(0.01)
        interrupt(task)
        await task

    def kill(containing):
        return lambda _: [os.kill(pid, signal.SIGKILL) for pid in descendants(os.getpid(), containing)]

    site = SITE | {"/waiting": page(extra="<script>fetch('/slow')</script>"), "/slow": Reply(wait=60)}
    with Web(site) as web, BrowserClient(tmp_path) as chromium:
        url = f"{web.origins[0]}/"
        for victim in ("--type=renderer", "run-driver"):
            with pytest.raises(FetchError, match="the browser failed"):
                chromium.run(interrupted(kill(victim)))
        with pytest.raises(asyncio.CancelledError):
            chromium.run(interrupted(asyncio.Task.cancel))
        assert "/next" in chromium.render(url).html


CRAWLER = """
import signal, sys
from support.rendering import BrowserClient
signal.signal(signal.SIGINT, lambda *_: None)
chromium = BrowserClient(sys.argv[1])
for url in sys.stdin:
    print('/next' in chromium.render(url.strip()).html, flush=True)
"""


@pytest.mark.programs
def test_a_browser_survives_ctrl_c_but_not_its_process(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    command = [sys.executable, "-c", CRAWLER, tmp_path]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests"}
    with Web(SITE) as web, subprocess.Popen(command, env=environment, **pipes) as crawler:

        def renders():
            print(f"{web.origins[0]}/", file=crawler.stdin, flush=True)
            return crawler.stdout.readline() == "True\n"

        try:
            assert renders()
            before = browsers(crawler.pid)
            os.killpg(crawler.pid, signal.SIGINT)
            assert renders() and browsers(crawler.pid) == before
            family = descendants(crawler.pid, "")
        finally:
            crawler.kill()
    until(lambda: not family & living().keys(), "its processes have ended")
