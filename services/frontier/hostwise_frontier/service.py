"""The frontier, for one partition.

Each job has a *lane* for each host: a priority queue of the keys of waiting URLs. An entry is checked when it comes
up, so a changed URL needs no search. A lane is *ready* while it has URLs and may have more in flight.
"""

import math
from heapq import heapify, heappop, heapreplace

from hostwise_config.queue_names import queue_name
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.keys import LaneKey, SiteKey, UrlKey
from hostwise_core.store import NUMBER, Store, model_codec
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_core.urls import host_of, origin_of
from hostwise_frontier.active_lanes import ActiveLanes
from hostwise_frontier.in_flight import InFlight, Sent
from hostwise_frontier.new_blocks import NewBlocks
from hostwise_frontier.priority import rank_of
from hostwise_frontier.queues import PriorityQueues
from hostwise_frontier.timers import Timers
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome, UrlRecord
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.lineage import Pace
from hostwise_schemas.reasons import Reason

_MAX_WINDOW = 256
_BURST = 32  # what one lane sends before the next one's turn
_STEP = 2000
_LONGEST_LANE_PAUSE = 60
_ACTIVE, _NOT_STARTED = 0, 1
_LANE_TIMER = "lane"
_WHOLE_LANE_WAITS = (Reason.ROBOTS_UNREACHABLE, Reason.HOST_UNREACHABLE, Reason.QUEUE_FULL)


class Frontier:
    def __init__(
        self, settings: Settings, catalog: Catalog, store: Store, outbox: Outbox, clock: Clock, partitions: int = 1
    ) -> None:
        self._settings, self._catalog, self._outbox, self._clock = settings, catalog, outbox, clock
        self._max_in_flight = math.ceil(settings.frontier.max_in_flight / partitions)
        self._max_window = min(_MAX_WINDOW, settings.fetcher.max_waiting_per_queue)
        self._requests = store.table("requests", model_codec(FetchRequest), cached=4096)
        self._paces = store.table("paces", model_codec(Pace), cached=16_384)
        self._lanes = PriorityQueues(store, "lanes")
        self._ready = PriorityQueues(store, "lines")
        self._scheduled = store.table("placed", NUMBER, cached=16_384)  # lanes that are ready or have a timer
        self._pauses = store.table("rests", NUMBER, cached=16_384)
        self._answered_sites = store.table("answered", NUMBER, cached=16_384)
        self._timers, self._in_flight = Timers(store), InFlight(store)
        self._ready_jobs = set(self._ready.names())
        self._active = ActiveLanes()
        for job in catalog.jobs:
            self._timers.start_review(job)
        self._new_blocks = NewBlocks(catalog, self._requests)
        catalog.listeners += self._timers.start_review, self._new_blocks.notice

    def close(self) -> None:
        self._catalog.listeners.remove(self._timers.start_review)
        self._catalog.listeners.remove(self._new_blocks.notice)

    @property
    def in_flight(self) -> int:
        return len(self._in_flight.requests)

    @property
    def ready_queues(self) -> int:
        return len(self._lanes)

    def receive(self, topic: Topic, topic_key: str, record: Message | None, /) -> None:
        if (key := UrlKey.from_topic(topic_key)) is None:
            return
        if not isinstance(record, UrlRecord):
            self._erase(key)
            return
        host = host_of(record.url)
        if record.pace and ((known := self._paces.get(host)) is None or known.at < record.pace.at):
            self._paces.put(host, record.pace)
        if record.http_status and record.http_status < 500:
            self._answered_sites.put(SiteKey.of(record.job, origin_of(record.url)), 1)
        if record.next_fetch is None:
            self._forget(key)
        else:
            self._enqueue(key, record, record.next_fetch, LaneKey.of(record.job, host))

    def _forget(self, key: UrlKey) -> None:
        self._requests.delete(key)
        self._answered(key)

    def _erase(self, key: UrlKey) -> None:
        """Drops a URL of a deleted job, and its host's delay too, unless that still applies or another job is there."""
        self._forget(key)
        host = host_of(key.url)
        self._answered_sites.delete(SiteKey.of(key.job, origin_of(key.url)))
        self._pauses.delete(LaneKey.of(key.job, host))
        pace, in_flight = self._paces.get(host), self._in_flight
        over = pace is not None and max(pace.at + pace.delay, pace.hold_until or 0) < self._clock()
        if over and not any(LaneKey.of(other, host) in in_flight.by_lane for other in in_flight.by_job):
            self._paces.delete(host)

    def _enqueue(self, key: UrlKey, record: UrlRecord, due: float, lane: LaneKey) -> None:
        old, rank = self._requests.get(key), rank_of(record)
        request = FetchRequest(
            job=record.job,
            profile=record.profile,
            url=record.url,
            turn=record.turn,
            revision=record.revision,
            rank=rank,
            routes=record.routes,
            counted=record.http_status is not None,
            admitted=record.admitted or None,
            fingerprint=record.fingerprint,
            failures=record.failures or None,
            metadata=record.metadata,
            # Only a recheck or a recrawl is conditional. Any other request is made for links, which a 304 lacks.
            validators=record.validators if record.recheck or not record.pending else None,
        )
        self._requests.put(key, request)
        if old and old.turn == record.turn and (old.rank == rank or key in self._in_flight.requests):
            return
        # A URL that was in flight when its job stopped was not among the timers then, so it is checked here.
        if record.turn and due > (now := self._clock()) and self._is_live(key):
            self._timers.set(record.job, due, key, str(record.turn))
            if record.waiting_for in _WHOLE_LANE_WAITS:
                # Otherwise every URL of the lane would be handed out, only to come back.
                self._pauses.put(lane, math.floor(min(due, now + _LONGEST_LANE_PAUSE) * 1000))
        else:
            self._push(lane, key, request)
        if old:
            self._answered(key)

    def _push(self, lane: LaneKey, key: UrlKey, request: FetchRequest) -> None:
        self._lanes.push(lane, request.rank, keys.lane_entry(request.turn, key))
        if lane not in self._in_flight.by_lane or self._in_flight.by_lane[lane] < self._max_window:
            self._make_ready(lane)

    def _answered(self, key: UrlKey) -> None:
        if sent := self._in_flight.remove(key):
            self._active.answered(sent.lane, self._clock())
            if sent.lane in self._lanes:
                self._make_ready(sent.lane)
            else:
                self._deactivate_if_done(sent.lane)

    def _deactivate_if_done(self, lane: LaneKey) -> None:
        if lane not in self._in_flight.by_lane:
            self._active.discard(lane)

    def _make_ready(self, lane: LaneKey) -> None:
        if self._scheduled.get(lane):
            return
        job = lane.job
        self._scheduled.put(lane, 1)
        self._ready.push(job, _ACTIVE if lane in self._active else _NOT_STARTED, lane)
        self._ready_jobs.add(job)

    def tick(self) -> bool:
        """Wakes the URLs and lanes that are due. Returns whether more is left."""
        now = self._clock()
        due = self._timers.take_due(now)
        for subject, value in due:
            self._wake(subject, value)
        for timer, value in self._timers.next_for_review():
            if value == _LANE_TIMER or not self._is_live(UrlKey(timer.subject)):
                self._timers.cancel(timer)
                self._wake(timer.subject, value)
        for key in self._in_flight.sent_before(now - self._settings.frontier.resend_after):
            self._answered(key)
            if request := self._requests.get(key):
                self._wake(key, str(request.turn))
        self._active.expire(now)
        return self._skip_newly_blocked(now) or bool(due) or self._timers.reviewing

    def _skip_newly_blocked(self, now: float) -> bool:
        """Skips waiting URLs that a new rule blocks, unless status is behind. Returns whether it did any work."""
        if not self._new_blocks or self.in_flight > self._max_in_flight + _STEP:
            return False
        for key, request, obstacle in self._new_blocks.next_matches():
            if key not in self._in_flight.requests:
                self._skip(key, LaneKey.of(request.job, host_of(request.url)), request, obstacle, now)
        return True

    def _skip(self, key: UrlKey, lane: LaneKey, request: FetchRequest, obstacle: str, now: float) -> None:
        self._in_flight.add(key, Sent(request.job, lane, now, skipped=True))
        self._outbox.send(Topic.STATUS, lane.host, _skipped(request, obstacle))

    def _is_live(self, key: UrlKey) -> bool:
        request = self._requests.get(key)
        view = request and self._catalog.view(request.job, request.routes[0])
        return bool(request and view and view.live_routes(request.url, request.routes, request.counted)[0])

    def _wake(self, subject: str, value: str) -> None:
        """Acts on a timer that is due: makes its lane ready, or queues its URL if `value` is still the URL's turn."""
        if value == _LANE_TIMER:
            self._scheduled.delete(subject)
            self._make_ready(LaneKey(subject))
        elif (request := self._requests.get(subject)) and str(request.turn) == value:
            self._push(LaneKey.of(request.job, host_of(request.url)), UrlKey(subject), request)

    def dispatch(self) -> bool:
        """Hands out URLs, first for the job with the fewest in flight for its priority. Returns whether more can go."""
        if not self._ready_jobs:
            return False
        in_flight, now, budget = self._in_flight, self._clock(), _STEP
        jobs = [(self._load(job), job) for job in self._ready_jobs if self._may_run(job)]
        heapify(jobs)
        while jobs and budget > 0:
            count = in_flight.by_job[job := jobs[0][1]]
            if len(in_flight.requests) >= self._max_in_flight and count >= self._small_share(len(jobs)):
                return False
            first = self._ready.peek(job)
            if first is None:
                heappop(jobs)
                self._ready_jobs.remove(job)
                continue
            self._ready.drop_first(job)
            self._scheduled.delete(lane := LaneKey(first[1]))
            if first[0] == _ACTIVE and lane not in self._active:  # its time ran out while it waited
                self._make_ready(lane)
                budget -= 1
            else:
                budget -= 1 + self._serve(job, lane, now)
            heapreplace(jobs, (self._load(job), job))
        return bool(jobs)

    def _load(self, job: str) -> float:
        view = self._catalog.jobs.get(job)
        return self._in_flight.by_job[job] / (view.job.priority if view else 1)

    def _small_share(self, jobs: int) -> int:
        """What a job may have even when slow hosts of other jobs fill `frontier.max_in_flight`."""
        return max(self._max_in_flight // (4 * max(jobs, len(self._in_flight.by_job))), 1)

    def _may_run(self, job: str) -> bool:
        view = self._catalog.jobs.get(job)
        return view is None or view.job.stopped or not (view.job.paused or self._catalog.hold)

    def _serve(self, job: str, lane: LaneKey, now: float) -> int:
        """Sends from one lane, and returns how many entries it used."""
        host, in_flight = lane.host, self._in_flight
        pace = self._paces.get(host)
        window, paused_until = self._window(pace), self._paused_until(lane, pace, now)
        for used in range(_BURST):
            first = self._lanes.peek(lane)
            if first is None:
                break
            turn, key = keys.read_lane_entry(first[1])
            request = self._requests.get(key)
            view = request and self._catalog.view(job, request.routes[0])
            if request and view and request.turn == turn and key not in in_flight.requests:
                routes, obstacle = view.live_routes(request.url, request.routes, request.counted)
                if not (obstacle or request.admitted or request.counted) and all(map(view.limited_since, routes)):
                    obstacle = Reason.PAGE_LIMIT  # status sends it back with a slot, if there is one
                if obstacle:
                    self._skip(key, lane, request, obstacle, now)
                elif paused_until > now:
                    self._scheduled.put(lane, 1)
                    self._timers.set(job, paused_until, lane, _LANE_TIMER)
                    break
                elif in_flight.by_lane[lane] >= window:
                    return used
                else:
                    self._active.add(lane)
                    in_flight.add(key, Sent(job, lane, now))
                    request = request.model_copy()
                    request.routes, request.delay = routes, pace.delay if pace else None
                    request.job_version = view.job.version if view.job.version > view.job.born else None
                    request.site_answered = self._has_answered(request) or None
                    self._outbox.send(Topic.URLS, queue_name(host, self._settings.politeness), request)
            self._lanes.drop_first(lane)
            if len(in_flight.requests) >= self._max_in_flight or used == _BURST - 1:
                if lane in self._lanes:
                    self._make_ready(lane)
                return used + 1
        self._deactivate_if_done(lane)
        return used

    def _has_answered(self, request: FetchRequest) -> bool:
        origin, parent = origin_of(request.url), request.routes[0].parent or ""
        return parent.startswith(f"{origin}/") or bool(self._answered_sites.get(SiteKey.of(request.job, origin)))

    def _paused_until(self, lane: LaneKey, pace: Pace | None, now: float) -> float:
        until = (self._pauses.get(lane) or 0) / 1000
        if 0 < until <= now:
            self._pauses.delete(lane)
        return max(until, (pace and pace.hold_until) or 0)

    def _window(self, pace: Pace | None) -> int:
        """How many of a host's URLs may be in flight: enough for `frontier.lookahead` and for all its connections."""
        connections = pace.connections if pace else self._settings.politeness.connections
        ahead = self._settings.frontier.lookahead / max(pace.interval, 0.001) if pace else 0
        return max(min(max(int(ahead), 2 * connections), self._max_window), 1)


def _skipped(request: FetchRequest, reason: str) -> Outcome:
    return Outcome(
        job=request.job, profile=request.profile, url=request.url, turn=request.turn, result="SKIPPED", reason=reason
    )
