"""Moves jobs and seeds along: claims, limits, completion and deletion."""

import math
from collections.abc import Callable
from itertools import islice
from weakref import WeakSet

from hostwise_config.settings import Settings
from hostwise_control.jobs.completion import Barrier, CompletionCheck, IdleCounts, Subject
from hostwise_control.jobs.refreshing import next_phase
from hostwise_control.jobs.registry import JobRegistry
from hostwise_control.jobs.seeding import Seeding, settings_of, size_limit_reached
from hostwise_control.reports.progress import ProgressStore, TallySum
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.jobs import Job, SeedSpec, TrackedSeed
from hostwise_schemas.progress import Echo
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Limit, SeedSettings

_LIMITS_EVERY = 0.2
_IDLE_CLOSE_EVERY = 30  # an idle job's files are closed, but seeds that come one by one must not each get a file
_STEP = 2000
_BY_A_RULE = (f"parked/{Reason.EXCLUDED}", f"parked/{Reason.SCOPE_BLOCK}")
LIMIT_ENDINGS = (Reason.SIZE_LIMIT, Reason.TIME_LIMIT, Reason.PAGE_LIMIT)


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        registry: JobRegistry,
        progress: ProgressStore,
        outbox: Outbox,
        clock: Clock,
        partitions: int,
    ) -> None:
        self._registry, self._progress, self._outbox, self._clock = registry, progress, outbox, clock
        self._partitions = partitions
        self.completion = CompletionCheck(outbox, partitions, self._idle_counts)
        self.seeding = Seeding(settings, registry, outbox, clock, self.completion.invalidate)
        self.on_finished: Callable[[Job], None] = lambda _: None
        self._closing: dict[str, Barrier] = {}
        self._barriers: WeakSet[Barrier] = WeakSet()
        self._idle_closed_at: dict[str, float] = {}
        self._idle_unclosed: set[str] = set()
        self._deleted_up_to: dict[str, str] = {}
        self._limits_checked_at = -math.inf
        self.is_running = False
        """It stays False when control only edits the folder of a crawl that is not running."""

    @property
    def busy(self) -> bool:
        """Whether it waits for echoes, and so should step again soon."""
        return self.completion.busy or bool(self._closing)

    def take_echo(self, echo: Echo) -> None:
        self.completion.take_echo(echo)
        for barrier in self._barriers:
            barrier.take_echo(echo)

    def new_barrier(self, topic: Topic, close_job: str | None) -> Barrier:
        """The barrier receives echoes for as long as the caller holds a reference to it."""
        barrier = Barrier(self._outbox, topic, self._partitions, self._registry.serial, close_job)
        self._barriers.add(barrier)
        return barrier

    def new_version(self, job: Job, **changes: object) -> Job:
        """Writes a change of the job's rules. Status then looks again at the URLs that it has set aside."""
        changes.setdefault("state", "SEALED" if job.state == "IDLE" else job.state)
        job = self._registry.write_job(job, version=self._registry.next_serial(), **changes)
        self.reconsider(job.id)
        return job

    def reconsider(self, job: str) -> None:
        """Checks the job's limits and completion afresh, because its rules have changed."""
        self._progress.buckets_changed = True
        self._closing.pop(job, None)
        for seed in ("", *self._registry.active.get(job, ())):
            self.completion.invalidate((job, seed))
            if seed:
                self._progress.changed_seeds.add((job, seed))

    def step(self) -> None:
        registry, now = self._registry, self._clock()
        if not self.is_running:
            self.is_running = True
            for job_id in registry.unfinished:
                self.reconsider(job_id)
        if now - self._limits_checked_at >= _LIMITS_EVERY:
            self._limits_checked_at = now
            for job in self._unfinished():
                if job.state in ("OPEN", "SEALED", "IDLE"):
                    self._apply_limits(job, now)
            self._progress.buckets_changed = False
        self._review_seeds()
        for job_id, seed in self.completion.step(now, registry.serial):
            if seed:
                self._finish_seed(registry.jobs[job_id], seed)
            else:
                self._quiet(registry.jobs[job_id])
        for job in self._unfinished():
            self._advance(job, now)

    def _unfinished(self) -> list[Job]:
        return [self._registry.jobs[job_id] for job_id in self._registry.unfinished]

    def _advance(self, job: Job, now: float) -> None:
        if job.state == "DELETING":
            self._delete(job)
        elif job.state == "DRAINING":
            self._drain(job, now)
        else:
            backlog = self.seeding.claim(job)
            job = self._registry.jobs[job.id]
            if job.state == "IDLE":
                self._idle(job, now)
            elif job.state == "SEALED" and not backlog and self._idle_counts((job.id, "")) is not None:
                self.completion.ask((job.id, ""))

    def _idle_counts(self, subject: Subject) -> IdleCounts | None:
        job_id, seed = subject
        job, tallies = self._registry.jobs.get(job_id), self._progress.by_job.get(job_id, {}).values()
        if job is None or (job.importing and not job.stopped):
            return None
        if job.paused and not seed and any(name in tally.counts for tally in tallies for name in _BY_A_RULE):
            return None  # the rule may yet be undone
        if any(tally.swept < job.version for tally in tallies):
            # Status is still applying the new rules. That may change none of the seed's tallies, so look again soon.
            if seed:
                self._progress.changed_seeds.add(subject)
            return None
        if not seed and any(tally.pending for tally in tallies):
            return None
        total = self._progress.total(job_id, seed)
        return None if total.pending else (total.opened, total.scheduled)

    def _review_seeds(self) -> None:
        changed, self._progress.changed_seeds = self._progress.changed_seeds, set()
        for job_id, seed_id in sorted(changed):
            job, seed = self._registry.jobs.get(job_id), self._registry.active.get(job_id, {}).get(seed_id)
            if job and seed is None:
                self._limit_untracked_pages(job, seed_id)
            if job is None or seed is None:
                continue
            total, settings = self._progress.total(job_id, seed_id), settings_of(job, seed)
            full = settings.max_pages is not None and total.pages >= settings.max_pages
            if (failures := total.counts[f"ERROR/{Reason.LOGIN_FAILED}"]) > seed.failed_logins:
                self.seeding.end(job, seed.model_copy(update={"failed_logins": failures}), Reason.LOGIN_FAILED)
                continue
            if full != seed.full:
                self._registry.write_seed(seed, full=full)
            # A seed that recrawls gives up its claim, unless it has limits that have to be watched.
            if not total.pending and not (total.scheduled and (settings.time_limit or _has_own_limits(job, settings))):
                self.completion.ask((job_id, seed_id))

    def _limit_untracked_pages(self, job: Job, seed_id: str) -> None:
        """Ends an untracked seed at a `max_pages` that an update gave it. Status counts only within each partition."""
        if job.version == job.born or job.state == "DELETING":
            return
        total = self._progress.total(job.id, seed_id)
        if not total.untracked_pages:
            return
        seed = self._registry.seed(job.id, seed_id) or TrackedSeed(
            serial=0,
            job=job.id,
            seed=SeedSpec(url=seed_id),
            state="ENDED",
            position=self._registry.tracked_count(job.id),
        )
        most = settings_of(job, seed).max_pages
        if most and total.pages >= most and seed.state == "ENDED" and seed.reason in (None, Reason.FINISHED):
            self._registry.write_seed(seed, reason=Reason.PAGE_LIMIT.value)

    def _finish_seed(self, job: Job, seed_id: str) -> None:
        if seed := self._registry.active.get(job.id, {}).get(seed_id):
            total = self._progress.total(job.id, seed_id)
            reason = Reason.PAGE_LIMIT.value if seed.full and total.untracked_pages else _ending(total)
            self.seeding.end(job, seed, reason)

    def _quiet(self, job: Job) -> None:
        if job.state != "SEALED" or self._registry.waiting(job.id, 1):
            return
        if job.refreshing and not job.stopped:
            next_phase(job, self._registry, self.seeding)
            self.reconsider(job.id)
            return
        total = self._progress.total(job.id)
        if _has_future(job, total):
            self._registry.write_job(job, state="IDLE")
            self._idle_unclosed.add(job.id)
            return
        for seed_id in list(self._registry.active.get(job.id, ())):
            self._finish_seed(job, seed_id)
        self._registry.write_job(job, state="DRAINING", reason=_job_ending(job, total))

    def _idle(self, job: Job, now: float) -> None:
        total = self._progress.total(job.id)
        if total.pending or not _has_future(job, total):
            self._registry.write_job(job, state="SEALED")
        elif job.id in self._idle_unclosed and now - self._idle_closed_at.get(job.id, 0) > _IDLE_CLOSE_EVERY:
            self._idle_unclosed.remove(job.id)
            self._idle_closed_at[job.id] = now
            self.new_barrier(Topic.FETCHED, job.id).poll(now)

    def _drain(self, job: Job, now: float) -> None:
        if job.id not in self._closing:
            self._closing[job.id] = self.new_barrier(Topic.FETCHED, job.id)
        if self._closing[job.id].poll(now):
            del self._closing[job.id]
            ended = {"finished_at": now, "elapsed": job.clock(now), "running_since": None, "paused": False}
            self.on_finished(self._registry.write_job(job, state="FINISHED", **ended))

    def _delete(self, job: Job) -> None:
        seeds = list(islice(self._registry.seeds(job.id, self._deleted_up_to.get(job.id, "")), _STEP))
        for seed in seeds:
            self._registry.delete_seed(seed)
            self._deleted_up_to[job.id] = seed.seed.id
        if not seeds and not self._progress.by_job.get(job.id):
            for notes in (self._deleted_up_to, self._idle_closed_at):
                notes.pop(job.id, None)
            self._idle_unclosed.discard(job.id)
            self._progress.forget_job(job.id)
            self._registry.delete_job(job.id)

    def _apply_limits(self, job: Job, now: float) -> None:
        active, clock = list(self._registry.active.get(job.id, {}).values()), job.clock(now)
        reached = set(job.reached)
        if self._progress.buckets_changed:
            own = (limit for seed in active if seed.seed.settings for limit in seed.seed.settings.archive.limits)
            reached.update(limit.name for limit in (*job.settings.archive.limits, *own) if self.is_reached(limit))
        if job.settings.time_limit and clock >= job.settings.time_limit:
            reached.add(Reason.TIME_LIMIT.value)
        if len(reached) > len(job.reached):
            job = self._registry.write_job(job, reached=tuple(sorted(reached)))
        for seed in active:
            settings = settings_of(job, seed)
            if job.stopped:
                self.seeding.end(job, seed, Reason.STOPPED)
            elif job.reached and size_limit_reached(job, settings):
                self.seeding.end(job, seed, Reason.SIZE_LIMIT)
            elif settings.time_limit and clock - seed.started >= settings.time_limit:
                self.seeding.end(job, seed, Reason.TIME_LIMIT)

    def is_reached(self, limit: Limit) -> bool:
        counts = self._progress.bucket_totals.get(limit.counted_in)
        return counts is not None and counts[f"{limit.group}/{limit.unit}"] >= limit.value


def _has_future(job: Job, total: TallySum) -> bool:
    return bool(total.scheduled) or (job.standing and not job.stopped)


def _has_own_limits(job: Job, settings: SeedSettings) -> bool:
    return settings.archive.limits != job.settings.archive.limits


def _job_ending(job: Job, total: TallySum) -> str:
    if job.stopped:
        return Reason.STOPPED.value
    if size_limit_reached(job, job.settings):  # no URL shows this if it cut only seeds that had not started
        return Reason.SIZE_LIMIT.value
    reason = _ending(total)
    failed_login = reason == Reason.FINISHED and total.counts[f"ERROR/{Reason.LOGIN_FAILED}"]
    return Reason.LOGIN_FAILED.value if failed_login else reason


def _ending(total: TallySum) -> str:
    never_logged_in = total.counts["pages_not_logged_in"] and not total.counts["pages_logged_in"]
    otherwise = Reason.LOGIN_FAILED if never_logged_in else Reason.FINISHED
    return next((reason for reason in LIMIT_ENDINGS if total.counts[f"parked/{reason}"]), otherwise).value
