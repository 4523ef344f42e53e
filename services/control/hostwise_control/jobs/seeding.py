"""Takes seeds into jobs, and starts tracked ones as claims come free."""

from collections.abc import Callable, Iterable

from hostwise_config.settings import Settings
from hostwise_control.jobs.completion import Subject
from hostwise_control.jobs.ownership import check_not_exported
from hostwise_control.jobs.registry import JobRegistry
from hostwise_core import reserved_metadata
from hostwise_core.metadata import bounded
from hostwise_core.scope.automatic import seed_prefixes
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_core.urls import host_of
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Links
from hostwise_schemas.jobs import Job, SeedSpec, SharedSeeds, TrackedSeed
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings
from hostwise_schemas.seeds import Seed

REPORTED_SEEDS = 1000  # a job's first seeds are tracked even without limits, so that each has counts and an ending
_STEP = 2000
AN_INSTANT = 1e-3
"""The least `ran` of a seed that has run. When such a seed starts, status looks again at the URLs that it has."""


def settings_of(job: Job, seed: TrackedSeed) -> SeedSettings:
    return seed.seed.settings or job.settings


def size_limit_reached(job: Job, settings: SeedSettings) -> bool:
    return any(limit.hard and limit.name in job.reached for limit in settings.archive.limits)


class Seeding:
    def __init__(
        self,
        settings: Settings,
        registry: JobRegistry,
        outbox: Outbox,
        clock: Clock,
        invalidate: Callable[[Subject], None],
    ) -> None:
        self._settings, self._registry, self._outbox, self._clock = settings, registry, outbox, clock
        self._invalidate = invalidate

    def has_untracked(self, job: Job) -> bool:
        """Whether the job may have seeds that the registry does not list."""
        return job.standing or self._registry.tracked_count(job.id) >= REPORTED_SEEDS

    def add(self, job: Job, spec: SeedSpec, profile: str = "", *, may_have_run: bool = False) -> None:
        check_not_exported(job)
        registry, base = self._registry, job.settings
        count = registry.tracked_count(job.id)
        known = registry.seed(job.id, spec.id) if count else None
        limited = spec.settings or job.max_claimed_sites or base.time_limit or base.max_pages or base.password
        if known and not known.runs_untracked:
            self._repeat(job, known, spec)
        elif limited or (count < REPORTED_SEEDS and not job.standing):
            # A seed that may have run untracked counts as having run, so that its new settings reach its old URLs.
            ran = AN_INSTANT if may_have_run and spec.settings else 0.0
            registry.write_seed(TrackedSeed(serial=0, job=job.id, seed=spec, profile=profile, position=count, ran=ran))
        else:
            self._send(job, spec, "", job.version, tracked=False)

    def share_scope(self, job: Job, seeds: Iterable[Seed]) -> None:
        batch: dict[str, Metadata | None] = {}
        size = 0
        for seed in seeds:
            batch.setdefault(seed.url, self._for_documents(seed.metadata))
            if (size := size + len(seed.url) + len(str(seed.metadata))) > self._settings.kafka.max_message_size // 8:
                self._registry.write_shared(SharedSeeds(job=job.id, seeds=batch))
                batch, size = {}, 0
        if batch:
            self._registry.write_shared(SharedSeeds(job=job.id, seeds=batch))

    def _for_documents(self, metadata: Metadata | None) -> Metadata | None:
        return None if self._settings.metadata.transfer else reserved_metadata.inheritable(metadata)

    def _repeat(self, job: Job, known: TrackedSeed, spec: SeedSpec) -> None:
        """Handles a seed that is given again. Status counts it, and fetches it again if it has `refetch` or failed."""
        first = known.seed.metadata or {}
        merged = bounded(first | (spec.metadata or {}) | first, self._settings.metadata.max_size)
        again = known.seed.model_copy(update={"metadata": merged, "refetch": spec.refetch})
        if known.state == "ENDED" and known.reason == Reason.LOGIN_FAILED:
            self.requeue(known.model_copy(update={"seed": again}))
        elif known.state != "WAITING":
            self._send(job, again, known.profile, known.serial, tracked=True)
        else:
            if spec.metadata:
                self._registry.write_seed(known, seed=known.seed.model_copy(update={"metadata": merged}))
            route = Route(seed=spec.id, serial=job.version, tracked=True)
            self._outbox.send(
                Topic.STATUS, host_of(spec.url), Links(job=job.id, route=route, urls=[], seeds=True, repeats=1)
            )

    def requeue(self, seed: TrackedSeed) -> None:
        """Puts a seed back in the backlog. It keeps its `reason` until it starts, which keeps its URLs set aside."""
        self._registry.write_seed(seed, state="WAITING", position=self._registry.tracked_count(seed.job))

    def claim(self, job: Job) -> bool:
        """Starts waiting seeds while there is room, or ends those that can never run. Returns whether any are left."""
        registry = self._registry
        most = min(job.max_claimed_sites or self._settings.jobs.max_active_seeds, self._settings.jobs.max_active_seeds)
        room = _STEP if job.stopped else 0 if job.paused else most - len(registry.active.get(job.id, ()))
        room = max(min(room, _STEP), 0)
        waiting, clock = registry.waiting(job.id, room + 1), job.clock(self._clock())
        for seed in waiting[:room]:
            if job.stopped or size_limit_reached(job, settings_of(job, seed)):
                registry.write_seed(seed, state="ENDED", reason=Reason.STOPPED if job.stopped else Reason.SIZE_LIMIT)
            else:
                started = registry.write_seed(seed, state="ACTIVE", reason=None, started=clock - seed.ran)
                self._send(job, seed.seed, seed.profile, started.serial, tracked=True)
        if not job.stopped and any(seed.ran for seed in waiting[:room]):
            registry.write_job(job, version=registry.next_serial())  # so that status brings back their URLs
        return len(waiting) > room

    def end(self, job: Job, seed: TrackedSeed, reason: str) -> None:
        self._registry.write_seed(
            seed, state="ENDED", reason=reason, ran=max(job.clock(self._clock()) - seed.started, AN_INSTANT)
        )

    def _send(self, job: Job, spec: SeedSpec, profile: str, serial: int, *, tracked: bool) -> None:
        metadata = bounded(spec.metadata, self._settings.metadata.max_size) if spec.metadata else None
        is_sitemap = reserved_metadata.is_sitemap(metadata)
        route = Route(
            seed=spec.id,
            prefixes=seed_prefixes(spec.url, exact=spec.exact),
            exact=spec.exact,
            serial=serial,
            tracked=tracked,
            role="sitemap" if is_sitemap else "page",
            listed=is_sitemap or None,
            seed_metadata=metadata and self._for_documents(metadata),
        )
        links = Links(
            job=job.id,
            profile=profile,
            route=route,
            urls=[spec.url],
            metadata=metadata,
            seeds=True,
            refetch=spec.refetch,
        )
        self.send(links)

    def send(self, links: Links) -> None:
        self._outbox.send(Topic.STATUS, host_of(links.urls[0]), links)
        self._invalidate((links.job, ""))
        if links.route.tracked:
            self._invalidate((links.job, links.route.seed))
