"""What a finished job missed, and when it counts as a failure, embedded or on a cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from hostwise_core.urls import host_of
from hostwise_core.wording import plural
from hostwise_schemas.api import Counts, JobDetail
from hostwise_schemas.reasons import PASSING, TRAP_LIMITS, Reason, given_up

FAILED = ("ERROR", "FETCH_ERROR")
_HOSTS_SHOWN = 10


def failed_urls(counts: Counts) -> int:
    return sum(counts.statuses.get(status, 0) for status in FAILED)


def missing(counts: Counts, remedy: str) -> str:
    """How many URLs were given up for a temporary cause, and how to get them."""
    total = given_up(counts.reasons)
    numbers = sorted(((counts.reasons.get(f"ERROR/{reason}", 0), reason) for reason in PASSING), reverse=True)
    causes = ", ".join(f"{number:,} {reason}" for number, reason in numbers if number)
    verb, them = ("is", "it") if total == 1 else ("are", "them")
    return f"{plural(total, 'URL')} {verb} missing for a cause that may pass ({causes}). To get {them}, {remedy}."


def blocking_hosts(counts: Counts, urls: Iterable[str]) -> Iterator[str]:
    """`urls` are those that got a firewall's challenge. They are read only if there are any."""
    if challenged := sum(counts.reasons.get(f"{status}/{Reason.BOT_CHALLENGE}", 0) for status in FAILED):
        hosts = Counter(map(host_of, islice(urls, challenged)))
        named = ", ".join(f"{host} ({plural(number, 'URL')})" for host, number in hosts.most_common(_HOSTS_SHOWN))
        yield (
            f"Blocked by the firewall of {plural(len(hosts), 'host')}, which sent challenges in place of pages: "
            f"{named}{' and more' if len(hosts) > _HOSTS_SHOWN else ''}. Ask their owners to let this crawler in."
        )


def trap_cuts(counts: Counts, allow_more: str, retry: str) -> Iterator[str]:
    """The links that were taken for traps, and how to get them."""
    if count := counts.set_aside.get(Reason.NO_NEW_CONTENT):
        yield (
            f"Not fetched: {plural(count, 'link')} from pages that had long brought no new content, as in a calendar. "
            f"To go further, {allow_more}, or 0 for no limit."
        )
    for reason, setting in TRAP_LIMITS.items():
        if count := counts.links_not_followed.get(reason):
            yield f"Not fetched: {plural(count, 'link')} ({reason}). To go further, raise traps.{setting} and {retry}."


def got_no_reply(job: JobDetail) -> bool:
    """Whether the job made requests and none was answered. A reply for robots.txt shows only in the buckets."""
    counts = job.counts
    asked = failed_urls(counts) > counts.reasons.get(f"ERROR/{Reason.BLOCKED}", 0)
    return asked and not (counts.statuses.get("FETCHED") or counts.totals.get("replies") or job.buckets)
