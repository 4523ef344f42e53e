"""A service's view of the `jobs` topic: which jobs and seeds are live, and under what rules."""

import sys
from collections.abc import Callable, Sequence

from hostwise_core import keys
from hostwise_core.caches import BoundedCache
from hostwise_core.scope.automatic import EVERYTHING, prefixes_of
from hostwise_core.scope.rules import Decision, RuleSet, Scope
from hostwise_core.scope.shared import SharedScope
from hostwise_core.seed_rules import SeedRules
from hostwise_core.urls import host_of, in_domain
from hostwise_schemas.base import Message
from hostwise_schemas.jobs import Cluster, Job, SharedSeeds, TrackedSeed
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings

LEFT_THE_SCOPE = (Reason.OUT_OF_SCOPE, Reason.SCOPE_BLOCK, Reason.MAX_HOPS, Reason.EXCLUDED)
"""The obstacles that mean a URL is no longer wanted, and not that a limit has been reached."""
_ENDED_SEEDS_KEPT = 50_000
_ENDED_SEEDS_BYTES = 25_000_000  # for each job; a seed's id is its URL, which can be long
_OVER = ("DRAINING", "FINISHED", "DELETING")


class JobView:
    """One job and its seeds. Only seeds that are active or have settings of their own take memory."""

    def __init__(self, job: Job, schemes: frozenset[str]) -> None:
        self.job = job
        self._schemes = schemes
        self._base = SeedRules(job.settings, schemes)
        self._exclusions = RuleSet(job.exclusions, forbids=True)
        self._own: dict[str, SeedRules] = {}
        self._active: dict[str, bool] = {}  # whether it has had its `max_pages`
        self._ended: BoundedCache[str, str] = BoundedCache(_ENDED_SEEDS_BYTES, _ENDED_SEEDS_KEPT)
        self._shared: SharedScope | None = None

    def rules(self, seed: str) -> SeedRules:
        return self._own.get(seed, self._base)

    def tracks(self, seed: str) -> bool:
        return seed in self._active or self._ended.get(seed) is not None

    def shared_scope_of(self, route: Route) -> SharedScope | None:
        """None for a seed that has only its own scope."""
        return self._shared if self._shared and not route.exact and self._shared.covers(route.seed_url) else None

    def obstacle(self, url: str, route: Route, counted: bool = False) -> str | None:
        """Why this route no longer leads to this URL, as a reason code. A `counted` page has a `max_pages` slot."""
        job = self.job
        if job.stopped:
            return Reason.STOPPED
        if job.state in _OVER:
            return job.reason or Reason.FINISHED
        if job.exclusions and self._exclusions.first_match(url, route.parent):
            return Reason.EXCLUDED
        if route.tracked:
            full = self._active.get(route.seed)
            if full is None:
                ending = self._ended.get(route.seed) or _strictest_ending(self.rules(route.seed).settings)
                full = ending == Reason.PAGE_LIMIT
                if not full and ending != Reason.FINISHED:
                    return ending
            if full and route.is_new_page and not counted:
                return Reason.PAGE_LIMIT
        elif route.is_new_page and not counted and self._is_full(route.seed):
            return Reason.PAGE_LIMIT
        if job.reached and (limit := self._limit_reached(url, route)):
            return limit
        return self._scope_change(url, route) if job.version > route.serial else None

    def _is_full(self, seed: str) -> bool:
        """Whether the seed has reached `max_pages` over all partitions. Control starts to track it when it has."""
        return self._active.get(seed) or self._ended.get(seed) == Reason.PAGE_LIMIT

    def live_routes(
        self, url: str, routes: Sequence[Route], counted: bool = False
    ) -> tuple[tuple[Route, ...], str | None]:
        """The routes that still hold, and if there is none, what stopped the first."""
        if len(routes) == 1:
            obstacle = self.obstacle(url, routes[0], counted)
            return (() if obstacle else tuple(routes)), obstacle
        live = tuple(route for route in routes if not self.obstacle(url, route, counted))
        return live, None if live else self.obstacle(url, routes[0], counted)

    @property
    def limits_pages(self) -> bool:
        return any(rules.settings.max_pages for rules in (self._base, *self._own.values()))

    def page_limit(self, route: Route) -> int | None:
        return self.rules(route.seed).settings.max_pages if route.is_new_page else None

    def limited_since(self, route: Route) -> bool:
        """Whether its `max_pages` may have come with an update, so that pages were admitted without a slot."""
        return self.job.version > route.serial and self.page_limit(route) is not None

    def _limit_reached(self, url: str, route: Route) -> str | None:
        if not route.tracked and Reason.TIME_LIMIT in self.job.reached:
            return Reason.TIME_LIMIT
        reached = [limit for limit in self.rules(route.seed).settings.archive.limits if limit.name in self.job.reached]
        if any(limit.hard for limit in reached):
            return Reason.SIZE_LIMIT
        if any(limit.domain is None or in_domain(host_of(url), limit.domain) for limit in reached):
            return Reason.SOFT_LIMIT
        return None

    def _scope_change(self, url: str, route: Route) -> str | None:
        """Judges a link again, because the job was updated after its seed began."""
        rules = self.rules(route.seed)
        if route.role == "embed":
            return None if rules.settings.embeds else Reason.OUT_OF_SCOPE
        if not route.is_new_page or not route.hops:
            return None
        decision = decide_again(rules.scope, url, route)
        return None if decision.in_scope else decision.reason

    def _update(self, job: Job) -> None:
        if job.settings != self.job.settings:
            self._base = SeedRules(job.settings, self._schemes)
        if job.exclusions != self.job.exclusions:
            self._exclusions = RuleSet(job.exclusions, forbids=True)
        self.job = job

    def _share(self, message: SharedSeeds) -> None:
        self._shared = self._shared or SharedScope()
        self._shared.add(message.seeds)

    def _update_seed(self, tracked: TrackedSeed) -> None:
        seed, settings = tracked.seed.id, tracked.seed.settings
        if settings is None:
            self._own.pop(seed, None)
        elif seed not in self._own or self._own[seed].settings != settings:
            self._own[seed] = SeedRules(settings, self._schemes)
        if tracked.state == "ACTIVE":
            self._active[seed] = tracked.full
            self._ended.discard(seed)
        else:
            self._active.pop(seed, None)
            self._ended.put(seed, tracked.reason or Reason.FINISHED, sys.getsizeof(seed))


def decide_again(scope: Scope, url: str, route: Route) -> Decision:
    """Judges the link that ends a route."""
    prefixes = EVERYTHING if route.listed else prefixes_of(route)
    return scope.decide(url, prefixes, route.parent, route.hops - 1, max(route.hops_off - 1, 0))


def _strictest_ending(settings: SeedSettings) -> str:
    """The reason to assume for an ended seed that is no longer in memory. The job itself shows other endings."""
    if settings.time_limit:
        return Reason.TIME_LIMIT
    if settings.password:
        return Reason.LOGIN_FAILED
    return Reason.PAGE_LIMIT if settings.max_pages else Reason.FINISHED


def _bearing_on_urls(job: Job) -> tuple[object, ...]:
    """The fields of a job that affect its URLs. A recrawl job goes in and out of IDLE, which affects none."""
    return job.version, job.paused, job.stopped, job.reached, job.state in _OVER and job.state


class Catalog:
    def __init__(self, schemes: frozenset[str]) -> None:
        self.jobs: dict[str, JobView] = {}
        self.cluster: Cluster | None = None
        self.serial = 0
        self.listeners: list[Callable[[str], None]] = []
        """Each is called with a job's id after a change that may have made some of its URLs unwanted."""
        self._schemes = schemes
        self._early_seeds: dict[str, JobView] = {}

    @property
    def hold(self) -> str | None:
        return self.cluster.hold if self.cluster else None

    def apply(self, key: str, message: Message | None) -> None:
        if isinstance(message, Job | TrackedSeed | Cluster):
            self.serial = max(self.serial, message.serial)
        if isinstance(message, Cluster):
            self.cluster = message
        elif isinstance(message, Job):
            known = self.jobs.get(message.id)
            changed = known is None or _bearing_on_urls(known.job) != _bearing_on_urls(message)
            view = known or self._early_seeds.pop(message.id, None) or JobView(message, self._schemes)
            view._update(message)
            self.jobs[message.id] = view
            if changed:
                self._changed(message.id)
        elif isinstance(message, TrackedSeed) and (message.state != "WAITING" or message.reason):
            self._view_for_seeds(message.job)._update_seed(message)
            if message.full or message.reason not in (None, Reason.FINISHED):
                self._changed(message.job)
        elif isinstance(message, SharedSeeds):
            self._view_for_seeds(message.job)._share(message)
        elif message is None and key.startswith(keys.JOB):
            job = key.removeprefix(keys.JOB)
            self.jobs.pop(job, None)
            self._early_seeds.pop(job, None)
            self._changed(job)

    def _view_for_seeds(self, job: str) -> JobView:
        """Compaction can leave a job's latest entry after those of its seeds."""
        if job in self.jobs:
            return self.jobs[job]
        if job not in self._early_seeds:
            unknown = Job.model_validate(
                {"serial": 0, "id": job, "born": 0, "version": 0, "settings": {}, "created_at": 0}
            )
            self._early_seeds[job] = JobView(unknown, self._schemes)
        return self._early_seeds[job]

    def view(self, job: str, route: Route) -> JobView | None:
        """None for a job that has been deleted, even if a later one has its id."""
        view = self.jobs.get(job)
        return view if view and view.job.born <= route.serial and view.job.state != "DELETING" else None

    def finished(self, job: str) -> bool:
        return job not in self.jobs or self.jobs[job].job.state in ("FINISHED", "DELETING")

    def _changed(self, job: str) -> None:
        for listener in self.listeners:
            listener(job)
