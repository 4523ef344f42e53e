"""Jobs, seeds, URLs and services as users see them."""

import re
from collections import Counter
from datetime import UTC, datetime
from itertools import islice

from hostwise_config.secrets import masked
from hostwise_control.jobs.seeding import REPORTED_SEEDS
from hostwise_control.reports.causes import refusals_in
from hostwise_control.reports.progress import TallySum
from hostwise_control.service import Control
from hostwise_core.urls import host_of
from hostwise_schemas.api import Counts, JobDetail, JobReport, Overview, SeedReport, UrlRow
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Job, TrackedSeed
from hostwise_schemas.reasons import Reason

_DOWNLOADS_COUNT_FOR = 15  # seconds after a fetcher's last heartbeat
_YEAR_9999 = 253_402_214_400
_FRESH_FOR = 10
_MADE_UP_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")


def iso_time(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(min(timestamp, _YEAR_9999), UTC).isoformat(timespec="seconds")[:-6] + "Z"


def counts_of(total: TallySum) -> Counts:
    counts, statuses = Counts(pending=total.pending, scheduled=total.scheduled), Counter[str]()
    for name, number in sorted(total.counts.items()):
        group, _, reason = name.partition("/")
        if group.isupper():
            statuses[group] += number
            counts.reasons[name] = number
        elif group == "parked":
            counts.set_aside[reason] = number
        elif group == "links" and reason != "followed":
            counts.links_not_followed[reason] = number
        else:
            counts.totals[name.replace("/", "_")] = number
    counts.statuses = dict(statuses)
    counts.refused = refusals_in(total.counts)
    return counts


def job_report(control: Control, job: Job) -> JobReport:
    counts, since = counts_of(control.progress.total(job.id)), control.clock() - _DOWNLOADS_COUNT_FOR
    arriving = sum(beat.arriving.get(job.id, 0) for beat in control.progress.heartbeats.values() if beat.at > since)
    if arriving and counts.pending:
        counts.totals["bytes"] = counts.totals.get("bytes", 0) + arriving
    seeds = sorted(islice(control.registry.seeds(job.id), 3), key=lambda seed: seed.position)
    running = job.state in ("OPEN", "SEALED") and not job.paused
    return JobReport(
        id=job.id,
        name=host_of(seeds[0].seed.url) or job.id if seeds and _MADE_UP_ID.fullmatch(job.id) else job.id,
        first_seeds=[seed.seed.url for seed in seeds],
        seconds_left=control.history.seconds_left(job.id, counts.pending) if running else None,
        owner=job.owner,
        state=job.state,
        paused=job.paused,
        exported=job.exported,
        reason=job.reason,
        created_at=iso_time(job.created_at) or "",
        finished_at=iso_time(job.finished_at),
        elapsed=round(job.clock(control.clock()), 3),
        counts=counts,
    )


def job_reports(control: Control) -> list[JobReport]:
    """Oldest first."""
    return [job_report(control, job) for job in sorted(control.registry.jobs.values(), key=lambda job: job.born)]


def job_detail(control: Control, job_id: str) -> JobDetail:
    job = control.job(job_id)
    seeds = sorted(islice(control.registry.seeds(job_id), REPORTED_SEEDS), key=lambda seed: seed.position)
    return JobDetail(
        **dict(job_report(control, job)),
        settings=masked(job.settings).model_dump(mode="json", exclude_defaults=True),
        max_claimed_sites=job.max_claimed_sites,
        seeds=[_seed_report(control, seed) for seed in seeds],
        buckets=control.progress.buckets_of(job_id),
        delay=control.settings.politeness.delay if job.settings.delay is None else job.settings.delay,
        exclusions=list(job.exclusions),
        refreshes=job.refresh.number if job.refresh else 0,
    )


def _seed_report(control: Control, seed: TrackedSeed) -> SeedReport:
    counts = counts_of(control.progress.total(seed.job, seed.seed.id))
    reason = seed.reason if seed.state == "ENDED" else None
    if reason == Reason.FINISHED and not counts.statuses.get("FETCHED"):  # it is dead, and its error says why
        reason = next((name.removeprefix("ERROR/") for name in counts.reasons if name.startswith("ERROR/")), reason)
    return SeedReport(url=seed.seed.url, state=seed.state, reason=reason, counts=counts)


def overview(control: Control) -> Overview:
    now, cluster = control.clock(), control.registry.cluster
    beats = sorted(control.progress.heartbeats.values(), key=lambda beat: (beat.service, beat.replica))
    queues = [queue for beat in beats if now - beat.at < _FRESH_FOR for queue in beat.queues]
    errors = [error for beat in beats for error in beat.recent_errors]
    return Overview(
        at=now,
        hold=cluster.hold if cluster else None,
        jobs=job_reports(control),
        replicas=[beat.model_copy(update={"queues": (), "recent_errors": (), "positions": {}}) for beat in beats],
        queues=sorted(queues, key=lambda queue: -queue.waiting - queue.active)[:20],
        errors=sorted(errors, key=lambda error: -error.at)[:20],
    )


def url_row(record: UrlRecord) -> UrlRow:
    route = min(record.routes, key=lambda route: route.hops)
    waiting_reason = (record.parked or record.waiting_for) if record.status == "DISCOVERED" else None
    return UrlRow(
        url=record.url,
        job=record.job,
        status=record.status,
        http_status=record.http_status,
        reason=waiting_reason or record.reason,
        message=record.message,
        source=record.source,
        hops=route.hops,
        parent=route.parent,
        seed=route.seed_url,
        attempts=record.attempts,
        fetched_at=iso_time(record.fetched_at),
        next_fetch=iso_time(record.next_fetch),
        metadata=record.metadata or {},
    )
