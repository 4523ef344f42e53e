"""How long a command waits for the broker, where a service would wait for ever."""

import time
from collections.abc import Iterator

from hostwise_config.settings import Settings
from hostwise_runtime.kafka.reader import Entry


class IdleTimeout:
    """Calling it says whether the broker has been silent for a while."""

    def __init__(self, settings: Settings) -> None:
        self._limit, self._heard_at = 3 * settings.kafka.connect_timeout, time.monotonic()

    def __call__(self) -> bool:
        return time.monotonic() - self._heard_at > self._limit

    def entries(self, batches: Iterator[list[Entry]]) -> Iterator[Entry]:
        for batch in batches:
            for entry in batch:
                yield entry
                self._heard_at = time.monotonic()
