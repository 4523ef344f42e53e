"""Copies the job's cookies into a page, and the page's changes back into the jar."""

from __future__ import annotations

import logging
from typing import Any

from hostwise_core.urls import host_of, in_domain, registered_domain
from hostwise_fetcher.transports.browser import playwright
from hostwise_fetcher.transports.http import Session
from hostwise_schemas.seed_settings import Cookie

log = logging.getLogger(__name__)

_Identity = tuple[str, str, str]
"""Name, domain (after a dot if it covers subdomains) and path."""


class PageCookies:
    """A jar may cover thousands of sites, so a page gets a site's cookies when it first opens a document there."""

    def __init__(self, session: Session, context: playwright.BrowserContext) -> None:
        self._session = session
        self._context = context
        self._sites: set[str] = set()
        self._agreed: dict[_Identity, Cookie] = {}
        self._ended = False

    async def copy_from_jar(self, url: str) -> bool:
        """Returns whether the URL's site is new to the page."""
        site = registered_domain(host_of(url))
        if site in self._sites:
            return False
        self._sites.add(site)
        if cookies := [cookie for cookie in self._session.cookies() if in_domain(cookie.domain or "", site)]:
            await self._add(cookies)
            # Read back, or a cookie that Chromium refused would look like one that a script deleted.
            copied = set(map(_identity, cookies))
            self._agreed |= {key: cookie for key, cookie in (await self._held()).items() if key in copied}
        return True

    async def save_to_jar(self) -> None:
        """Only changes go to the jar, which other requests may have updated meanwhile."""
        if self._ended:
            return
        held = await self._held()
        changed = [cookie for key, cookie in held.items() if self._agreed.get(key) != cookie]
        deleted = [cookie.model_copy(update={"expires": 1}) for key, cookie in self._agreed.items() if key not in held]
        self._session.set_cookies(changed + deleted)
        self._agreed = held

    async def end(self) -> None:
        """Whatever the page changes from now on stays out of the jar."""
        await self.save_to_jar()
        self._ended = True

    async def renew(self) -> None:
        """Has the page start again from what the jar holds now."""
        await self._context.clear_cookies()
        self._sites.clear()
        self._agreed.clear()

    async def values(self) -> dict[_Identity, str]:
        return {key: cookie.value for key, cookie in (await self._held()).items()}

    async def _add(self, cookies: list[Cookie]) -> None:
        try:
            await self._context.add_cookies([_for_browser(cookie) for cookie in cookies])
        except playwright.Error:
            if len(cookies) == 1:
                log.debug("Chromium does not accept the cookie %r", cookies[0].name)
                return
            for cookie in cookies:  # One bad cookie fails them all.
                await self._add([cookie])

    async def _held(self) -> dict[_Identity, Cookie]:
        cookies = (
            Cookie(
                name=held["name"],
                value=held["value"].encode().decode("latin-1"),
                domain=held["domain"].removeprefix("."),
                subdomains=held["domain"].startswith("."),
                path=held["path"],
                secure=held["secure"],
                expires=held["expires"] if held["expires"] > 0 else None,
            )
            for held in await self._context.cookies()
        )
        return {_identity(cookie): cookie for cookie in cookies}


def _identity(cookie: Cookie) -> _Identity:
    return cookie.name, f"{'.' if cookie.subdomains else ''}{cookie.domain}", cookie.path


def _for_browser(cookie: Cookie) -> Any:
    name, domain, path = _identity(cookie)
    return {
        "name": name,
        "value": cookie.value.encode("latin-1").decode(errors="replace"),  # The jar holds bytes, as Latin-1.
        "domain": domain,
        "path": path,
        "secure": cookie.secure,
        "expires": cookie.expires or -1,
    }
