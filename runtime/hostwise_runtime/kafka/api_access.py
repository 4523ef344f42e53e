"""How control's API reaches its state on Kafka, and finds out whether the broker is what fails."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from hostwise_archiver.job_files import JobFiles
from hostwise_control.service import Control
from hostwise_core.errors import HostwiseError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.crawldb_copy import CrawlDbCopy

T = TypeVar("T")

_PROBE_EVERY = 1
_PROBE_TIMEOUT = 4


class BrokerProbe:
    """Asks the broker for metadata, but only while the API is in use."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._admin: AdminClient | None = None
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = -math.inf
        self._reachable = True

    async def check(self) -> None:
        """Raises if the broker is away. It waits for a probe only if the last one failed, and long ago."""
        age = time.monotonic() - self._probed_at
        if age > _PROBE_EVERY and (self._probe is None or self._probe.done()):
            self._probe = asyncio.create_task(asyncio.to_thread(self._ask))
        if self._probe and not self._reachable and age > 2 * _PROBE_TIMEOUT:
            await asyncio.shield(self._probe)
        if not self._reachable:
            raise HostwiseError(f"Kafka is unreachable at {self._clients.settings.bootstrap_servers}")

    def _ask(self) -> None:
        self._admin = admin = self._clients.make(AdminClient, {}, {}) if self._admin is None else self._admin
        try:
            admin.list_topics(self._clients.names[Topic.JOBS], timeout=_PROBE_TIMEOUT)
            self._reachable = True
        except KafkaException:
            self._reachable, self._admin = False, None  # a new client does not wait out a reconnection's back-off
        self._probed_at = time.monotonic()


class KafkaAccess:
    def __init__(
        self,
        call: Callable[[Callable[[Control], Any]], Future[Any]],
        records: CrawlDbCopy,
        files: JobFiles,
        probe: BrokerProbe | None = None,
    ) -> None:
        """Without a probe, a call waits for as long as the broker is away."""
        self._call, self._probe = call, probe
        self.about, self.scan, self.files = records.about, records.scan, files

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        await self._check_broker()
        answer: asyncio.Future[T] = asyncio.wrap_future(self._call(action))
        try:
            while not (await asyncio.wait([answer], timeout=_PROBE_EVERY))[0]:
                await self._check_broker()
        finally:
            answer.cancel()
        return answer.result()

    async def _check_broker(self) -> None:
        if self._probe:
            await self._probe.check()
