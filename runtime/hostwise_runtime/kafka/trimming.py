"""Deletes from `fetched` what the parser and the archiver are done with.

Bodies would fill a broker's disk long before `kafka.retention` has passed. A size cap could delete unread ones.
"""

import logging
from contextlib import closing

from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin, RefusedError
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.reader import Reader
from hostwise_runtime.topology import SERVICES

log = logging.getLogger(__name__)

_READERS = [name for name, service in SERVICES.items() if Topic.FETCHED in service.reads]


class Trimmer:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._done: dict[int, int] = {}
        """By partition, the offset that every reader had committed at the last look."""
        self._look_at = 0.0
        self._warned = False

    def step(self, admin: Admin, now: float) -> None:
        keep = self._clients.settings.keep_fetched
        if keep < 0 or now < self._look_at:
            return
        self._look_at = now + keep
        try:
            admin.delete_before(Topic.FETCHED, {number: offset for number, offset in self._done.items() if offset})
        except RefusedError as error:
            if not self._warned:
                self._warned = True
                log.warning("cannot delete what has been read from `fetched`, so it stays for its retention: %s", error)
        slots = [(Topic.FETCHED, number) for number in range(self._clients.settings.partitions)]
        committed = []
        for group in _READERS:
            with closing(Reader(self._clients, group)) as reader:
                committed.append(reader.committed(slots))
        self._done = {slot[1]: min(offsets[slot] for offsets in committed) for slot in slots}
