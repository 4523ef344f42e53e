"""A URL's lifecycle: each event, and what it does to the URL's record. docs/statuses.md shows the same table."""

from dataclasses import dataclass
from enum import Enum, auto

from hostwise_config.settings import Settings
from hostwise_core.metadata import bounded
from hostwise_schemas.crawldb import Cut, Outcome, Result, UrlRecord
from hostwise_schemas.reasons import TRAP_LIMITS, Reason, Status
from hostwise_schemas.seed_settings import SeedSettings
from hostwise_status.schedule import adapt, interval_for

_SAME_TIME = 0.01


class Event(Enum):
    FETCHED = auto()
    REDIRECTED = auto()
    REFUSED = auto()
    FAILED = auto()
    FAILED_TOO_OFTEN = auto()
    DEFERRED = auto()
    SET_ASIDE = auto()
    LOST = auto()
    REQUEUED = auto()


class NextFetch(Enum):
    NONE = auto()
    """Never. In a job that recrawls, the schedule sets the time."""
    RETRY = auto()
    """After `retry.delay`. In a job that recrawls, the schedule sets the time."""
    WHEN_TOLD = auto()
    """At the time that the fetcher names."""
    ON_UPDATE = auto()
    """Only if the limit or rule is lifted."""
    NOW = auto()


@dataclass(frozen=True, slots=True)
class Transition:
    status: Status | None
    """None keeps the status, and costs no attempt."""
    next_fetch: NextFetch


LIFECYCLE = {
    Event.FETCHED:          Transition(Status.FETCHED,     NextFetch.NONE),
    Event.REDIRECTED:       Transition(Status.REDIRECTION, NextFetch.NONE),
    Event.REFUSED:          Transition(Status.ERROR,       NextFetch.NONE),
    Event.FAILED:           Transition(Status.FETCH_ERROR, NextFetch.RETRY),
    Event.FAILED_TOO_OFTEN: Transition(Status.ERROR,       NextFetch.NONE),
    Event.DEFERRED:         Transition(None,               NextFetch.WHEN_TOLD),
    Event.SET_ASIDE:        Transition(None,               NextFetch.ON_UPDATE),
    Event.LOST:             Transition(Status.DISCOVERED,  NextFetch.NOW),
    Event.REQUEUED:         Transition(None,               NextFetch.NOW),
}  # fmt: skip

_EVENT_OF: dict[Result, Event] = {
    "FETCHED": Event.FETCHED,
    "REDIRECTION": Event.REDIRECTED,
    "ERROR": Event.REFUSED,
    "FETCH_ERROR": Event.FAILED,
    "DEFERRED": Event.DEFERRED,
    "SKIPPED": Event.SET_ASIDE,
}


def requeued(record: UrlRecord, now: float, waiting_for: str | None = None) -> UrlRecord:
    """A copy of the record after the event `REQUEUED`."""
    new = record.model_copy()
    new.turn += 1
    new.failures, new.parked = 0, None
    _wait(new, now, waiting_for)
    return new


def lost(record: UrlRecord, now: float, *, document: bool) -> UrlRecord:
    """A copy of the record after the event `LOST`. `document` is True if its document was lost, not its capture."""
    new = requeued(record, now, Reason.FILE_LOST.value)
    new.status, new.reason, new.message, new.validators = Status.DISCOVERED.value, Reason.FILE_LOST.value, None, None
    if document and new.has_document:
        new.fingerprint = ""
    return new


def set_aside(record: UrlRecord, reason: str) -> UrlRecord:
    new = record.model_copy()
    new.next_fetch, new.pending, new.parked = None, False, reason
    return new


def after_outcome(old: UrlRecord, outcome: Outcome, seed: SeedSettings, settings: Settings, now: float) -> UrlRecord:
    """A copy of the record after the event that the outcome reports."""
    new = old.model_copy()
    new.turn += 1
    new.pace, new.waiting_for = outcome.pace or old.pace, None
    if _is_new_robots_failure(old, outcome, now) and not seed.recrawl:
        new.robots_failures = (old.robots_failures or 0) + 1
    transition = LIFECYCLE[_event(new, outcome, settings.retry.max_attempts)]
    if transition.status:
        _record_attempt(new, transition.status, outcome, settings, now)

    match transition.next_fetch:
        case NextFetch.WHEN_TOLD:
            new.next_fetch, new.waiting_for = max(outcome.until or now, now), outcome.reason
            new.message = outcome.message or old.message
        case NextFetch.ON_UPDATE:
            return set_aside(new, outcome.reason)
        case NextFetch.NONE if new.expandable and old.revision > outcome.revision:
            _wait(new, now, Reason.BETTER_ROUTE.value)  # the route came while the request was under way
        case _ if seed.recrawl:
            _schedule_recrawl(new, old, outcome, seed, settings, now)
        case NextFetch.RETRY:
            _wait(new, _after(now, settings.retry.delay, outcome))
        case _:
            new.next_fetch, new.pending = None, False
    return new


def _event(record: UrlRecord, outcome: Outcome, max_attempts: int) -> Event:
    event = _EVENT_OF[outcome.result]
    if event is Event.FAILED and record.failures + 1 >= max_attempts:
        return Event.FAILED_TOO_OFTEN
    if outcome.reason == Reason.ROBOTS_UNREACHABLE and (record.robots_failures or 0) >= max_attempts:
        return Event.FAILED_TOO_OFTEN
    return event


def _is_new_robots_failure(record: UrlRecord, outcome: Outcome, now: float) -> bool:
    """Whether robots.txt has failed once more. Status counts that, as the fetcher's cache can lose its own count."""
    if outcome.result != "DEFERRED" or outcome.reason != Reason.ROBOTS_UNREACHABLE:
        return False
    # A URL that comes back a little early meets the same failure, and is given the same time again.
    return (outcome.until or now) >= (record.next_fetch or 0) + _SAME_TIME


def _wait(record: UrlRecord, until: float, waiting_for: str | None = None) -> None:
    record.next_fetch, record.pending, record.waiting_for = until, True, waiting_for


def _record_attempt(record: UrlRecord, status: Status, outcome: Outcome, settings: Settings, now: float) -> None:
    record.status, record.reason, record.message = status.value, outcome.reason, outcome.message
    record.source, record.http_status, record.fetched_at = outcome.source, outcome.http_status, now
    record.attempts += 1
    record.failures = record.failures + 1 if outcome.result == "FETCH_ERROR" else 0
    record.robots_failures = None
    if outcome.http_status != 304:
        record.expandable, record.is_sitemap = outcome.expandable, outcome.is_sitemap
        if status is Status.FETCHED:
            record.signature, record.validators = outcome.signature, outcome.validators
    if outcome.metadata:
        record.metadata = bounded((record.metadata or {}) | outcome.metadata, settings.metadata.max_size)
    for reason, setting in TRAP_LIMITS.items() if outcome.counts else ():
        if links := (outcome.counts or {}).get(f"links/{reason}"):
            cuts = record.cuts or {}
            links += cuts[reason].links if reason in cuts else 0
            record.cuts = cuts | {reason: Cut(links=links, limit=getattr(settings.traps, setting))}


def _schedule_recrawl(
    new: UrlRecord, old: UrlRecord, outcome: Outcome, seed: SeedSettings, settings: Settings, now: float
) -> None:
    schedule = settings.schedule
    interval = interval_for(schedule, new.status, seed.metadata | (new.metadata or {}))
    if schedule.adaptive.enabled and new.status == Status.FETCHED and interval >= 0:
        if old.interval is not None:
            changed = outcome.http_status != 304 and outcome.signature != old.signature
            interval = adapt(schedule, old.interval, changed=changed)
        new.interval = interval
    new.next_fetch, new.pending = _after(now, interval, outcome) if interval >= 0 else None, False


def _after(now: float, wait: float, outcome: Outcome) -> float:
    """The time `wait` seconds from now, or later if the host's delay or hold requires it."""
    pace = outcome.pace
    return max(now + max(wait, pace.delay), pace.hold_until or 0) if pace else now + wait
