"""A page action that presses a "load more" button until it goes away."""

from typing import Any

from playwright.async_api import Page

from hostwise import PageAction


class LoadMore(PageAction):
    button: str
    max_clicks: int = 10

    async def apply(self, page: Page, metadata: dict[str, Any]) -> None:
        button, clicks = page.locator(self.button).first, 0
        while clicks < self.max_clicks and await button.is_visible():
            await button.click()
            await page.wait_for_timeout(300)
            clicks += 1
        metadata["clicks"] = clicks
