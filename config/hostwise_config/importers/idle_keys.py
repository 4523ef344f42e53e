"""Warns of imported keys that need another setting before they do anything."""

import logging
from collections.abc import Collection

from hostwise_config.settings import Settings

log = logging.getLogger(__name__)

_INDEX_KEYS = ("indexer.", "opensearch.indexer.", "es.indexer.")


def warn_of_idle_keys(keys: Collection[str], settings: Settings) -> None:
    """`keys` are StormCrawler's that were translated, and `settings` have all their sources applied."""

    def named(*prefixes: str) -> str:
        return ", ".join(key for key in keys if key.startswith(prefixes))

    if not settings.defaults.get("recrawl") and (found := named("fetchInterval.", "scheduler.")):
        log.warning(
            "%s: these have no effect unless the job has `recrawl: true`, and the crawl never returns to a page. "
            "To keep it running as StormCrawler does, add --set defaults.recrawl=true. "
            "To check every page once and exit, run it again with --refresh",
            found,
        )
    elif not settings.schedule.adaptive.enabled and (found := named("scheduler.adaptive.fetchInterval.")):
        log.warning("%s: these have no effect. Add --set schedule.adaptive.enabled=true", found)
    if not settings.index.url and (found := named(*_INDEX_KEYS)):
        log.warning("%s: these have no effect, since no index is named. Add --set index.url=URL", found)
