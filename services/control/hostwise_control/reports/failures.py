"""When a finished job counts as a failure, embedded or on a cluster."""

from hostwise_schemas.api import Counts, JobDetail
from hostwise_schemas.reasons import Reason

FAILED = ("ERROR", "FETCH_ERROR")


def failed_urls(counts: Counts) -> int:
    return sum(counts.statuses.get(status, 0) for status in FAILED)


def got_no_reply(job: JobDetail) -> bool:
    """A reply for robots.txt counts, and only the buckets have those. A job that asked no host has not failed."""
    counts = job.counts
    asked = failed_urls(counts) > counts.reasons.get(f"ERROR/{Reason.BLOCKED}", 0)
    return asked and not (counts.statuses.get("FETCHED") or counts.totals.get("replies") or job.buckets)
