"""The crawl log: one JSON line for each request that was made."""

from typing import Any, NamedTuple

from hostwise_archiver.sinks.warc import date_of
from hostwise_schemas.crawl_log import LogLine
from hostwise_schemas.fetching import Fetched

_MAX_TEXT = 2000


class Stored(NamedTuple):
    """What the archiver knows of a reply's body and its record."""

    digest: str | None = None
    warc: str | None = None
    offset: int | None = None


def was_requested(fetched: Fetched) -> bool:
    """False for a refusal such as robots.txt's, and for what the crawler made itself, such as a screenshot."""
    capture = fetched.capture
    return fetched.failed_request is not None if capture is None else capture.kind == "response" or not fetched.aside


def log_line(fetched: Fetched, stored: Stored) -> bytes:
    request, capture, failed = fetched.request, fetched.capture, fetched.failed_request
    sent, route, problem = capture or failed, request.routes[0], failed or fetched.verdict
    assert sent
    own = not fetched.aside or (failed is not None and failed.url == request.url)
    line = LogLine(
        url=sent.url,
        at=date_of(sent.started_at),
        job=request.job,
        kind=route.role if own else "robots" if fetched.for_robots or sent.url.endswith("/robots.txt") else "browser",
        seconds=sent.seconds,
        parent=route.parent if own else request.url,
        seed=route.seed_url,
        hops=route.hops,
        reason=problem.reason if problem else None,
        message=problem.message if problem else None,
        slowed_by=fetched.pace.slowed_by if fetched.pace else None,
        **(_reply_fields(fetched, stored) if capture else {"method": failed and failed.method}),
    )
    return line.model_dump_json().encode() + b"\n"


def _reply_fields(fetched: Fetched, stored: Stored) -> dict[str, Any]:
    capture = fetched.capture
    assert capture
    return {
        "method": capture.request[:20].partition(" ")[0] or "GET",
        "http_status": capture.status,
        "content_type": capture.media_type[:_MAX_TEXT] or None,
        "bytes": capture.size or len(capture.body),
        "address": capture.address,
        "location": capture.headers.get("location", "")[:_MAX_TEXT] or None,
        "truncated": capture.truncated,
        "digest": stored.digest,
        "warc": stored.warc,
        "offset": stored.offset,
    }
