"""The frontier, for one partition.

Each job has a *lane* for each host: a priority queue of pointers to waiting URLs. A pointer is checked when it comes
up, so a changed URL needs no search. Lanes that have URLs and credit stand in their job's line.
"""

import math
from heapq import heapify, heappop, heapreplace
from itertools import takewhile

from hostwise_config.queue_names import queue_name
from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.catalog import Catalog
from hostwise_core.store import NUMBER, Store, model_codec
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_core.urls import host_of
from hostwise_frontier.credit import Credit, Loan
from hostwise_frontier.priority import rank_of
from hostwise_frontier.queues import PriorityQueues
from hostwise_frontier.timers import Timers
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome, UrlRecord
from hostwise_schemas.fetching import FetchRequest
from hostwise_schemas.lineage import Pace
from hostwise_schemas.reasons import Reason

_MAX_WINDOW = 256
_BURST = 32  # what one lane sends before the next has a go
_STEP = 2000
_VISIT = 60  # seconds for which a host keeps its place ahead of those not begun, so that its robots.txt stays cached
_LONGEST_LANE_REST = 60
_VISITING, _NOT_BEGUN = 0, 1
_LANE_TIMER = "lane"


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
        self._lines = PriorityQueues(store, "lines")
        self._placed = store.table("placed", NUMBER, cached=16_384)  # lanes that are in a line or have a timer
        self._rests = store.table("rests", NUMBER, cached=16_384)
        self._timers, self._credit = Timers(store), Credit(store)
        self._lined_jobs = set(self._lines.names())
        self._visits: dict[str, float] = {}  # when each ends, soonest first
        for job in catalog.jobs:
            self._timers.start_review(job)
        catalog.listeners.append(self._timers.start_review)

    def close(self) -> None:
        self._catalog.listeners.remove(self._timers.start_review)

    @property
    def in_flight(self) -> int:
        return len(self._credit.loans)

    @property
    def ready_queues(self) -> int:
        return len(self._lanes)

    def receive(self, topic: Topic, topic_key: str, record: Message | None, /) -> None:
        if not topic_key.startswith(keys.URL):
            return
        key = topic_key[len(keys.URL) :]
        if not isinstance(record, UrlRecord):
            self._erase(key)
            return
        host = host_of(record.url)
        if record.pace and ((known := self._paces.get(host)) is None or known.at < record.pace.at):
            self._paces.put(host, record.pace)
        if record.next_fetch is None:
            self._forget(key)
        else:
            self._enqueue(key, record, record.next_fetch, f"{record.job}\t{host}")

    def _forget(self, key: str) -> None:
        self._requests.delete(key)
        self._repay(key)

    def _erase(self, key: str) -> None:
        """For a URL of a deleted job. What is known of its host goes too, unless it still binds another job."""
        self._forget(key)
        job, url, _ = key.split("\t")
        host = host_of(url)
        self._rests.delete(f"{job}\t{host}")
        pace, credit = self._paces.get(host), self._credit
        over = pace is not None and max(pace.at + pace.delay, pace.hold_until or 0) < self._clock()
        if over and not any(f"{other}\t{host}" in credit.by_lane for other in credit.by_job):
            self._paces.delete(host)

    def _enqueue(self, key: str, record: UrlRecord, due: float, lane: str) -> None:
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
            has_document=record.has_document if record.pending else None,
            metadata=record.metadata,
            validators=None if record.pending else record.validators,  # a 304 would have no links to follow
        )
        self._requests.put(key, request)
        if old and old.turn == record.turn and (old.rank == rank or key in self._credit.loans):
            return
        # One that was in flight when its job was stopped has missed the review of the timers.
        if record.turn and due > (now := self._clock()) and self._is_live(key):
            self._timers.set(record.job, due, key, str(record.turn))
            if record.waiting_for in (Reason.ROBOTS_UNREACHABLE, Reason.QUEUE_FULL):
                # Otherwise every URL of the lane would be handed out, only to come back.
                self._rests.put(lane, math.floor(min(due, now + _LONGEST_LANE_REST) * 1000))
        else:
            self._push(lane, key, request)
        if old:
            self._repay(key)

    def _push(self, lane: str, key: str, request: FetchRequest) -> None:
        self._lanes.push(lane, request.rank, f"{request.turn}\t{key}")
        if lane not in self._credit.by_lane or self._credit.by_lane[lane] < self._max_window:
            self._line_up(lane)

    def _repay(self, key: str) -> None:
        if loan := self._credit.repay(key):
            if loan.lane in self._lanes:
                self._line_up(loan.lane)
            else:
                self._end_visit(loan.lane)

    def _end_visit(self, lane: str) -> None:
        if lane not in self._credit.by_lane:
            self._visits.pop(lane, None)

    def _line_up(self, lane: str) -> None:
        if self._placed.get(lane):
            return
        job = lane.partition("\t")[0]
        self._placed.put(lane, 1)
        self._lines.push(job, _VISITING if lane in self._visits else _NOT_BEGUN, lane)
        self._lined_jobs.add(job)

    def tick(self) -> bool:
        """Does what time has brought. Returns whether more is left."""
        now = self._clock()
        due = self._timers.take_due(now)
        for name, value in due:
            self._wake(name, value)
        for timer, name, value in self._timers.next_for_review():
            if value == _LANE_TIMER or not self._is_live(name):
                self._timers.cancel(timer)
                self._wake(name, value)
        for key in self._credit.sent_before(now - self._settings.frontier.resend_after):
            self._repay(key)
            if request := self._requests.get(key):
                self._wake(key, str(request.turn))
        self._drop_old_visits(now)
        return bool(due) or self._timers.reviewing

    def _drop_old_visits(self, now: float) -> None:
        for lane, _ in list(takewhile(lambda visit: visit[1] <= now, self._visits.items())):
            del self._visits[lane]

    def _is_live(self, key: str) -> bool:
        request = self._requests.get(key)
        view = request and self._catalog.view(request.job, request.routes[0])
        return bool(request and view and view.live_routes(request.url, request.routes, request.counted)[0])

    def _wake(self, name: str, value: str) -> None:
        if value == _LANE_TIMER:
            self._placed.delete(name)
            self._line_up(name)
        elif (request := self._requests.get(name)) and str(request.turn) == value:
            self._push(f"{request.job}\t{host_of(request.url)}", name, request)

    def dispatch(self) -> bool:
        """Hands out URLs, always for the job with the fewest in flight. Returns whether more could go at once."""
        if not self._lined_jobs:
            return False
        credit, now, budget = self._credit, self._clock(), _STEP
        jobs = [(credit.by_job[job], job) for job in self._lined_jobs if self._may_run(job)]
        heapify(jobs)
        while jobs and budget > 0:
            in_flight, job = jobs[0]
            if len(credit.loans) >= self._max_in_flight and in_flight >= self._small_share(len(jobs)):
                return False
            first = self._lines.peek(job)
            if first is None:
                heappop(jobs)
                self._lined_jobs.remove(job)
                continue
            self._lines.drop_first(job)
            self._placed.delete(first[1])
            budget -= 1 + self._serve(job, first[1], now)
            heapreplace(jobs, (credit.by_job[job], job))
        return bool(jobs)

    def _small_share(self, jobs: int) -> int:
        """What a job may have even when slow hosts of other jobs hold all the credit."""
        return max(self._max_in_flight // (4 * max(jobs, len(self._credit.by_job))), 1)

    def _may_run(self, job: str) -> bool:
        view = self._catalog.jobs.get(job)
        return view is None or view.job.stopped or not (view.job.paused or self._catalog.hold)

    def _serve(self, job: str, lane: str, now: float) -> int:
        """Sends from one lane, and returns how many pointers it used."""
        host, credit = lane.partition("\t")[2], self._credit
        pace = self._paces.get(host)
        window, rest_until = self._window(pace), self._rest_until(lane, pace, now)
        for used in range(_BURST):
            first = self._lanes.peek(lane)
            if first is None:
                break
            turn, _, key = first[1].partition("\t")
            request = self._requests.get(key)
            view = request and self._catalog.view(job, request.routes[0])
            if request and view and str(request.turn) == turn and key not in credit.loans:
                routes, obstacle = view.live_routes(request.url, request.routes, request.counted)
                if not (obstacle or request.admitted or request.counted) and all(map(view.limited_since, routes)):
                    obstacle = Reason.PAGE_LIMIT  # status sends it back with a place, if there is one
                if obstacle:
                    credit.lend(key, Loan(job, lane, now, skipped=True))
                    self._outbox.send(Topic.STATUS, host, _skipped(request, obstacle))
                elif rest_until > now:
                    self._placed.put(lane, 1)
                    self._timers.set(job, rest_until, lane, _LANE_TIMER)
                    break
                elif credit.by_lane[lane] >= window:
                    return used
                else:
                    if lane not in self._visits:
                        self._visits[lane] = now + _VISIT
                    credit.lend(key, Loan(job, lane, now))
                    request = request.model_copy(update={"routes": routes, "delay": pace.delay if pace else None})
                    self._outbox.send(Topic.URLS, queue_name(host, self._settings.politeness), request)
            self._lanes.drop_first(lane)
            if len(credit.loans) >= self._max_in_flight or used == _BURST - 1:
                if lane in self._lanes:
                    self._line_up(lane)
                return used + 1
        self._end_visit(lane)
        return used

    def _rest_until(self, lane: str, pace: Pace | None, now: float) -> float:
        rest = (self._rests.get(lane) or 0) / 1000
        if 0 < rest <= now:
            self._rests.delete(lane)
        return max(rest, (pace and pace.hold_until) or 0)

    def _window(self, pace: Pace | None) -> int:
        """Enough to keep the host busy for `frontier.lookahead`, and never so little that a connection idles."""
        connections = pace.connections if pace else self._settings.politeness.connections
        ahead = self._settings.frontier.lookahead / max(pace.interval, 0.001) if pace else 0
        return max(min(max(int(ahead), 2 * connections), self._max_window), 1)


def _skipped(request: FetchRequest, reason: str) -> Outcome:
    return Outcome(
        job=request.job, profile=request.profile, url=request.url, turn=request.turn, result="SKIPPED", reason=reason
    )
