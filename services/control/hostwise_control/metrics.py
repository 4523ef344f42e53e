"""The whole crawl's figures, which only the control replica that leads knows."""

from collections import Counter
from typing import get_args

from prometheus_client import Gauge

from hostwise_control.reports.job_reports import counts_of
from hostwise_control.reports.progress import TallySum
from hostwise_control.service import Control
from hostwise_schemas.jobs import JobState
from hostwise_schemas.reasons import Reason, Status

_URLS = Gauge("hostwise_urls", "URLs of all jobs.", ["status", "reason"])
_PENDING = Gauge("hostwise_urls_pending", "URLs that wait or are in flight, in jobs that are not paused.")
_SCHEDULED = Gauge("hostwise_urls_scheduled", "URLs with a recrawl ahead.")
_JOBS = Gauge("hostwise_jobs", "Jobs.", ["state"])
_PAUSED = Gauge("hostwise_paused_jobs", "Jobs that are paused.")
_HELD = Gauge("hostwise_dispatch_held", "1 while dispatch waits for the archiver.")
_JOB_URLS = Gauge("hostwise_job_urls", "A job's URLs.", ["crawl", "status"])
_JOB_PENDING = Gauge("hostwise_job_urls_pending", "A job's URLs that wait or are in flight.", ["crawl"])
_JOB_TOTALS = Gauge("hostwise_job_totals", "A job's replies, bytes, documents and retries so far.", ["crawl", "of"])
_TOTALS = ("replies", "bytes", "documents", "retries")
_job_series: set[tuple[Gauge, tuple[str, ...]]] = set()
_KNOWN_REASONS = frozenset(Reason)
_labels_set: set[tuple[str, str]] = {(Status.DISCOVERED, Reason.QUEUED), (Status.FETCHED, Reason.OK)}


def export(control: Control | None) -> None:
    """None, for a replica that does not lead, sets all to zero."""
    jobs = list(control.registry.jobs.values()) if control else []
    by_job = control.progress.by_job if control else {}
    total = TallySum.of(tally for tallies in by_job.values() for tally in tallies.values())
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
    _HELD.set(bool(control and control.registry.cluster and control.registry.cluster.hold))
    _export_jobs(_by_job(control) if control else Counter())


def _by_job(control: Control) -> Counter[tuple[Gauge, tuple[str, ...]]]:
    """The label is `crawl`, because Prometheus sets `job` itself. Jobs past the bound share the empty name."""
    values = Counter[tuple[Gauge, tuple[str, ...]]]()
    jobs = sorted(control.registry.jobs.values(), key=lambda job: (job.state == "FINISHED", -job.born))
    for rank, job in enumerate(jobs):
        name = job.id if rank < control.settings.metrics.max_jobs else ""
        counts = counts_of(control.progress.total(job.id))
        values[_JOB_PENDING, (name,)] += counts.pending
        values.update({(_JOB_URLS, (name, status)): number for status, number in counts.statuses.items()})
        values.update({(_JOB_TOTALS, (name, kind)): counts.totals.get(kind, 0) for kind in _TOTALS})
    return values


def _export_jobs(values: Counter[tuple[Gauge, tuple[str, ...]]]) -> None:
    for gauge, labels in _job_series - values.keys():
        gauge.remove(*labels)
    _job_series.intersection_update(values)
    _job_series.update(values)
    for (gauge, labels), value in values.items():
        gauge.labels(*labels).set(value)
