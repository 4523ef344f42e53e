"""Opens a browser in which a person logs in. Unlike a crawl's, it has a window and uses the network by itself."""

import asyncio
import os
from typing import Any

from hostwise_config.settings import Settings
from hostwise_core.errors import HostwiseError
from hostwise_fetcher.transports.browser import playwright
from hostwise_fetcher.transports.browser.chromium import check_browser, find_executable
from hostwise_fetcher.transports.browser.sandbox import is_root


async def state_after_login(settings: Settings, url: str, done: asyncio.Event) -> Any:
    """The cookies and local storage, once the last window is closed or `done` is set."""
    check_browser(settings)
    async with playwright.async_playwright() as driver:
        try:
            browser = await driver.chromium.launch(
                executable_path=find_executable(settings.browser),
                headless=False,
                chromium_sandbox=not is_root(),
                env={name: value for name, value in os.environ.items() if not name.startswith("HOSTWISE_")},
            )
        except playwright.Error as error:
            no_screen = "xserver" in error.message.lower() or "$DISPLAY" in error.message
            advice = "it needs a screen. Run this command on a desktop, and copy the file"
            raise HostwiseError(f"Chromium did not start: {advice if no_screen else _first_line(error)}") from None
        try:
            context = await browser.new_context(no_viewport=True)
            context.on("page", lambda page: page.on("close", lambda _: None if context.pages else done.set()))
            browser.on("disconnected", lambda _: done.set())
            await (await context.new_page()).goto(url, wait_until="commit")
            await done.wait()
            return await context.storage_state()
        except playwright.Error as error:
            cause = _first_line(error) if browser.is_connected() else "the browser was quit. Close only its window"
            raise HostwiseError(f"nothing was saved: {cause}") from None
        finally:
            await browser.close()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
