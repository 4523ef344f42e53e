"""The built-in page actions. Selectors are Playwright's, so CSS and XPath both work. Times are in seconds."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from hostwise_core.plugins.base import PageAction
from hostwise_fetcher.transports.browser import playwright
from hostwise_schemas.base import Metadata
from hostwise_schemas.units import Seconds

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Attachment:
    """As a metadata value, this is archived as the resource record `SCHEME:URL`, and replaced by that name."""

    scheme: str
    media_type: str
    body: bytes


def _milliseconds(seconds: float) -> float:
    return max(seconds * 1000, 1)  # To Playwright, 0 means for ever.


class DismissOverlay(PageAction):
    """Clicks away or removes cookie banners and the like."""

    selectors: tuple[str, ...] = ()
    """The first visible match of each is clicked."""
    remove_selectors: tuple[str, ...] = ()
    """Every match is then removed."""
    timeout: Seconds = 1.5
    """For each click."""

    @model_validator(mode="after")
    def _has_a_selector(self) -> Self:
        if not (self.selectors or self.remove_selectors):
            raise ValueError("give selectors, remove_selectors or both")
        return self

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        for selector in self.selectors:
            button = page.locator(selector).filter(visible=True).first
            if await button.count():
                with suppress(playwright.TimeoutError):
                    await button.click(timeout=_milliseconds(self.timeout))
        for selector in self.remove_selectors:
            await page.locator(selector).evaluate_all("elements => elements.forEach(element => element.remove())")


_LEADS_AWAY = """element => {
  const href = element.closest('a[href]')?.getAttribute('href').trim() ?? '';
  return href !== '' && !/^(#|javascript:)/i.test(href);
}"""
_PANEL = """(element, [root, body]) => {
  const widget = element.closest(root), panel = widget?.querySelector(body);
  return panel && {widget, copy: panel.cloneNode(true)};
}"""
_KEEP_PANELS = """panels => {
  for (const {widget, copy} of panels.filter(Boolean)) {
    const parent = widget.isConnected ? widget : document.body;
    if (parent.innerHTML.includes(copy.innerHTML)) continue;
    const holder = document.createElement('div');
    holder.style.cssText = 'position: absolute; width: 0; height: 0; overflow: hidden';
    holder.append(copy);
    parent.append(holder);
  }
}"""


class ExpandClickables(PageAction):
    """Opens tabs and accordions, and keeps an unseen copy of each panel that a later click replaces."""

    selectors: tuple[str, ...] = Field(min_length=1)
    """What to click. Hidden elements and links to other pages are skipped."""
    root: str
    """In CSS, the ancestor of a clicked element that holds its panel."""
    body: str
    """In CSS, the panel within that ancestor."""
    wait: Seconds = 0.2
    """After each click."""
    click_timeout: Seconds = 2
    """For each click."""

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        panels = []
        for selector in self.selectors:
            for element in await page.query_selector_all(selector):
                if not await element.is_visible() or await element.evaluate(_LEADS_AWAY):
                    continue
                try:
                    await element.click(timeout=_milliseconds(self.click_timeout))
                except playwright.Error:
                    log.debug("A match of %r could not be clicked", selector)
                    continue
                await asyncio.sleep(self.wait)
                panels.append(await element.evaluate_handle(_PANEL, [self.root, self.body]))
        await page.evaluate(_KEEP_PANELS, panels)


_HEIGHT = "(document.scrollingElement ?? document.documentElement).scrollHeight"


class ScrollToBottom(PageAction):
    """Scrolls down until the page stops growing."""

    wait: Seconds = 0.5
    """After each step."""
    max_steps: PositiveInt = 20
    max_duration: Seconds = 15

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        deadline = time.monotonic() + self.max_duration
        for _ in range(self.max_steps):
            height = await page.evaluate(f"{{ const top = {_HEIGHT}; scrollTo({{top, behavior: 'instant'}}); top }}")
            await asyncio.sleep(self.wait)
            if await page.evaluate(_HEIGHT) <= height or time.monotonic() >= deadline:
                return


class Evaluate(PageAction):
    """Runs JavaScript, and puts each result other than null in the metadata."""

    expressions: tuple[str, ...] = Field(min_length=1)
    key_prefix: str | None = None
    """A result's key is this and the expression's position, from 0. Without it, the key is the expression."""

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        failure = None
        for index, expression in enumerate(self.expressions):
            try:
                result = await page.evaluate(expression)
            except playwright.Error as error:
                failure = failure or error
                continue
            if result is not None:
                metadata[expression if self.key_prefix is None else f"{self.key_prefix}{index}"] = result
        if failure:
            raise failure


class WaitForSelector(PageAction):
    """Waits for an element to appear or to go."""

    selector: str
    state: Literal["visible", "attached", "detached", "hidden"] = "visible"
    timeout: Seconds = 5
    required: bool = False
    """Whether running out of time is logged as a failure."""

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        try:
            await page.locator(self.selector).first.wait_for(state=self.state, timeout=_milliseconds(self.timeout))
        except playwright.TimeoutError:
            if self.required:
                raise


class Screenshot(PageAction):
    """Archives a picture of the page as the resource record `screenshot:URL`."""

    metadata_key: str = "screenshot"
    """Where the record's name goes."""
    full_page: bool = False
    type: Literal["png", "jpeg"] = "png"
    quality: int | None = Field(default=None, ge=0, le=100)
    """For JPEG."""

    async def apply(self, page: playwright.Page, metadata: Metadata) -> None:
        quality = self.quality if self.type == "jpeg" else None
        image = await page.screenshot(full_page=self.full_page, type=self.type, quality=quality)
        metadata[self.metadata_key] = Attachment("screenshot", f"image/{self.type}", image)
