"""When a finished job counts as a failure, embedded or on a cluster."""

from hostwise_core.wording import plural
from hostwise_schemas.api import Counts, JobDetail
from hostwise_schemas.reasons import PASSING, Reason, given_up

FAILED = ("ERROR", "FETCH_ERROR")


def failed_urls(counts: Counts) -> int:
    return sum(counts.statuses.get(status, 0) for status in FAILED)


def missing(counts: Counts, remedy: str) -> str:
    """How many URLs were given up for a temporary cause, and how to get them."""
    total = given_up(counts.reasons)
    numbers = sorted(((counts.reasons.get(f"ERROR/{reason}", 0), reason) for reason in PASSING), reverse=True)
    causes = ", ".join(f"{number:,} {reason}" for number, reason in numbers if number)
    verb, them = ("is", "it") if total == 1 else ("are", "them")
    return f"{plural(total, 'URL')} {verb} missing for a cause that may pass ({causes}). To get {them}, {remedy}."


def got_no_reply(job: JobDetail) -> bool:
    """A reply for robots.txt counts, and only the buckets have those. A job that asked no host has not failed."""
    counts = job.counts
    asked = failed_urls(counts) > counts.reasons.get(f"ERROR/{Reason.BLOCKED}", 0)
    return asked and not (counts.statuses.get("FETCHED") or counts.totals.get("replies") or job.buckets)
