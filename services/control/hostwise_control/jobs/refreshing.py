"""Begins a job's refresh, and moves it from phase to phase. Status does each phase's work."""

from hostwise_control.jobs.registry import JobRegistry
from hostwise_control.jobs.seeding import AN_INSTANT, Seeding, settings_of
from hostwise_schemas.jobs import Job, Refresh
from hostwise_schemas.reasons import Reason

_NEXT_PHASE = {"listings": "pages", "pages": "deletions", "deletions": "done"}


def begin_refresh(job: Job, registry: JobRegistry, seeding: Seeding, now: float, *, confirmed: bool) -> Job:
    """Continues a refresh that is under way. A new one restarts the job's time limits, and undoes a stop."""
    if job.refresh and job.refreshing and not job.stopped:
        refresh = job.refresh.model_copy(update={"confirmed": confirmed or job.refresh.confirmed})
        return registry.write_job(job, refresh=refresh, version=registry.next_serial())
    job = job.model_copy()
    job.refresh = Refresh(number=job.refresh.number + 1 if job.refresh else 1, started_at=now, confirmed=confirmed)
    job.stopped, job.elapsed, job.running_since = False, 0.0, None if job.paused else now
    job.reached = tuple(name for name in job.reached if name != Reason.TIME_LIMIT)
    _restart_seeds(job, registry, seeding)
    version = registry.next_serial()
    return registry.write_job(job, version=version, retried=version)  # as a retry does, it reads robots.txt again


def next_phase(job: Job, registry: JobRegistry, seeding: Seeding) -> Job:
    """Call it when the current phase has no work left."""
    assert job.refresh
    phase = _NEXT_PHASE[job.refresh.phase]
    if phase == "pages":
        _restart_seeds(job, registry, seeding)
    version = job.version if phase == "done" else registry.next_serial()
    return registry.write_job(job, refresh=job.refresh.model_copy(update={"phase": phase}), version=version)


def _restart_seeds(job: Job, registry: JobRegistry, seeding: Seeding) -> None:
    """Requeues seeds that were stopped or could not log in, and those with a time limit, which needs them active."""
    for seed in list(registry.seeds(job.id)):
        if settings_of(job, seed).time_limit or seed.reason in (Reason.STOPPED, Reason.LOGIN_FAILED):
            seeding.requeue(seed.model_copy(update={"ran": AN_INSTANT}))
