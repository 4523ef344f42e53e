"""Finds a seed's login, and goes through its steps."""

from __future__ import annotations

import asyncio
import logging
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hostwise_config.settings.browser import Browser
from hostwise_core.urls import host_of
from hostwise_fetcher.transports.browser import playwright, scripts
from hostwise_fetcher.transports.browser.relay import may_see_password
from hostwise_fetcher.transports.browser.tab import Tab
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_EMPTY_SIZE = 1500
_MAX_STANDING_FORMS = 4
_MAX_OTHER_FORMS = 100
_MAX_STEPS = 4
_STORED = "JSON.stringify([{...localStorage}, {...sessionStorage}])"


@dataclass(frozen=True, slots=True)
class _Step:
    """Fields to fill in: a name and a password, or one of them."""

    script: playwright.JSHandle
    index: int
    has_password: bool
    visible: bool


class Login:
    """What this process knows about one seed's login."""

    def __init__(self, settings: Browser) -> None:
        self.tried = False
        """Whether a login has succeeded, or the seed's page has turned out to have no form."""
        self.successes = 0
        self.is_member = False
        """Whether a login has succeeded, or a page has offered to log out, as it does when cookies were given."""
        self.opening = asyncio.Lock()
        """Held while the seed's page is opened to look for a form."""
        self._settings = settings
        self._submitting = asyncio.Lock()
        self._failure: str | None = None
        self._visible_only = False
        """Set if the form was visible before the login. The site may then hide it afterwards, and not remove it."""
        self._standing_forms: set[str] = set()
        """Pages, without their queries, that show the form to members too."""
        self._other_forms: deque[str] = deque(maxlen=_MAX_OTHER_FORMS)
        """The latest pages whose form took a name and never asked for a password."""

    @property
    def size(self) -> int:
        """About how many bytes of memory this takes."""
        return _EMPTY_SIZE + sum(map(sys.getsizeof, (*self._standing_forms, *self._other_forms)))

    def check(self) -> None:
        if self._failure:
            raise FetchError(Reason.LOGIN_FAILED, self._failure, final=True)

    async def seek(self, tab: Tab, successes_before: int) -> None:
        """At the seed's page: logs in there, or where its "Log in" link or button leads."""
        await self.attempt(tab, tab.session.seed_url, successes_before)
        if self.is_member:
            return
        with suppress(playwright.Error):  # The page navigates before the script returns.
            script, facts = await self._survey(tab, tab.page.main_frame)
            if not may_see_password(facts["way"] or "", tab.session.seed_url):
                return
            await script.evaluate("script => script.open()")
        await tab.settle(self._settings.timer_wait)
        await self.attempt(tab, tab.session.seed_url, successes_before)

    async def attempt(self, tab: Tab, url: str, successes_before: int) -> None:
        """If the tab shows a login, goes through it and loads `url` again."""
        if _address(tab) in (*self._standing_forms, *self._other_forms) or not await self._find(tab):
            return
        async with tab.own_time(None), self._submitting, tab.pacer.timeout(4 * self._settings.page_timeout):
            self.check()
            if self.successes != successes_before:  # Another page has logged in since this one was opened.
                await tab.cookies.renew()
                await _reload(tab, url)
            before = await _session_state(tab)
            tab.relay.signing_in, tab.relay.posted_status = True, 0
            try:
                if await self._fill_in(tab, url):
                    await self._judge(tab, url, before)
            finally:
                tab.relay.signing_in = False

    async def _fill_in(self, tab: Tab, url: str) -> bool:
        """Returns whether the password was sent."""
        relay, named = tab.relay, False
        for _ in range(_MAX_STEPS):
            if not (step := await self._find(tab, after_name=named)):
                break
            self._visible_only |= step.visible
            relay.password_typed |= step.has_password
            password, sent = tab.session.identity.password if step.has_password else None, True
            with suppress(playwright.Error):  # The page may navigate before the script returns.
                arguments = [step.index, tab.session.identity.username, password]
                sent = await step.script.evaluate("(script, given) => script.submit(...given)", arguments)
            if not sent:
                continue
            await tab.settle(self._settings.timer_wait)
            if (failure := relay.failure) and not failure.final and failure.reason != Reason.BLOCKED:
                raise failure  # The server never checked the password, so the page may be tried again.
            if (status := max(relay.status, relay.posted_status)) >= 500:
                raise FetchError(Reason.HTTP_SERVER_ERROR, f"the login was answered with status {status}")
            if step.has_password:
                return True
            named = True
        if named:  # No password was asked for, so it was another kind of form, or the name is unknown.
            self._other_forms.append(_address(tab))
            await _reload(tab, url)
        return False

    async def _judge(self, tab: Tab, url: str, before: object) -> None:
        relay, failure, where = tab.relay, tab.relay.failure, _address(tab)
        refused = bool(failure) or max(relay.status, relay.posted_status) >= 400
        gone = not await self._find(tab, after_name=True)
        changed = await _session_state(tab) != before
        welcomed = not refused and gone and (self.successes or changed)
        await _reload(tab, url)
        if await self._find(tab):
            # A page such as /login may show its form to everyone. Until a login has been seen to work, one may.
            allowed = _MAX_STANDING_FORMS if self.successes > len(self._standing_forms) else 1
            if not welcomed or len(self._standing_forms) >= allowed:
                self._fail(tab, _address(tab), failure, "was still there after it was submitted")
            self._standing_forms.add(_address(tab))
        elif not welcomed and not self.is_member and (await self._survey(tab, tab.page.main_frame))[1]["way"]:
            self._fail(tab, where, failure, "did not let the crawler in")  # The page still offers to log in.
        await tab.cookies.save_to_jar()
        self.successes += 1
        self.tried = self.is_member = True
        log.info("Logged in at %s", host_of(url))

    def _fail(self, tab: Tab, address: str, failure: FetchError | None, otherwise: str) -> None:
        why = f"could not be sent: {failure.message}" if failure else otherwise
        self._failure = tab.relay.secrets.mask(f"the login form at {address} {why}")
        self.check()

    async def _find(self, tab: Tab, *, after_name: bool = False) -> _Step | None:
        """The first step that is on the seed's own site, and posts to it."""
        for frame in tab.page.frames:
            if not may_see_password(frame.url, tab.session.seed_url):
                continue
            with suppress(playwright.Error):  # The frame has gone meanwhile.
                script, facts = await self._survey(tab, frame, after_name=after_name)
                self.is_member |= facts["member"] and not facts["steps"]
                for index, step in enumerate(facts["steps"]):
                    if may_see_password(step["action"], tab.session.seed_url):
                        return _Step(script, index, step["password"], step["visible"])
                    log.warning("A login form at %s was not used: it posts to another site", host_of(frame.url))
        return None

    async def _survey(self, tab: Tab, frame: Any, *, after_name: bool = False) -> tuple[playwright.JSHandle, Any]:
        options = {
            "visibleOnly": self._visible_only,
            "afterName": after_name,
            "nameOnly": not self.is_member,
            "nameless": not tab.session.seed.username,
            "timerWait": self._settings.timer_wait * 1000,
        }
        script = await frame.evaluate_handle(scripts.LOGIN, options)
        return script, await script.evaluate("script => script.facts")


def _address(tab: Tab) -> str:
    return (tab.url or "").partition("?")[0]


async def _session_state(tab: Tab) -> object:
    """Everywhere that a site may note a login."""
    stored = None
    with suppress(playwright.Error):
        stored = await tab.page.evaluate(_STORED)
    return await tab.cookies.values(), stored


async def _reload(tab: Tab, url: str) -> None:
    if "#" in url:  # Going to a fragment of the page that is shown would not load it again.
        await tab.page.goto("about:blank")
    if not await tab.load(url):
        # Never final: the job may only have been paused meanwhile.
        cause = tab.relay.failure.message if tab.relay.failure else "it is not a page"
        raise FetchError(Reason.RENDER_FAILED, f"the page did not load again after the login: {cause}")
