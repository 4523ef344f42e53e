"""Moves large bodies to the output store, off the fetcher's loop."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from hostwise_core.errors import OutputError
from hostwise_core.files import FileStore
from hostwise_runtime.kafka import overflow
from hostwise_schemas.fetching import Fetched, Verdict
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_LANES = 4


class Uploads:
    """A host's results keep their order, so that a page is never answered before its sub-resources are sent."""

    def __init__(self, files: FileStore, give_up: Callable[[], bool]) -> None:
        self._files, self._give_up = files, give_up
        self._lanes = [ThreadPoolExecutor(1, "uploads") for _ in range(_LANES)]
        self._waiting: Counter[str] = Counter()
        self._changed = threading.Condition()
        self.count = 0
        self.problem: str | None = None

    def has(self, host: str) -> bool:
        return host in self._waiting

    def add(self, host: str, fetched: Fetched, then: Callable[[Fetched], None], *, store: bool) -> None:
        with self._changed:
            self._waiting[host] += 1
            self.count += 1
        self._lanes[hash(host) % _LANES].submit(self._upload, host, fetched, then, store)

    def _upload(self, host: str, fetched: Fetched, then: Callable[[Fetched], None], store: bool) -> None:
        try:
            while not self._give_up():
                try:
                    light = overflow.store_bodies(fetched, self._files) if store else fetched
                except OutputError as error:
                    self.problem = f"{error}. Paused, with nothing lost, until that is fixed"
                    with self._changed:
                        self._changed.wait(1)
                    continue
                except OSError as error:
                    log.error("the body of %s has gone from the spool: %s", fetched.request.url, error)
                    verdict = Verdict(result="FETCH_ERROR", reason=Reason.INTERNAL_ERROR, message=str(error))
                    light = Fetched(request=fetched.request, verdict=verdict, aside=fetched.aside)
                if store:
                    self.problem = None
                then(light)
                return
        finally:
            with self._changed:
                self._waiting -= Counter([host])
                self.count -= 1
                self._changed.notify_all()

    def wait(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.count, timeout)
