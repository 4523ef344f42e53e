"""Answers the requests of one page through the fetcher's HTTP client."""

from __future__ import annotations

import asyncio
import logging
import re
import time
from base64 import b64decode, b64encode
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hostwise_config.settings.browser import Browser
from hostwise_core.urls import host_of, normalize, registered_domain
from hostwise_fetcher.transports.browser import playwright
from hostwise_fetcher.transports.browser.cookies import PageCookies
from hostwise_fetcher.transports.browser.replies import Reply, ReplyCache
from hostwise_fetcher.transports.browser.side_effects import changes_something
from hostwise_fetcher.transports.browser.visit import Visit
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_SET_BY_THE_CLIENT = ("host", "connection", "content-length", "accept-encoding", "user-agent", "sec-ch-ua")
_MAX_NAVIGATIONS = 20
_MAX_EMBEDS = 10_000
_DELIVERY_TIMEOUT = 3
_SHARED = frozenset(("Script", "Stylesheet", "Image", "Font"))
_BUILDS_THE_PAGE = frozenset(("Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"))
_STREAM_LIST = re.compile(r"mpegurl|dash\+xml|\.(?:m3u8|mpd)(?:\?|$)", re.IGNORECASE)


def is_stream_list(url_or_type: str) -> bool:
    """Whether this is the address or the media type of an HLS playlist or a DASH manifest."""
    return bool(_STREAM_LIST.search(url_or_type))


def may_see_password(url: str, seed_url: str) -> bool:
    """The password goes only to the seed's own site, and only over https if the seed is https."""
    schemes = ("https://",) if seed_url.startswith("https:") else ("http://", "https://")
    return url.startswith(schemes) and registered_domain(host_of(url)) == registered_domain(host_of(seed_url))


@dataclass(frozen=True, slots=True)
class _PausedRequest:
    url: str
    method: str
    headers: dict[str, str]
    body: bytes | None
    kind: str
    """Chromium's resource type."""

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers.items() if key.lower() == name), "")

    @classmethod
    def of(cls, event: dict[str, Any]) -> _PausedRequest:
        request = event["request"]
        body = b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
        return cls(
            url=normalize(request["url"]) or "",
            method=request["method"],
            headers={
                name: value
                for name, value in request["headers"].items()
                if not name.lower().startswith(_SET_BY_THE_CLIENT)
            },
            body=None if request["method"] in ("GET", "HEAD") else body,
            kind=event["resourceType"],
        )


class Relay:
    def __init__(
        self, settings: Browser, visit: Visit, devtools: playwright.CDPSession, cookies: PageCookies, cache: ReplyCache
    ) -> None:
        self.first: Capture | None = None
        """Answers the next navigation, in place of a request."""
        self.loaded: dict[str, None] = {}
        """URLs fetched whole, in order."""
        self.media: dict[str, None] = {}
        """Video, audio and stream lists that the page asked for."""
        self.destinations: dict[str, None] = {}
        """Documents that the page, its frames and its popups tried to open."""
        self.embeds: dict[str, None] = {}
        """Left to the crawl: what style sheets refer to, and requests that were refused or may work another time."""
        self.reads_only = False
        """Whether requests that change or delete something fail."""
        self.offline = False
        self.requests = 0
        self.limit_reached: str | None = None
        """The setting that has made a request fail."""
        self.first_loss: str | None = None
        """The first script, or request of a script, that failed, and why."""
        self.redirect: str | None = None
        """Where on another host the page tried to go. That host has a queue of its own, so the browser does not."""
        self.failure: FetchError | None = None
        """Why the page's latest navigation got no reply."""
        self.status = 0
        """Of the page's latest navigation."""
        self.refused_navigations = 0
        """How many navigations got no reply since the page that is shown arrived."""
        self.posted_status = 0
        """Of the latest request that carried the password."""
        self.secrets = visit.session.identity.secrets
        self.password_typed = False
        self.signing_in = False
        self._settings = settings
        self._visit = visit
        self._devtools = devtools
        self._cookies = cookies
        self._cache = cache
        self._main_frame: str | None = None
        self._host: str | None = None
        self._undelivered: set[playwright.Request] = set()
        self._open: dict[asyncio.Task[None], dict[str, Any]] = {}
        self._connections = asyncio.Semaphore(settings.connections)
        self._active_at = 0.0
        self._navigations = 0
        self._bytes = 0

    def on_request(self, event: dict[str, Any]) -> None:
        if event["resourceType"] == "Document":
            self._main_frame = self._main_frame or event["frameId"]
        if self._navigates(event):
            self._navigations += 1
            self._undelivered.clear()
            within_limit = self._navigations <= _MAX_NAVIGATIONS
        else:
            self.requests += 1
            within_limit = self.requests <= self._settings.max_requests
            if not (within_limit or self.offline):
                self.limit_reached = "browser.max_requests"
        task = asyncio.create_task(self._answer(event, within_limit))
        self._open[task] = event
        task.add_done_callback(self._open.pop)

    def on_page_request(self, request: playwright.Request) -> None:
        """On a busy machine, a reply handed to Chromium can take longer than the quiet time to reach the page."""
        if request.resource_type in ("fetch", "xhr", "script") and self.requests <= self._settings.max_requests:
            self._undelivered.add(request)

    def on_page_request_end(self, request: playwright.Request) -> None:
        self._undelivered.discard(request)
        self._active_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return bool(self._open)

    def is_quiet(self) -> bool:
        idle = time.monotonic() - self._active_at
        return not self._open and idle >= max(self._settings.quiet_time, _DELIVERY_TIMEOUT if self._undelivered else 0)

    async def wait_until_quiet(self) -> None:
        """The quiet time counts from now at the earliest."""
        self._active_at = time.monotonic()
        while not self.is_quiet():
            if self._open:
                await asyncio.wait(self._open)
            await asyncio.sleep(max(self._active_at + self._settings.quiet_time - time.monotonic(), 0.02))
        self._undelivered.clear()

    async def give_up(self) -> None:
        """Fails the requests that are open."""
        events = list(self._open.values())
        await self.close()
        if any(map(self._navigates, events)):
            self.failure = FetchError(Reason.TIMEOUT, "no reply came within browser.settle_timeout")
        await asyncio.gather(*(self._send_to_browser(event["requestId"], None) for event in events))

    def cancel(self) -> None:
        for task in self._open:
            task.cancel()

    async def close(self) -> None:
        self.cancel()
        if self._open:
            await asyncio.wait(self._open)

    def _navigates(self, event: dict[str, Any]) -> bool:
        return bool(event["resourceType"] == "Document" and event["frameId"] == self._main_frame)

    async def _answer(self, event: dict[str, Any], within_limit: bool) -> None:
        request = _PausedRequest.of(event)
        reply = failure = None
        try:
            reply = await self._reply(request, self._navigates(event)) if within_limit else None
        except FetchError as error:
            failure = error
            log.debug("No reply for %s: %s", self.secrets.mask(request.url), self.secrets.mask(error.message))
        except Exception as error:
            log.warning("A request of the browser failed: %s", self.secrets.mask(repr(error)))
        if request.kind in ("Script", "XHR", "Fetch") and not self.first_loss:
            why = failure.message if failure else reply and reply.status >= 400 and f"status {reply.status}"
            self.first_loss = f"{self.secrets.mask(request.url):.300} failed ({why})" if why else None
        retriable = failure or (reply and (reply.status >= 500 or reply.status == 429))
        if retriable and request.method == "GET" and request.kind != "Document":
            self.loaded.pop(request.url, None)
            if not self._leaks_password(request):
                self.embeds[request.url] = None
        if self.signing_in and reply and self.secrets.has_password((request.body or b"").decode("latin-1")):
            self.posted_status = reply.status
        if self._navigates(event):
            self.failure, self.status = failure, reply.status if reply else 0
            if reply and reply.status == 200 and "html" not in (reply.header("content-type").lower() or "html"):
                reply = None  # Chromium's viewer for it would replace the page.
            # With a password the reply is kept, since a 401 may hold a login form.
            elif reply and reply.status >= 400 and not self._visit.session.identity.password:
                reply = None  # The error would pass for the page's own text. Its URL is left as a link.
            self.refused_navigations = 0 if reply else self.refused_navigations + 1
        await self._send_to_browser(event["requestId"], reply)
        self._active_at = time.monotonic()

    async def _send_to_browser(self, request_id: str, reply: Reply | None) -> None:
        # Either call fails if the page has given up on the request, and the first if Chromium rejects the reply.
        if reply:
            head = "\0".join(f"{name}: {value}" for name, value in reply.headers).encode("latin-1", "replace")
            fields = {
                "requestId": request_id,
                "responseCode": reply.status,
                "responsePhrase": "-",  # Chromium wants one for a status that it does not know.
                "binaryResponseHeaders": b64encode(head).decode(),
                "body": b64encode(reply.body).decode(),
            }
            with suppress(Exception):
                await self._devtools.send("Fetch.fulfillRequest", fields)
                return
        with suppress(Exception):
            # An aborted navigation leaves the page as it is. Any other error would replace it with an error page.
            await self._devtools.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Aborted"})

    async def _reply(self, request: _PausedRequest, navigates: bool) -> Reply | None:
        url, session = request.url, self._visit.session
        if not url.startswith(("http://", "https://")) or request.header("accept") == "text/event-stream":
            return None
        if self.offline or (request.method == "DELETE" and not self.signing_in):  # Opening a route can send one.
            return None
        if self.reads_only and changes_something(request.method, url, request.kind, request.body):
            return None
        if request.kind == "Other" and url.endswith("/favicon.ico"):  # Chromium asks for this by itself.
            return None
        if self._leaks_password(request):
            raise FetchError(Reason.BLOCKED, f"it could have carried the password to {host_of(url)}")
        if request.kind == "Media":  # Too large to pass through the browser. It is captured after the page.
            self.media[url] = None
            return None

        headers = request.headers
        new_site = request.kind == "Document" and await self._cookies.copy_from_jar(url)
        if request.kind == "Document" and self.first:
            first, self.first, self._host = self.first, None, host_of(url)
            return Reply.of(first, self._settings.max_resource_size).as_page()
        if request.kind == "Document" and request.method == "GET" and not self.signing_in:
            self.destinations[url] = None
        # With a password the page may go to another host, since a login must be followed through.
        if navigates and not session.identity.password and host_of(url) != self._host:
            self.redirect = url if request.method == "GET" else None
            return None
        if new_site:  # The request was made before the browser had the site's cookies.
            headers = {name: value for name, value in headers.items() if name.lower() != "cookie"}
        elif not request.header("cookie"):  # The browser chose to send none, so the jar must not.
            headers = headers | {"Cookie": ""}

        async with self._visit.pacer.turn() if navigates else nullcontext(), self._connections:
            reply = await self._cached_or_fetched(request, headers, navigates)
        if reply and request.method == "GET":
            if reply.status != 206:
                self.loaded[url] = None
            if request.kind == "Stylesheet" and reply.status == 200:
                room = max(_MAX_EMBEDS - len(self.embeds), 0)
                self.embeds |= dict.fromkeys(islice(reply.style_references(url), room))
            if is_stream_list(reply.header("content-type")) or is_stream_list(url):
                self.media[url] = None
        return reply.as_document() if reply and request.kind == "Document" else reply

    async def _cached_or_fetched(self, request: _PausedRequest, headers: dict[str, str], is_page: bool) -> Reply | None:
        if why := await self._visit.refusal(request.url, is_page):
            raise FetchError(Reason.BLOCKED, why, final=True)
        shared = request.kind in _SHARED and request.method == "GET"
        key = self._visit.session.key, request.url, request.header("origin")
        reply = self._cache.get(key) if shared else None
        if reply is None and self._bytes >= self._settings.max_page_size:
            self.limit_reached = "browser.max_page_size"
        elif reply is None:
            reply = await self._fetch(request, headers)
            if shared and reply:
                self._cache.offer(key, reply)
        return reply

    def _leaks_password(self, request: _PausedRequest) -> bool:
        if not self.password_typed or may_see_password(request.url, self._visit.session.seed_url):
            return False
        if self.signing_in and request.body:  # A script may have encoded it in any way.
            return True
        body = (request.body or b"").decode("latin-1")
        return any(map(self.secrets.has_password, (request.url, body, *request.headers.values())))

    async def _fetch(self, request: _PausedRequest, headers: dict[str, str]) -> Reply | None:
        def needed(head: Capture) -> bool:
            # A job that captures only PDFs still needs the scripts that write the links to them.
            builds_page = request.kind in _BUILDS_THE_PAGE and not head.media_type.startswith(("video/", "audio/"))
            return builds_page or self._visit.wanted(head)

        limit = self._settings.max_resource_size
        outgoing = Request(request.url, request.method, headers, request.body, max_bytes=limit, wanted=needed)
        capture, reply = await self._visit.fetch(outgoing, limit)
        self._bytes += capture.size
        if capture.truncated == "length" and capture.size >= limit:
            self.limit_reached = "browser.max_resource_size"
        return reply if reply.whole else None
