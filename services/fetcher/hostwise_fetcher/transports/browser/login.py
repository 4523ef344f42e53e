"""Finds, fills and submits a seed's login form."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from hostwise_core.urls import host_of
from hostwise_fetcher.transports.browser.relay import may_see_password
from hostwise_fetcher.transports.browser.tab import Tab
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

if TYPE_CHECKING:
    from playwright.async_api import JSHandle

    from hostwise_config.settings.browser import Browser
    from hostwise_fetcher.transports.http import Session

log = logging.getLogger(__name__)

_MAX_STANDING_FORMS = 4

# A field named `action`, `method` or `elements` hides the form's property of that name, so those are not used.
_FIELDS = """
  const fields = form => [...form.getRootNode().querySelectorAll('input, button')].filter(field => field.form === form);
  const typed = (form, ...types) => fields(form).filter(field => types.includes(field.type));
"""
_VISIBLE = f"form => {{ {_FIELDS} return typed(form, 'password')[0].checkVisibility({{visibilityProperty: true}}) }}"
_FIND = f"""visibleOnly => {{ {_FIELDS}
  return [...document.querySelectorAll('form')].filter(form => form.getAttribute('method')?.toLowerCase() === 'post'
    && typed(form, 'text', 'email').length === 1 && typed(form, 'password').length === 1
    && (!visibleOnly || ({_VISIBLE})(form))).slice(0, 10);
}}"""
_ADDRESSES = f"""forms => {{ {_FIELDS}
  return forms.map(form => {{
    const action = typed(form, 'submit', 'image')[0]?.getAttribute('formaction') ?? form.getAttribute('action');
    // A javascript: action leaves the posting to a script, whose requests the relay checks.
    const url = URL.parse(action || location.href, document.baseURI);
    return [location.href, url && url.protocol !== 'javascript:' ? url.href : location.href];
  }});
}}"""
_SUBMIT = f"""async (form, [username, password]) => {{ {_FIELDS}
  // Frameworks such as React notice a value only if it comes through the native setter.
  const fill = (field, value) => {{
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(field, value);
    for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, {{bubbles: true}}));
  }};
  if (username !== null) fill(typed(form, 'text', 'email')[0], username);
  fill(typed(form, 'password')[0], password);
  await new Promise(done => setTimeout(done));
  form.setAttribute('novalidate', '');
  const button = typed(form, 'submit', 'image')[0];
  if (button && !button.disabled) button.click();
  else HTMLFormElement.prototype.requestSubmit.call(form);
}}"""


class Login:
    """What this process knows about one seed's login."""

    def __init__(self, settings: Browser) -> None:
        self.tried = False
        """Whether a login has succeeded, or the seed's page has turned out to have no form."""
        self.successes = 0
        self.opening = asyncio.Lock()
        """Held while the seed's page is opened to look for a form."""
        self._settings = settings
        self._submitting = asyncio.Lock()
        self._failure: str | None = None
        self._visible_only = False
        """A site that shows strangers its form may only hide it from members."""
        self._standing_forms: set[str] = set()
        """Pages, without their queries, that show the form to members too."""

    def check(self) -> None:
        if self._failure:
            raise FetchError(Reason.LOGIN_FAILED, self._failure, final=True)

    async def attempt(self, tab: Tab, session: Session, url: str, successes_before: int) -> None:
        """If the tab shows a login form, submits it and loads `url` again."""
        if _address(tab) in self._standing_forms or not await _find_form(tab, session, self._visible_only):
            return
        async with tab.own_time(None), self._submitting, tab.pacer.timeout(3 * self._settings.page_timeout):
            self.check()
            if self.successes != successes_before:  # Another page has logged in since this one was opened.
                await tab.cookies.renew()
                await _reload(tab, url)
            if form := await _find_form(tab, session, self._visible_only):
                await self._submit(form, tab, session, url)

    async def _submit(self, form: JSHandle, tab: Tab, session: Session, url: str) -> None:
        from playwright.async_api import Error

        relay, cookies_before = tab.relay, await tab.cookies.values()
        relay.password_typed = relay.signing_in = True
        with suppress(Error):  # The page may navigate before the script returns.
            self._visible_only |= await form.evaluate(_VISIBLE)
            await form.evaluate(_SUBMIT, [session.seed.username, session.password])
        await tab.settle(self._settings.timer_wait)
        if (failure := relay.failure) and not failure.final and failure.reason != Reason.BLOCKED:
            raise failure  # The password was not judged, so the page may be tried again.
        if relay.status >= 500:
            raise FetchError(Reason.HTTP_SERVER_ERROR, f"the login was answered with status {relay.status}")
        welcomed = (
            not failure
            and relay.status < 400
            and (self.successes or await tab.cookies.values() != cookies_before)
            and not await _find_form(tab, session, self._visible_only)
        )
        await _reload(tab, url)
        relay.signing_in = False
        if await _find_form(tab, session, self._visible_only):
            # A page such as /login may show its form to everyone. Until a login has been seen to work, one may.
            allowed = _MAX_STANDING_FORMS if self.successes > len(self._standing_forms) else 1
            if not welcomed or len(self._standing_forms) >= allowed:
                why = f"could not be sent: {failure.message}" if failure else "was still there after it was submitted"
                self._failure = relay.password.mask(f"the login form at {_address(tab)} {why}")
                self.check()
            self._standing_forms.add(_address(tab))
        await tab.cookies.give_back()
        self.successes += 1
        self.tried = True
        log.info("Logged in at %s", host_of(url))


def _address(tab: Tab) -> str:
    return (tab.url or "").partition("?")[0]


async def _reload(tab: Tab, url: str) -> None:
    if not await tab.load(url):
        # Never final: the job may only have been paused meanwhile.
        cause = tab.relay.failure.message if tab.relay.failure else "it is not a page"
        raise FetchError(Reason.RENDER_FAILED, f"the page did not load again after the login: {cause}")


async def _find_form(tab: Tab, session: Session, visible_only: bool) -> JSHandle | None:
    """The first login form that is on the seed's own site, and posts to it."""
    from playwright.async_api import Error

    for frame in tab.page.frames:
        if not may_see_password(frame.url, session.seed_url):
            continue
        with suppress(Error):  # The frame has gone meanwhile.
            forms = await frame.evaluate_handle(_FIND, visible_only)
            for index, addresses in enumerate(await forms.evaluate(_ADDRESSES)):
                if all(may_see_password(address, session.seed_url) for address in addresses):
                    return await forms.get_property(str(index))
                log.warning("A login form at %s was left alone: it posts to another site", host_of(frame.url))
    return None
