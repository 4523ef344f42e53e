"""The whole crawl's figures, which only the control replica that leads knows."""

from collections import Counter
from typing import get_args

from prometheus_client import Gauge

from hostwise_control.reports.board import Sum
from hostwise_control.reports.job_reports import counts_of
from hostwise_control.service import Control
from hostwise_schemas.jobs import JobState
from hostwise_schemas.reasons import Reason, Status

_URLS = Gauge("hostwise_urls", "URLs of all jobs.", ["status", "reason"])
_PENDING = Gauge("hostwise_urls_pending", "URLs that wait or are in flight, in jobs that are not paused.")
_SCHEDULED = Gauge("hostwise_urls_scheduled", "URLs with a recrawl ahead.")
_JOBS = Gauge("hostwise_jobs", "Jobs.", ["state"])
_PAUSED = Gauge("hostwise_paused_jobs", "Jobs that are paused.")
_HELD = Gauge("hostwise_dispatch_held", "1 while dispatch waits for the archiver.")
_KNOWN_REASONS = frozenset(Reason)
_labels_set: set[tuple[str, str]] = {(Status.DISCOVERED, Reason.QUEUED), (Status.FETCHED, Reason.OK)}


def export(control: Control | None) -> None:
    """None, for a replica that does not lead, sets all to zero."""
    jobs = list(control.ledger.jobs.values()) if control else []
    by_job = control.board.by_job if control else {}
    total = Sum.of(tally for tallies in by_job.values() for tally in tallies.values())
    urls = Counter[tuple[str, str]]()
    for name, number in counts_of(total).reasons.items():
        status, _, reason = name.partition("/")
        urls[status, reason if reason in _KNOWN_REASONS else "stage"] += number
    _labels_set.update(urls)
    for labels in _labels_set:
        _URLS.labels(*labels).set(urls[labels])
    _PENDING.set(sum(tally.pending for job in jobs if not job.paused for tally in by_job.get(job.id, {}).values()))
    _SCHEDULED.set(total.scheduled)
    for state in get_args(JobState):
        _JOBS.labels(state).set(sum(job.state == state for job in jobs))
    _PAUSED.set(sum(job.paused for job in jobs))
    _HELD.set(bool(control and control.ledger.cluster and control.ledger.cluster.hold))
