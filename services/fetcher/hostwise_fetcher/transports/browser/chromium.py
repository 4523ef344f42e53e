"""Finds, starts and stops a Chromium that has no network of its own."""

from __future__ import annotations

import asyncio
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hostwise_config.settings import Settings
from hostwise_config.settings.browser import Browser
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.browser import playwright
from hostwise_fetcher.transports.browser.sandbox import NoBrowserError, is_root, unprivileged
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

# What interception misses, such as WebSockets and prefetches, goes to this proxy. Nothing can listen on port 0.
_DEAD_PROXY = "http://127.0.0.1:0"
_LOOPBACK_TOO = "<-loopback>"
FAIL_CLOSED_FLAGS = (
    f"--proxy-server={_DEAD_PROXY}",
    f"--proxy-bypass-list={_LOOPBACK_TOO}",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# WebRTC ignores proxies, and we cannot give flags to a remote browser.
_NO_WEBRTC = "delete globalThis.RTCPeerConnection; delete globalThis.webkitRTCPeerConnection"

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome-headless-shell")
_INSTALLED = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_START_TIMEOUT = 60
_STOP_TIMEOUT = 3


def check_browser(settings: Settings) -> None:
    """Raises InputError, saying what to install, unless pages can be rendered."""
    if find_spec("playwright") is None:
        raise InputError(
            "rendering and logins need Playwright, which is in the `browser` extra: "
            "run `pip install '.[browser]'` in the Hostwise checkout"
        )
    if settings.browser.cdp_url is None:
        find_executable(settings.browser)


def find_executable(settings: Browser) -> str:
    named = settings.executable and str(Path(settings.executable).expanduser())
    for candidate in [named] if named else [*_NAMES, *_INSTALLED, *_playwright_downloads()]:
        if path := shutil.which(candidate):
            return path
    problem = f"browser.executable is {named!r}, which is not a program" if named else "no Chromium was found on PATH"
    raise InputError(
        f"{problem}. Rendering and logins need Chromium: install it (`apt install chromium`, or "
        "`playwright install chromium`), name it in browser.executable, or name a remote one in browser.cdp_url"
    )


def _playwright_downloads() -> list[str]:
    """Newest first. Asking Playwright itself would mean starting its driver."""
    chosen = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    folders = [chosen] if chosen else ["~/.cache/ms-playwright", "~/Library/Caches/ms-playwright"]
    patterns = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")
    found = (path for folder in folders for pattern in patterns for path in Path(folder).expanduser().glob(pattern))
    return sorted(map(str, found), reverse=True)


class Chromium:
    """One browser, which shows one page at a time: a paused request does not say which page made it."""

    devtools: playwright.CDPSession
    _browser: playwright.Browser

    def __init__(self, settings: Browser, *, sandboxed: bool) -> None:
        self.pages = 0
        self._sandboxed = sandboxed
        self.on_request: Callable[[dict[str, Any]], None] | None = None
        """Must answer each `Fetch.requestPaused` event. While it is None, requests fail."""
        self._settings = settings
        self._cleanup = AsyncExitStack()
        self._starting = asyncio.create_task(self._start())

    async def started(self) -> None:
        # Shielded: a start that is cut short leaves processes that nothing can close.
        await asyncio.shield(self._starting)

    @property
    def connected(self) -> bool:
        return self._browser.is_connected()

    async def new_context(self, user_agent: str) -> playwright.BrowserContext:
        """A profile of its own, in memory."""
        self.pages += 1
        context = await self._browser.new_context(
            user_agent=user_agent,
            viewport={"width": self._settings.viewport_width, "height": self._settings.viewport_height},
            proxy={"server": _DEAD_PROXY, "bypass": _LOOPBACK_TOO},
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)  # The renderer sets the deadlines.
        if self._settings.cdp_url:
            await context.add_init_script(_NO_WEBRTC)
        return context

    async def close(self) -> None:
        with suppress(Exception):
            await self._starting
        await self._cleanup.aclose()

    async def _start(self) -> None:
        # A driver for each browser, so that replacing a browser also replaces a driver that has died or grown.
        driver = await playwright.async_playwright().start()
        self._cleanup.push_async_callback(_stop, driver.stop)
        if url := self._settings.cdp_url:
            self._browser = await self._connect(driver.chromium, url)
        else:
            self._browser = await self._launch(driver.chromium)
        self._cleanup.push_async_callback(_stop, self._browser.close)
        async with asyncio.timeout(_START_TIMEOUT):
            self.devtools = await self._browser.new_browser_cdp_session()
            if self._settings.cdp_url:
                await self._claim()
            # Only interception for the whole browser sees redirect hops, workers, popups and cross-site frames.
            self.devtools.on("Fetch.requestPaused", self._paused)
            await self.devtools.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    async def _launch(self, chromium: playwright.BrowserType) -> playwright.Browser:
        executable = find_executable(self._settings)
        if self._sandboxed and is_root():
            executable = self._cleanup.enter_context(unprivileged(executable))
        try:
            return await chromium.launch(
                executable_path=executable,
                args=FAIL_CLOSED_FLAGS,
                chromium_sandbox=self._sandboxed,
                handle_sigint=False,  # Ctrl-C starts a drain, which needs the browser.
                env={name: value for name, value in os.environ.items() if not name.startswith("HOSTWISE_")},
                timeout=_START_TIMEOUT * 1000,
            )
        except playwright.Error as error:
            if "sandboxing failed" in error.message.lower() or "no usable sandbox" in error.message.lower():
                problem = "its sandbox needs unprivileged user namespaces, which this system does not allow"
            else:
                problem = error.message.partition("\n")[0]
            raise NoBrowserError(problem) from None

    async def _connect(self, chromium: playwright.BrowserType, url: str) -> playwright.Browser:
        try:
            return await chromium.connect_over_cdp(url, timeout=self._settings.page_timeout * 1000)
        except playwright.Error:  # Its text repeats the address, which may hold a token.
            raise FetchError(Reason.RENDER_FAILED, "no browser answers at browser.cdp_url") from None

    async def _claim(self) -> None:
        """Two clients of one browser would answer each other's requests. An empty context marks it as taken."""
        await self.devtools.send("Target.createBrowserContext", {"disposeOnDetach": True})
        if len((await self.devtools.send("Target.getBrowserContexts"))["browserContextIds"]) > 1:
            raise FetchError(Reason.RENDER_FAILED, "the browser at browser.cdp_url is in use by another connection")

    async def _paused(self, event: dict[str, Any]) -> None:
        if self.on_request:
            self.on_request(event)
            return
        with suppress(Exception):
            await self.devtools.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})


async def _stop(close: Callable[[], Any]) -> None:
    try:
        await asyncio.wait_for(close(), _STOP_TIMEOUT)
    except Exception as error:  # Once its input is closed, the driver kills a browser that does not quit.
        log.debug("A browser did not close in good order: %r", error)
