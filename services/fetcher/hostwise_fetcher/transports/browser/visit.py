"""What the fetcher hands to the renderer, and what it gets back."""

import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from hostwise_fetcher.politeness.pacing import Pacer
from hostwise_fetcher.transports.browser.replies import Reply
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request, Session
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import BrowsingReport, Capture


@dataclass(slots=True)
class Visit:
    """One page's access to the web and to the archive."""

    session: Session
    refusal: Callable[[str, bool], Awaitable[str | None]]
    """Why a URL may not be requested, given whether it is a page. It is asked before every request and redirect hop."""
    wanted: Callable[[Capture], bool]
    """Whether the job captures this type, given a reply's head."""
    keep: Callable[[Capture], None]
    """Is given every reply and resource record, and takes over its spool file."""
    pacer: Pacer = field(default_factory=Pacer)
    asked: bool = True
    """Whether the user asked for a browser. If not, it runs only in its sandbox."""
    requests: int = 0
    bytes: int = 0
    """With `requests`, what has been fetched so far, not counting the page itself."""

    async def fetch(self, request: Request, read: int) -> tuple[Capture, Reply]:
        """Sends, counts and archives one request for the page. The reply holds up to `read` bytes of the body."""
        self.requests += 1
        try:
            capture = await self.session.send(request)
        except FetchError as error:
            if error.capture:
                self.keep(error.capture)
            raise
        self.bytes += len(capture.head) + capture.size
        reply = Reply.of(capture, read)  # before `keep` takes over the body's file
        self.keep(capture)
        return capture, reply


@dataclass(frozen=True, slots=True)
class Rendering:
    url: str
    """The browser's last address, without its fragment."""
    html: str
    """The DOM, followed by its shadow trees and by the links of its frames and popups."""
    loaded: tuple[str, ...]
    """What was fetched for the page."""
    metadata: Metadata
    """From page actions."""
    report: BrowsingReport


def resource(url: str, media_type: str, body: bytes) -> Capture:
    """A record of something that the crawler made itself."""
    return Capture(
        kind="resource",
        url=url,
        record_id=f"<urn:uuid:{uuid.uuid4()}>",
        started_at=time.time(),
        headers={"content-type": media_type},
        body=body,
        size=len(body),
    )


def html_resource(url: str, html: str, limit: int | None = None) -> Capture:
    """A record of a rendered page, cut at `limit` bytes."""
    return resource(url, "text/html; charset=utf-8", html.encode(errors="replace")[:limit])
