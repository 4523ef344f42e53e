"""How an outcome changes a URL's record."""

from typing import Any

from hostwise_config.settings import Settings
from hostwise_core.metadata import bounded
from hostwise_schemas.crawldb import Outcome, UrlRecord
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import SeedSettings
from hostwise_status.schedule import adapt, interval_for

_SAME_TIME = 0.01


def requeued(record: UrlRecord, now: float, waiting_for: str | None = None, **changes: object) -> UrlRecord:
    """A new turn, due at once."""
    waiting = {"next_fetch": now, "pending": True, "parked": None, "waiting_for": waiting_for, "failures": 0}
    return record.model_copy(update=waiting | {"turn": record.turn + 1} | changes)


def settled(record: UrlRecord, outcome: Outcome, seed: SeedSettings, settings: Settings, now: float) -> UrlRecord:
    changes: dict[str, Any] = {"turn": record.turn + 1, "pace": outcome.pace or record.pace, "waiting_for": None}
    if outcome.result == "DEFERRED":
        message = outcome.message or record.message
        changes.update(next_fetch=max(outcome.until or now, now), waiting_for=outcome.reason, message=message)
        if outcome.reason == Reason.ROBOTS_UNREACHABLE and not seed.recrawl:
            _count_robots_failure(changes, record, outcome, settings, now)
    elif outcome.result == "SKIPPED":
        changes.update(next_fetch=None, pending=False, parked=outcome.reason)
    else:
        _record_answer(changes, record, outcome, settings, now)
        if changes["expandable"] and record.revision > outcome.revision and changes["status"] != "FETCH_ERROR":
            changes.update(next_fetch=now, pending=True, waiting_for=Reason.BETTER_ROUTE.value)
        elif seed.recrawl:
            _schedule_recrawl(changes, record, outcome, seed, settings, now)
        elif changes["status"] == "FETCH_ERROR":
            changes.update(next_fetch=_after(now, settings.retry.delay, outcome), pending=True)
        else:
            changes.update(next_fetch=None, pending=False)
    return record.model_copy(update=changes)


def _count_robots_failure(
    changes: dict[str, Any], record: UrlRecord, outcome: Outcome, settings: Settings, now: float
) -> None:
    """The fetcher counts these too, but forgets them when more sites fail than its cache holds."""
    if (outcome.until or now) < (record.next_fetch or 0) + _SAME_TIME:
        return  # it came back a little early, and met the same failure
    changes["robots_failures"] = failures = (record.robots_failures or 0) + 1
    if failures >= settings.retry.max_attempts:
        _record_answer(changes, record, outcome.model_copy(update={"result": "ERROR"}), settings, now)
        changes.update(next_fetch=None, pending=False, waiting_for=None)


def _record_answer(
    changes: dict[str, Any], record: UrlRecord, outcome: Outcome, settings: Settings, now: float
) -> None:
    failures = record.failures + 1 if outcome.result == "FETCH_ERROR" else 0
    given_up = failures >= settings.retry.max_attempts
    unchanged = outcome.http_status == 304
    changes.update(
        status="ERROR" if given_up else outcome.result,
        reason=outcome.reason,
        message=outcome.message,
        source=outcome.source,
        http_status=outcome.http_status,
        attempts=record.attempts + 1,
        failures=failures,
        robots_failures=None,
        fetched_at=now,
        expandable=record.expandable if unchanged else outcome.expandable,
    )
    if outcome.result == "FETCHED" and not unchanged:
        changes.update(signature=outcome.signature, validators=outcome.validators)
    if outcome.counts and "documents" in outcome.counts:
        changes["has_document"] = True
    if outcome.metadata:
        changes["metadata"] = bounded((record.metadata or {}) | outcome.metadata, settings.metadata.max_size)


def _schedule_recrawl(
    changes: dict[str, Any], record: UrlRecord, outcome: Outcome, seed: SeedSettings, settings: Settings, now: float
) -> None:
    schedule, status = settings.schedule, changes["status"]
    interval = interval_for(schedule, status, seed.metadata | (changes.get("metadata", record.metadata) or {}))
    if schedule.adaptive.enabled and status == "FETCHED" and interval >= 0:
        if record.interval is not None:
            changed = outcome.http_status != 304 and outcome.signature != record.signature
            interval = adapt(schedule, record.interval, changed=changed)
        changes["interval"] = interval
    changes.update(next_fetch=_after(now, interval, outcome) if interval >= 0 else None, pending=False)


def _after(now: float, wait: float, outcome: Outcome) -> float:
    """Never sooner than the host allows."""
    pace = outcome.pace
    return max(now + max(wait, pace.delay), pace.hold_until or 0) if pace else now + wait
