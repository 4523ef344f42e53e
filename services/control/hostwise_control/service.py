"""The control service's plain logic: what users ask of jobs."""

import math
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.permissions import check_allowed
from hostwise_config.jobs.profiles import profile_of
from hostwise_config.jobs.seeds import check_seed, parse_seed
from hostwise_config.secrets import Vault, seal_settings
from hostwise_config.settings import Settings
from hostwise_control.jobs.history import History
from hostwise_control.jobs.ownership import check_is_here
from hostwise_control.jobs.patches import embeds_of
from hostwise_control.jobs.refreshing import begin_refresh
from hostwise_control.jobs.registry import JobRegistry
from hostwise_control.jobs.seeding import settings_of
from hostwise_control.jobs.supervisor import LIMIT_ENDINGS, Supervisor
from hostwise_control.jobs.update_warnings import about_update
from hostwise_control.reports.progress import ProgressStore
from hostwise_core.errors import ConflictError, InputError, NotFoundError
from hostwise_core.keys import HistoryKey
from hostwise_core.store import Store
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Job, JobSpec, SeedSpec, TrackedSeed
from hostwise_schemas.progress import Echo
from hostwise_schemas.reasons import Reason, cut_links, given_up
from hostwise_schemas.seed_settings import SeedSettings
from hostwise_schemas.seeds import Seed

DEFAULT_JOB = "default"
_MAX_ID_LENGTH = 200


@dataclass(frozen=True)
class Hosting:
    """What the place where jobs run allows them."""

    partitions: int
    one_job: bool
    """A folder holds one job. Elsewhere there can be many, and seeds that name none join a standing one."""
    shared: bool
    """Whether jobs may loosen only what the operator's `jobs.allow` lists."""
    max_settings_size: float = math.inf


PRIVATE = Hosting(partitions=1, one_job=True, shared=False)


def shared_cluster(settings: Settings) -> Hosting:
    kafka = settings.kafka
    return Hosting(kafka.partitions, one_job=False, shared=True, max_settings_size=kafka.max_message_size * 9 // 10)


class Control:
    def __init__(
        self, settings: Settings, store: Store, outbox: Outbox, clock: Clock, vault: Vault, hosting: Hosting
    ) -> None:
        self.settings, self.clock, self._vault, self.hosting = settings, clock, vault, hosting
        self.outbox, self._schemes = outbox, settings.plugins.schemes
        partitions = hosting.partitions
        self.registry, self.progress = JobRegistry(store, outbox, clock), ProgressStore(store, outbox, partitions)
        self.history = History(store, None if hosting.one_job else outbox)
        self.supervisor = Supervisor(settings, self.registry, self.progress, outbox, clock, partitions)

    def receive(self, topic: Topic, key: str, message: Message | None) -> None:
        """Ignores `jobs`, which control wrote itself, and `seeds`, which the runtime passes to `read_seed`."""
        if isinstance(message, Echo):
            self.supervisor.take_echo(message)
        elif topic is Topic.PROGRESS and (sample := HistoryKey.from_topic(key)):
            self.history.restore(sample, message)
        elif topic is Topic.PROGRESS:
            self.progress.apply(key, message)

    def tick(self) -> bool:
        unfinished = list(self.registry.unfinished)
        self.supervisor.step()
        for job in map(self.registry.jobs.get, unfinished):
            if job and job.state != "DELETING":
                self.history.note(job, self.clock(), self.progress)
        return False

    def job(self, job_id: str) -> Job:
        if job := self.registry.jobs.get(job_id):
            return job
        raise NotFoundError(f"there is no job {job_id!r}")

    def spec_of(self, document: Mapping[str, Any]) -> JobSpec:
        return build_job(document, self.settings.defaults, need_seeds=False, schemes=self._schemes)

    def create(self, spec: JobSpec, *, standing: bool = False, submission: str | None = None) -> Job:
        """The job is OPEN until it is sealed."""
        jobs, now = self.registry.jobs, self.clock()
        if submission and (same := next((job for job in jobs.values() if job.submission == submission), None)):
            return same
        if self.hosting.one_job and jobs:  # its folder, and the end of its process, are those of one job
            raise ConflictError(f"an embedded crawl runs only the job {next(iter(jobs))!r}. Add the seeds to that")
        job_id = spec.id or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{secrets.token_hex(3)}"
        if not job_id.isprintable() or len(job_id) > _MAX_ID_LENGTH or job_id in (".", ".."):
            raise InputError(f"id: expected at most {_MAX_ID_LENGTH} printable characters, not {job_id!r:.300}")
        if job_id in jobs:
            raise ConflictError(f"a job with the id {job_id!r} exists already. Choose another id, or delete that job")
        base, seeds = self._admit(spec)
        serial, standing = self.registry.next_serial(), standing or (job_id == DEFAULT_JOB and not self.hosting.one_job)
        job = Job(
            serial=serial,
            id=job_id,
            born=serial,
            version=serial,
            submission=submission,
            state="SEALED" if standing else "OPEN",
            standing=standing,
            settings=base,
            max_claimed_sites=spec.max_claimed_sites,
            priority=spec.priority,
            output_prefix=spec.output_prefix,
            index_suffix=spec.index_suffix,
            created_at=now,
            running_since=now,
        )
        job = self.registry.write_job(job)
        for seed, profile in seeds:
            self.supervisor.seeding.add(job, seed, profile)
        return job

    def _admit(self, spec: JobSpec) -> tuple[SeedSettings, list[tuple[SeedSpec, str]]]:
        """The job's settings and its seeds with their profiles, checked and with secrets sealed."""
        seeds = []
        for seed in spec.seeds:
            if seed.settings is None:
                seeds.append((seed, ""))
            else:
                sealed = seed.model_copy(update={"settings": self.admit_settings(seed.settings)})
                seeds.append((sealed, profile_of(seed.settings, spec.settings)))
        return self.admit_settings(spec.settings), seeds

    def admit_settings(self, settings: SeedSettings) -> SeedSettings:
        sealed = seal_settings(settings, self._vault)
        if self.hosting.shared:
            check_allowed(settings, self.settings)
        if len(sealed.model_dump_json().encode()) > (most := self.hosting.max_settings_size):
            raise InputError(f"a seed's settings take more than {most} bytes, which one message cannot hold")
        return sealed

    def read_seed(self, value: bytes | str | Seed) -> Seed:
        text = value.model_dump_json() if isinstance(value, Seed) else value
        return check_seed(parse_seed(text, self._schemes), self.settings)

    def add_seeds(self, job_id: str | None, seeds: Iterable[Seed]) -> None:
        """Seeds that name no job go to the standing one, which is made for the first of them."""
        if job_id in (None, DEFAULT_JOB) and not (self.hosting.one_job or DEFAULT_JOB in self.registry.jobs):
            self.create(self.spec_of({"id": DEFAULT_JOB}))
        job = self.running_job(job_id or DEFAULT_JOB)
        if job.state == "IDLE":
            job = self.registry.write_job(job, state="SEALED")
        for seed in seeds:
            self.supervisor.seeding.add(
                job, SeedSpec(url=seed.url, metadata=seed.metadata or None, refetch=seed.refetch)
            )

    def share_scope(self, job_id: str, seeds: Iterable[Seed]) -> None:
        """From now on, links between these seeds' sites are followed. It does not add them."""
        self.supervisor.seeding.share_scope(self.running_job(job_id), seeds)

    def running_job(self, job_id: str) -> Job:
        job = self.job(job_id)
        if job.stopped or job.state in ("DRAINING", "FINISHED", "DELETING"):
            raise ConflictError(f"the job {job_id!r} has {'been stopped' if job.stopped else 'finished'}")
        return job

    def seal(self, job_id: str) -> None:
        if (job := self.job(job_id)).state == "OPEN":
            self.registry.write_job(job, state="SEALED")

    def pause(self, job_id: str) -> None:
        job = self.running_job(job_id)
        self.registry.write_job(job, paused=True, elapsed=job.clock(self.clock()), running_since=None)

    def resume(self, job_id: str) -> None:
        check_is_here(job := self.running_job(job_id))
        if job.paused:
            self.registry.write_job(job, paused=False, running_since=self.clock())

    def hand_over(self, job_id: str) -> None:
        """Keeps a job that is about to be exported from running, or from running again, until it is taken back."""
        if self.job(job_id).state != "FINISHED":
            self.pause(job_id)
        self.registry.write_job(self.job(job_id), exported=True)

    def take_back(self, job_id: str) -> None:
        self.registry.write_job(self.job(job_id), exported=False)

    def stop(self, job_id: str) -> None:
        if (job := self.job(job_id)).state in ("OPEN", "SEALED", "IDLE"):
            self.registry.write_job(job, stopped=True, paused=False, state="SEALED", reason=Reason.STOPPED.value)

    def retry(self, job_id: str) -> None:
        """Takes up the URLs that failed for a temporary cause, or whose limit was raised. A finished job runs again."""
        job, counts = self._not_stopped(job_id), self.progress.total(job_id).counts
        if given_up(counts) or cut_links(counts):
            version = self.registry.next_serial()
            self.registry.write_job(self._running_again(job), version=version, retried=version)
            self.supervisor.reconsider(job_id)

    def refresh(self, job_id: str, *, confirmed: bool = False) -> None:
        """Checks each of the job's URLs for changes, once. A finished job runs again."""
        job = self._running_again(self._not_deleted(job_id))
        begin_refresh(job, self.registry, self.supervisor.seeding, self.clock(), confirmed=confirmed)
        self.supervisor.reconsider(job_id)

    def confirm(self, job_id: str) -> None:
        """A refresh that deletes even where most of a site is gone."""
        self.refresh(job_id, confirmed=True)

    def open(self, job_id: str) -> None:
        """Keeps the job from ending until it is sealed, and has parsers send again the links that they find."""
        self.supervisor.new_version(self._running_again(self._not_deleted(job_id)), state="OPEN")

    def _not_stopped(self, job_id: str) -> Job:
        if self.job(job_id).stopped:
            raise ConflictError(f"the job {job_id!r} has been stopped")
        return self._not_deleted(job_id)

    def _not_deleted(self, job_id: str) -> Job:
        if (job := self.job(job_id)).state == "DELETING":
            raise ConflictError(f"the job {job_id!r} has been deleted")
        return job

    def patch(self, job_id: str, missing: Iterable[tuple[UrlRecord, list[str]]]) -> None:
        """Fetches URLs as embeds of the job's pages. A finished job runs again."""
        job = self._not_stopped(job_id)
        job = self.registry.write_job(self._running_again(job))
        for page, urls in missing:
            for links in embeds_of(page, urls, job.serial):
                self.supervisor.seeding.send(links)
        self.supervisor.reconsider(job_id)

    def _running_again(self, job: Job) -> Job:
        """A copy of an idle or finished job that waits for its URLs again."""
        check_is_here(job := job.model_copy())
        if job.state == "FINISHED":
            job.running_since, job.finished_at = self.clock(), None
        if job.state != "OPEN":
            job.state, job.reason = "SEALED", None
        return job

    def delete(self, job_id: str) -> None:
        if (job := self.job(job_id)).state not in ("FINISHED", "DELETING"):
            raise ConflictError(f"the job {job_id!r} has not finished. Stop it first")
        self.registry.write_job(job, state="DELETING")
        self.history.forget(job_id)

    def update(self, job_id: str, spec: JobSpec, *, repeat_seeds: bool = False) -> list[str]:
        """Replaces the job's settings and those of the seeds listed. New seeds join, and the others stay.

        Returns warnings of what it could not do.
        """
        job, registry = self.job(job_id), self.registry
        was_cut = job.state == "FINISHED" and self.progress.total(job_id).counts[f"parked/{Reason.NO_NEW_CONTENT}"]
        job = self._not_stopped(job_id) if was_cut else self.running_job(job_id)
        if spec.id not in (None, job_id):
            raise InputError(f"the job file's id is {spec.id!r}, not {job_id!r}")
        base, seeds = self._admit(spec)
        if was_cut:  # a higher `max_stale_pages` lets it go on
            job = registry.write_job(self._running_again(job))
            self.supervisor.reconsider(job_id)
        has_fetched = bool(self.progress.total(job_id).counts["replies"])
        untracked = self.supervisor.seeding.has_untracked(job)
        warnings = list(dict.fromkeys(about_update(job, spec, registry, has_fetched=has_fetched, untracked=untracked)))
        plain = {key: getattr(spec, key) for key in ("priority", "output_prefix", "index_suffix")}
        if any(getattr(job, key) != value for key, value in plain.items()):
            job = registry.write_job(job, **plain)
        changed = (base, spec.max_claimed_sites) != (job.settings, job.max_claimed_sites)
        new = []
        for seed, profile in seeds:
            known = registry.seed(job_id, seed.id)
            if known is None or repeat_seeds:
                new.append((seed, profile))
            if known and known.seed.settings != seed.settings:
                changed = True
                registry.write_seed(known, seed=seed)  # it keeps its profile, so nothing is fetched twice
        if changed:
            job = self._change_rules(job, base, spec.max_claimed_sites)
        elif new and job.state == "IDLE":
            job = registry.write_job(job, state="SEALED")
        for seed, profile in new:
            self.supervisor.seeding.add(job, seed, profile, may_have_run=untracked)
        return warnings

    def _change_rules(self, job: Job, base: SeedSettings, max_claimed_sites: int | None) -> Job:
        registry = self.registry
        job = job.model_copy(update={"settings": base, "max_claimed_sites": max_claimed_sites})
        limits, freed = list(base.archive.limits), []
        for seed in registry.seeds(job.id):
            limits += seed.seed.settings.archive.limits if seed.seed.settings else ()
            if seed.state == "ENDED" and seed.reason in LIMIT_ENDINGS and not self._still_limited(job, seed):
                freed.append(seed)
            elif seed.state == "ACTIVE" and seed.full:
                registry.write_seed(seed, full=False)
        reached = {limit.name for limit in limits if self.supervisor.is_reached(limit)}
        if base.time_limit and job.clock(self.clock()) >= base.time_limit:
            reached.add(Reason.TIME_LIMIT.value)
        for seed in freed:
            if seed.runs_untracked:
                registry.write_seed(seed, reason=Reason.FINISHED.value)
            else:
                self.supervisor.seeding.requeue(seed.model_copy(update={"full": False}))
        return self.supervisor.new_version(job, reached=tuple(sorted(reached)))

    def _still_limited(self, job: Job, seed: TrackedSeed) -> bool:
        settings = settings_of(job, seed)
        return (
            (settings.time_limit is not None and seed.ran >= settings.time_limit)
            or (
                settings.max_pages is not None and self.progress.total(job.id, seed.seed.id).pages >= settings.max_pages
            )
            or any(limit.hard and self.supervisor.is_reached(limit) for limit in settings.archive.limits)
        )

    def reopen(self, job_id: str, stopped_at: float) -> Job:
        """For an embedded crawl that is run again. The time since it last ran is a pause."""
        check_is_here(job := self.job(job_id))
        clock = {"elapsed": job.clock(max(stopped_at, job.running_since or 0))}
        running_since = None if job.paused else self.clock()
        if job.stopped:
            return self.registry.write_job(job, **clock, running_since=job.running_since and running_since)
        self.registry.write_job(job, **clock, running_since=running_since, state="OPEN", reason=None, finished_at=None)
        self.retry(job_id)
        return self.job(job_id)
