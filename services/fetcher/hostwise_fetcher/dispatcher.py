"""The fetcher's plain logic: takes requests, says which may start, and answers each one. It does no I/O."""

import logging
import math

from hostwise_config.queue_names import queue_name
from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_core.urls import host_of, origin_of
from hostwise_fetcher import metrics
from hostwise_fetcher.admission import Admission
from hostwise_fetcher.attempts import Attempts
from hostwise_fetcher.politeness.backoff import Backoff, retry_after
from hostwise_fetcher.politeness.host_queue import Spacing
from hostwise_fetcher.politeness.limits import PolitenessRules
from hostwise_fetcher.politeness.outages import Outages, failure_of
from hostwise_fetcher.politeness.scheduler import Scheduler
from hostwise_fetcher.politeness.servers import SharedServers
from hostwise_fetcher.resources import Throttle
from hostwise_fetcher.robots.cache import Robots, Site
from hostwise_fetcher.task import Task, TaskQueue, attempt_of
from hostwise_fetcher.transports.base import Transports
from hostwise_fetcher.transports.downloader import Download
from hostwise_fetcher.transports.failure import OWN_TROUBLES, FetchError
from hostwise_fetcher.transports.http_request import http_request
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest, Verdict
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_DISK_WAIT = 10
_BROWSER_WAIT = 0.25
_ROBOTS_ROOM_WAIT = 1
_CLEAN_UP_EVERY = 5
_REVIEW_EVERY = 0.5  # a review looks at every waiting request, and seeds can end many times a second
_SHORT_HOLD = 1.0  # during a longer hold, requests go back to the frontier, which keeps them on disk
_LONG_HOLD = 60


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        outbox: Outbox,
        transports: Transports,
        monotonic: Clock,
        wall: Clock,
    ) -> None:
        self._settings, self._catalog, self._outbox = settings, catalog, outbox
        self._transports, self._monotonic, self._wall = transports, monotonic, wall
        self._politeness = PolitenessRules(settings.politeness)
        self.robots = Robots(settings)
        self.admission = Admission(settings, self._politeness, self.robots)
        self.attempts = Attempts(settings.frontier.resend_after / 2, monotonic())
        self.scheduler = Scheduler(settings.fetcher.concurrency, self._advance)
        by_host = settings.politeness.queue_mode == "host"
        self.servers = SharedServers(self.scheduler.review, transports.look_up if by_host else None)
        self.throttle = Throttle(settings.fetcher.concurrency)
        self._outages = Outages(settings.retry, settings.robots.cache_size)
        self.inherited_at: dict[int, float] = {}
        """When each partition that had a former owner was taken over."""
        self._changed_jobs: set[str] = set()
        self._reviewed_at = self._cleaned_up_at = -math.inf
        catalog.listeners.append(self._changed_jobs.add)

    def take(self, request: FetchRequest) -> Task | None:
        """None for a copy of a request, or for a job that has been deleted."""
        attempt, view = attempt_of(request), self._catalog.view(request.job, request.routes[0])
        if view is None or not self.attempts.take(attempt):
            return None
        seed, site = view.rules(request.routes[0].seed).settings, None
        origin, profile = origin_of(request.url), request.profile + self._transports.robots_owner(request, seed)
        key = request.job, view.job.retried or view.job.born, profile, origin  # a retry forgets every failure
        availability = self._outages.of(key, origin)
        availability.answered |= bool(request.site_answered)
        if self._settings.robots.obey_file and not seed.ignore_robots:
            site = self.robots.site(key, seed.user_agent)
        http = http_request(request, conditional=self._settings.schedule.conditional)
        return Task(request, http, attempt, host_of(request.url), view, site, self._monotonic(), availability)

    def enqueue(self, task: Task, partition: int) -> None:
        name = task.request.queue or queue_name(task.host, self._settings.politeness)
        queue, now, limits = self.scheduler.queues.get(name), task.arrived, self._settings.fetcher
        if queue is None:
            inherited_at, backoff = self.inherited_at.get(partition, -math.inf), Backoff(self._settings.retry)
            queue = TaskQueue(name, self._politeness.limits(name, task.host), partition, inherited_at, backoff)
            self.scheduler.queues[name] = queue
        # Requests sent before robots.txt was read lack its Crawl-delay, but after a hand-over must wait it out too.
        queue.inherited_delay = max(queue.inherited_delay, task.request.delay or 0)
        if queue.hold_until > now and (verdict := self.admission.by_job(task) or self._hold_verdict(queue, now)):
            self.answer(task, queue, verdict)
        elif queue.exclusive and queue.has_longer_delay_than(task):
            self.answer(task, queue, Verdict(result="DEFERRED", reason=Reason.HOST_ON_HOLD))
        elif queue.size >= limits.max_waiting_per_queue or len(self.attempts) > limits.max_waiting:
            until = self._wall() + max(queue.interval * queue.size / 2, 0.05 if queue.size else 1)
            self.answer(task, queue, Verdict(result="DEFERRED", reason=Reason.QUEUE_FULL, until=until))
        else:
            queue.push(task.request.job, task.request.rank, task, task.view.job.priority)
            if not queue.busy and (queue.wake_at is None or queue.size == 1):
                self.scheduler.review(queue, now)

    def _advance(self, queue: TaskQueue, now: float) -> float | None:
        while queue.size and not queue.busy:
            task = queue.peek()
            availability = task.availability
            if (verdict := self._verdict(task, now)) or (task.failed and not availability.probe_due):
                self.answer(queue.pop(), queue, verdict)
                continue
            # Expiry is judged at arrival. Otherwise, with a delay longer than the cache time,
            # every turn would go to fetching robots.txt again.
            site = task.site
            needs_robots = site is not None and site.current_rules(task.arrived) is None
            spacing = self._spacing(queue, task)
            goes_itself = not (needs_robots or availability.probe_due)
            if not goes_itself:
                spacing = Spacing(spacing.delay, exclusive=True)
            ready_at = queue.ready_at(spacing)
            if ready_at is None or (ready_at := max(ready_at, availability.next_try)) > now:
                return ready_at
            # While robots rules take too much memory, only new queues wait. The others go on, which frees some.
            if needs_robots and self.robots.is_full and not queue.used:
                return now + _ROBOTS_ROOM_WAIT
            if not self.servers.admits(queue, spacing, now):
                return None
            if goes_itself and not self._transports.reserve(task):
                return now + _BROWSER_WAIT
            queue.start(now, spacing)
            self.servers.start(queue, spacing, now)
            if goes_itself:
                queue.pop()
                metrics.QUEUE_WAIT.observe(now - task.arrived)
            self._transports.start(
                queue, task if goes_itself or needs_robots else task.probe(), site if needs_robots else None
            )
            return now if queue.size and not queue.busy else None
        return None

    def _verdict(self, task: Task, now: float) -> Verdict | None:
        verdict, availability = self.admission.by_job(task), task.availability
        if not verdict and (availability.next_try - now > _SHORT_HOLD or (task.failed and availability.away)):
            return self._away_verdict(task, now)
        if verdict or task.site is None:
            return verdict
        finite = not task.rules.settings.recrawl
        verdict = self.admission.by_robots(
            task.request.url, task.site, now, self._wall(), finite=finite, asked_at=task.arrived
        )
        return None if verdict and self.admission.admits_as_embed(task, verdict) else verdict

    def _away_verdict(self, task: Task, now: float) -> Verdict:
        return task.availability.verdict(now, self._wall(), recrawl=task.rules.settings.recrawl)

    def _spacing(self, queue: TaskQueue, task: Task) -> Spacing:
        return self._politeness.spacing(queue.limits, task.rules.settings.delay, task.robots.crawl_delay)

    def _hold_verdict(self, queue: TaskQueue, now: float) -> Verdict | None:
        if queue.hold_until - now > _SHORT_HOLD:
            return Verdict(result="DEFERRED", reason=Reason.HOST_ON_HOLD, until=self._wall() + queue.hold_until - now)
        return None

    def _end(self, queue: TaskQueue, task: Task, now: float) -> None:
        spacing = self._spacing(queue, task)
        queue.delay, queue.exclusive, queue.used = spacing.delay, spacing.exclusive, True
        queue.finish(now, spacing)
        self.servers.finish(queue, spacing, now)
        self.scheduler.finished(queue, now)

    def _hold(self, queue: TaskQueue, seconds: float, now: float) -> None:
        if seconds >= _LONG_HOLD and queue.hold_until <= now:
            log.info("%s gets no requests for %.0f s, by Retry-After or back-off.", queue.name, seconds)
        queue.hold_until = max(queue.hold_until, now + seconds)
        if verdict := self._hold_verdict(queue, now):
            for task in queue.remove(lambda _: True):
                self.answer(task, queue, verdict)

    def robots_fetched(self, queue: TaskQueue, task: Task, capture: Capture | None) -> None:
        now = self._monotonic()
        self._end(queue, task, now)
        if task.site:
            self._note_robots_result(queue, task, task.site, now)
        if capture and (asked := retry_after(capture, self._wall(), self._settings.retry.max_retry_after)):
            queue.hold_cause = "retry_after"
            self._hold(queue, asked, now)
        elif queue.exclusive:
            for each in queue.remove(queue.has_longer_delay_than):
                self.answer(each, queue, Verdict(result="DEFERRED", reason=Reason.HOST_ON_HOLD))

    def _note_robots_result(self, queue: TaskQueue, task: Task, site: Site, now: float) -> None:
        """For a site that has answered before, this request was a probe."""
        problem, availability = site.problem, task.availability
        if problem and problem.reason in OWN_TROUBLES:
            site.forget_failure()
            self._slow_down(queue, problem, now)
        elif problem and availability.answered and not (problem.final or task.rules.settings.recrawl):
            site.forget_failure()
            availability.probe_failed(problem.message, now, queue.delay)
        elif site.current_rules(now):
            availability.answered = True
            availability.probe_answered()
        queue.away_until = availability.next_try

    def fetched(self, queue: TaskQueue, task: Task, download: Download, started: float) -> None:
        now, capture, error = self._monotonic(), download.capture, download.error
        self._end(queue, task, now)
        queue.note_download(capture.seconds if capture and capture.seconds else now - started)
        metrics.DOWNLOAD.observe(now - started)
        metrics.requests(capture.status if capture and not error else None).inc()
        hold, asked = 0.0, None
        if capture:
            asked = retry_after(capture, self._wall(), self._settings.retry.max_retry_after)
            backoff = queue.backoff  # a probe has a back-off of its own
            hold = (asked or 0) if task.is_probe else backoff.reply(capture.status, asked, started, now, queue.delay)
        if hold:
            queue.hold_cause = "retry_after" if asked else "back_off"
            self._hold(queue, hold, now)
        if task.is_probe:
            self._probed(queue, task, download, now)
        else:
            self._answer_or_probe(queue, task, download, started, now)

    def _answer_or_probe(self, queue: TaskQueue, task: Task, download: Download, started: float, now: float) -> None:
        request, capture, availability, verdict = task.request, download.capture, task.availability, None
        cause = failure_of(capture, download.error)
        if cause and availability.away:
            verdict = self._away_verdict(task, now)
        elif (cause and (availability.answered or not capture)) or availability.doubts(capture, request.routes[0]):
            if cause:
                last_attempt = (request.failures or 0) + 1 >= self._settings.retry.max_attempts
                availability.page_failed(cause, started, now, queue.delay, last_attempt=last_attempt)
            queue.away_until = availability.next_try
            if availability.probe_due and queue.hold_until - now <= _SHORT_HOLD and not (capture and capture.body_at):
                task.failed = download
                queue.push(request.job, -1, task, task.view.job.priority)
                return
        elif capture and not cause:
            availability.page_answered(request.url, capture)
        self.answer(task, queue, verdict, download)

    def _probed(self, queue: TaskQueue, probe: Task, download: Download, now: float) -> None:
        capture, error = download.capture, download.error
        if capture:  # for the crawl log
            fetched = Fetched(request=probe.request, capture=capture, aside=True, archive=False)
            self._outbox.send(Topic.FETCHED, probe.host, fetched)
        if error and error.reason in OWN_TROUBLES:
            self._slow_down(queue, error, now)
        elif cause := probe.availability.probe_failure(capture, error):
            probe.availability.probe_failed(cause, now, queue.delay)
        else:
            probe.availability.probe_answered()
        queue.away_until = probe.availability.next_try

    def _slow_down(self, queue: TaskQueue | None, trouble: FetchError, now: float) -> None:
        if trouble.reason == Reason.NO_RESOURCES:
            self.throttle.shortage(trouble.message, self.scheduler.active, now)
        if queue:
            queue.hold_until = max(queue.hold_until, now + _SHORT_HOLD)

    def abandoned(self, queue: TaskQueue, task: Task) -> None:
        """A request was cancelled. Whoever has the partition next makes it again."""
        self._end(queue, task, self._monotonic())
        self.attempts.drop(task.attempt)

    def answer(
        self, task: Task, queue: TaskQueue | None, verdict: Verdict | None, download: Download | None = None
    ) -> None:
        request, rules, download = task.request, task.rules, download or task.failed or Download()
        capture, error = download.capture, download.error
        if error and error.reason in OWN_TROUBLES:
            self._slow_down(queue, error, self._monotonic())
            if disk_full := error.reason == Reason.DISK_FULL:
                log.error("%s. %s waits, with nothing lost, until that is fixed", error.message, request.url)
            until = self._wall() + (_DISK_WAIT if disk_full else _SHORT_HOLD)
            verdict = Verdict(result="DEFERRED", reason=error.reason, message=error.message, until=until)
        elif error and not verdict:
            verdict = Verdict(
                result="ERROR" if error.final else "FETCH_ERROR", reason=error.reason, message=error.message
            )
        sitemaps: tuple[str, ...] = ()
        if task.site and rules.settings.sitemaps and (capture or (verdict and verdict.reason == Reason.ROBOTS_DENIED)):
            scopes = tuple(_sitemap_scope(route) for route in request.routes if route.role == "page")
            sitemaps = task.site.new_sitemaps(scopes)
        if rules.settings.guess_sitemap and capture and not task.robots.sitemaps:
            sitemaps = (f"{origin_of(request.url)}/sitemap.xml",)  # The parser sends it on only once.
        fetched = Fetched(
            request=request,
            capture=capture,
            verdict=verdict,
            archive=not (capture and rules.filters_types) or rules.captures(capture.headers.get("content-type")),
            rendered=download.rendered,
            loaded=download.loaded,
            browsing=download.browsing,
            needs_no_browser=download.needs_no_browser,
            sitemaps=sitemaps,
            metadata=download.metadata,
            pace=queue.pace(request, self._monotonic(), self._wall()) if queue else None,
        )
        self.attempts.finish(task.attempt)
        self._outbox.send(Topic.FETCHED, task.host, fetched)

    def tick(self) -> None:
        now = self._monotonic()
        self.servers.tick(now)
        if self._changed_jobs and now - self._reviewed_at >= _REVIEW_EVERY:
            self._reviewed_at = now
            self._review(set(self._changed_jobs), now)
        if now - self._cleaned_up_at > _CLEAN_UP_EVERY:
            self._cleaned_up_at = now
            self.scheduler.forget_idle(now)
            self.attempts.age(now)
            queues = self.scheduler.queues.values()
            self.robots.count_held(task.site for queue in queues if queue.used for task in queue)

    def _review(self, jobs: set[str], now: float) -> None:
        """Answers the waiting requests that a pause, stop, limit or update has ruled out."""
        self._changed_jobs.clear()
        for queue in [queue for queue in self.scheduler.queues.values() if queue.size]:
            for task in queue.remove(lambda task: task.request.job in jobs and bool(self.admission.by_job(task))):
                self.answer(task, queue, self.admission.by_job(task))
                self.scheduler.review(queue, now)  # the next request may ask for a shorter delay

    def drop_waiting(self, partitions: set[int]) -> None:
        """Leaves these partitions' requests unanswered, for their next owner."""
        for queue in self.scheduler.queues.values():
            if queue.partition in partitions:
                for task in queue.remove(lambda _: True):
                    self.attempts.drop(task.attempt)

    def forget_queues(self, partitions: set[int]) -> None:
        queues = self.scheduler.queues
        for name in [name for name, queue in queues.items() if queue.partition in partitions]:
            del queues[name]


def _sitemap_scope(route: Route) -> object:
    """A site's sitemaps are sent once for each scope. An off-scope page does not follow them, so it counts apart."""
    return route.prefixes, bool(route.hops_off), bool(route.redirects and route.hops)
