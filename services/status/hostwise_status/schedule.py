"""When a URL of a recrawl job is fetched again."""

from hostwise_config.settings.crawling import Schedule
from hostwise_core.metadata import as_text, values_of
from hostwise_schemas.base import Metadata


def interval_for(schedule: Schedule, status: str, metadata: Metadata) -> float:
    """In seconds, or -1 for never."""
    for rule in schedule.rules:
        applies = rule.status == status if rule.status else status != "ERROR"
        if applies and as_text(rule.value) in values_of(metadata, rule.key):
            return rule.interval
    interval = {"FETCH_ERROR": schedule.fetch_error, "ERROR": schedule.error}.get(status)
    return schedule.fetched if interval is None else interval


def adapt(schedule: Schedule, interval: float, *, changed: bool) -> float:
    adaptive = schedule.adaptive
    if changed:
        return interval - adaptive.decrease * max(interval - adaptive.min, 0)
    return min(interval * (1 + adaptive.increase), max(adaptive.max, interval))
