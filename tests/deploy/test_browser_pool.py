"""The pool's own command line, with real Chromium and the fetcher's own client."""

import asyncio
import os
import subprocess
import sys
import time

import aiohttp
import pytest

from devtools.kubernetes import pod_specs, render
from devtools.ports import is_free, reserve_port
from devtools.programs import ROOT, require
from hostwise_config.settings.browser import Browser
from hostwise_fetcher.transports.browser.chromium import Chromium
from hostwise_fetcher.transports.failure import FetchError

pytestmark = pytest.mark.programs

LARGE = "é" * 2_200_000  # beyond the default limit of a WebSocket message


@pytest.fixture(scope="module")
def address():
    container = pod_specs(render({"browserPool": {"enabled": True, "browsersPerReplica": 2}}))["browser"]["containers"][
        0
    ]
    assert f"COPY deploy/browser_pool.py {container['command'][1]}" in (ROOT / "Dockerfile").read_text()
    port = reserve_port()
    command = [
        sys.executable,
        ROOT / "deploy/browser_pool.py",
        *container["args"],
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    path = os.pathsep.join([str(require("chromium").parent), *os.get_exec_path()])
    with subprocess.Popen(command, env=os.environ | {"PATH": path}) as pool:
        try:
            while is_free(port) and pool.poll() is None:
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            pool.terminate()
    assert pool.returncode == 0


async def once_a_place_is_free(settings):
    """The pool waits only briefly for a browser that is still closing."""
    deadline = time.monotonic() + 120
    while True:
        browser = Chromium(settings, sandboxed=False)
        try:
            await browser.started()
        except FetchError:
            await browser.close()
            if time.monotonic() > deadline:
                raise
        else:
            return browser


def test_each_connection_gets_a_browser_until_all_are_lent(address):
    async def scenario():
        settings = Browser(cdp_url=f"ws://{address}", page_timeout=120)
        first, second = Chromium(settings, sandboxed=False), Chromium(settings, sandboxed=False)
        await asyncio.gather(first.started(), second.started())
        surplus = Chromium(settings, sandboxed=False)
        with pytest.raises(FetchError):
            await surplus.started()
        await first.close()
        replacement = await once_a_place_is_free(settings)
        for browser in (second, replacement):
            page = await (await browser.new_context("test")).new_page()
            assert await page.evaluate("text => text", LARGE) == LARGE
        await asyncio.gather(second.close(), replacement.close(), surplus.close())

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("path", "headers", "status"), [("/healthz", {}, 200), ("/", {}, 400), ("/", {"Origin": "http://site.test"}, 403)]
)
def test_other_requests_get_no_browser(address, path, headers, status):
    async def get():
        async with aiohttp.request("GET", f"http://{address}{path}", headers=headers) as reply:
            return reply.status

    assert asyncio.run(get()) == status
