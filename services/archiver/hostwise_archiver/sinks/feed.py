"""Hands changes to the sinks: the search index, and the user's own."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from prometheus_client import Counter

from hostwise_config.plugin_loading import close_plugins, closed_on_failure, load_plugins
from hostwise_config.settings import Settings
from hostwise_core.catalog import Catalog
from hostwise_core.errors import OutputError
from hostwise_core.plugins.base import Sink
from hostwise_schemas.changes import Change

log = logging.getLogger(__name__)

_CHANGES = Counter("hostwise_archiver_sink_changes", "Changes given to the index and other sinks.", ["result"])
_WRITTEN, _REJECTED = _CHANGES.labels("written"), _CHANGES.labels("rejected")

BATCH = 500
BATCH_BYTES = 5_000_000


def size_of(change: Change) -> int:
    """About how many bytes it takes."""
    if (document := change.document) is None:
        return 200
    return 500 + len(document.text) + len(document.markdown or "") + 150 * len(document.outlinks)


def first_batch(changes: Iterable[Change]) -> list[Change]:
    batch, size = [], 0
    for change in changes:
        batch.append(change)
        if len(batch) >= BATCH or (size := size + size_of(change)) >= BATCH_BYTES:
            break
    return batch


class SinkFeed:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        def suffix_of(job: str) -> str | None:
            return view.job.index_suffix if (view := catalog.jobs.get(job)) else None

        self.created_index = False
        with closed_on_failure():
            self._sinks = load_plugins(settings.plugins.sinks, Sink, "plugins.sinks")  # type: ignore[type-abstract]
            if settings.index.url:
                from hostwise_archiver.sinks.opensearch import SearchIndex  # its client is slow to import

                self._sinks.insert(0, index := SearchIndex(index=settings.index, suffix_of=suffix_of))
                self.created_index = index.created

    def __bool__(self) -> bool:
        return bool(self._sinks)

    def close(self) -> None:
        close_plugins(self._sinks)

    def write(self, changes: Sequence[Change]) -> list[tuple[Change, str]]:
        """Blocks, and returns the rejected changes with the reasons. After an OutputError, repeat the call."""
        latest = {change.id: change for change in sorted(changes, key=lambda change: change.version)}
        rejected = []
        for sink in self._sinks if latest else ():
            reasons = _written(sink, list(latest.values()))
            rejected += [(change, str(reasons[name])[:2000]) for name, change in latest.items() if name in reasons]
        _WRITTEN.inc(len(latest) * len(self._sinks) - len(rejected))
        _REJECTED.inc(len(rejected))
        return rejected


def _written(sink: Sink, changes: list[Change]) -> Mapping[str, str]:
    try:
        return dict(sink.write(changes) or {})
    except OutputError:
        raise
    except Exception as error:
        raise OutputError(f"the sink {type(sink).__name__} raised {type(error).__name__}: {error!s:.300}") from error
