"""What a reply's status means for its URL."""

from typing import NamedTuple

from hostwise_core.content import challenges
from hostwise_core.files import FileStore
from hostwise_parser.extraction import content_of
from hostwise_schemas.crawldb import Result
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

_CUTS = {"length": Reason.BODY_TOO_LARGE, "time": Reason.DOWNLOAD_TOO_SLOW}


class Judgement(NamedTuple):
    result: Result
    reason: str
    message: str | None = None
    source: str | None = None


_OK = Judgement("FETCHED", Reason.OK.value)


def is_shown(capture: Capture) -> bool:
    """Whether a browser shows the reply as a page. It does so with a redirect that names no target."""
    status = capture.status
    return 200 <= status < 300 or (300 <= status < 400 and status != 304 and not capture.headers.get("location"))


def judge(capture: Capture, *, archived: bool) -> Judgement:
    status = capture.status
    if 200 <= status < 300:
        if capture.truncated in _CUTS:
            reason = Reason.LIVE_STREAM if capture.live_stream else _CUTS[capture.truncated]
            return Judgement("FETCHED", reason, f"cut after {capture.size} bytes")
        return _OK if archived else Judgement("FETCHED", Reason.TYPE_NOT_CAPTURED)
    if status == 304:
        return Judgement("FETCHED", Reason.NOT_MODIFIED)
    if 300 <= status < 400:
        return Judgement("REDIRECTION", Reason.REDIRECT)
    message = f"the server answered {status}"
    if status in (408, 429) or (status == 403 and "retry-after" in capture.headers):
        return Judgement("FETCH_ERROR", Reason.TIMEOUT if status == 408 else Reason.RATE_LIMITED, message, "fetcher")
    if 400 <= status < 500:
        return Judgement("ERROR", Reason.HTTP_CLIENT_ERROR, message, "fetcher")
    return Judgement("FETCH_ERROR", Reason.HTTP_SERVER_ERROR, message, "fetcher")


def judge_refusal(judgement: Judgement, capture: Capture, files: FileStore | None) -> Judgement:
    """A firewall's challenge gets its own reason. The reply's status still says whether it is retried."""
    if capture.status in (404, 410):
        return judgement
    firewall = challenges.firewall_in_headers(capture.headers)
    if firewall is None and capture.size <= challenges.MAX_SIZE:
        firewall = challenges.firewall_in_page(content_of(capture, files, challenges.MAX_SIZE)[0])
    return as_challenge(judgement.result, firewall) if firewall else judgement


def as_challenge(result: Result, firewall: str) -> Judgement:
    return Judgement(result, Reason.BOT_CHALLENGE, f"{firewall} sent a challenge in place of the page", "parser")
