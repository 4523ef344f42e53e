"""Parses pages in other processes, when there are spare cores and enough work to pay for starting them."""

import asyncio
import fcntl
import logging
import os
import pickle
import struct
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from hostwise_parser.extraction import ReadOrder
from hostwise_parser.readers import Reading

log = logging.getLogger(__name__)

_LENGTH = struct.Struct("<I")
_START_AFTER = 0.2  # seconds of CPU spent on reading within one second
_MOST_COUNTED = 0.1  # of one batch, since the first also loads the readers
_SMALLEST = 4000  # below this, sending a page costs as much as parsing it
_PIPE_SIZE = 1 << 20
_BACKLOG = 2_000_000
_MOST_WORKERS = 4  # more would wait for the main process

Done = Callable[[Reading | None], None]
"""Called with the reading, or with None if the worker could not read the page."""


class _Worker(asyncio.Protocol):
    def __init__(self) -> None:
        self.orders: deque[tuple[int, Done]] = deque()
        self.backlog = 0
        self.pipe: asyncio.WriteTransport | None = None
        self._received = bytearray()

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        command = (sys.executable, "-P", "-m", "hostwise_runtime.embedded.worker")
        self._process = process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        for pipe in (process.stdin, process.stdout):
            # The pipes are read and written only between this process's own pages, so they have to hold some work.
            with suppress(OSError, AttributeError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)  # type: ignore[arg-type]
        self._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
        self._reader, _ = await loop.connect_read_pipe(lambda: self, process.stdout)

    def close(self) -> None:
        self._writer.abort()
        self._reader.close()
        self._process.kill()
        self._process.wait()

    def send(self, order: ReadOrder, size: int, done: Done) -> None:
        assert self.pipe
        data = pickle.dumps(order, pickle.HIGHEST_PROTOCOL)
        self.pipe.write(_LENGTH.pack(len(data)) + data)
        self.orders.append((size, done))
        self.backlog += size

    def data_received(self, data: bytes) -> None:
        received, start = self._received, 0
        received += data
        while len(received) - start >= 4 and (end := start + 4 + _LENGTH.unpack_from(received, start)[0]) <= len(
            received
        ):
            if self.pipe is None:  # its first message says that it is ready
                self.pipe = self._writer
            else:
                size, done = self.orders.popleft()
                self.backlog -= size
                done(pickle.loads(received[start + 4 : end]))
            start = end
        del received[:start]

    def connection_lost(self, exc: Exception | None) -> None:
        self.pipe = None
        while self.orders:
            self.orders.popleft()[1](None)


class Workers:
    def __init__(self, wanted: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._wanted = min(cores - 1, _MOST_WORKERS) if wanted is None else wanted
        self._spare_cores = cores - 1 if wanted is None else wanted
        self._workers: list[_Worker] = []
        self._starting: asyncio.Task[None] | None = None
        self._second, self._reading_time = 0, 0.0

    def __bool__(self) -> bool:
        return self._wanted > 0

    @property
    def busy(self) -> bool:
        return any(worker.orders for worker in self._workers)

    def offer(self, order: ReadOrder, done: Done) -> bool:
        """Sends the order to a worker. Returns False if none is free or the page is too small to be worth sending."""
        size = order.weight
        if self._starting is None and size >= _SMALLEST and self._reading_time >= _START_AFTER:
            self._starting = asyncio.create_task(self._start())
        worker = min((each for each in self._workers if each.pipe), key=lambda each: each.backlog, default=None)
        if worker is None or size < _SMALLEST or worker.backlog > _BACKLOG:
            return False
        worker.send(order, size, done)
        return True

    def start_on_every_core(self) -> None:
        """For when the main process has no fetching to do, and can keep more workers busy."""
        if self._starting is None:
            self._wanted = self._spare_cores
            self._starting = asyncio.create_task(self._start())

    def note_reading(self, cpu_seconds: float, now: float) -> None:
        """Records the CPU time that the main process spent on a batch. Workers start when that gets high."""
        earlier = self._reading_time if int(now) == self._second else 0
        self._second, self._reading_time = int(now), earlier + min(cpu_seconds, _MOST_COUNTED)

    async def _start(self) -> None:
        try:
            for _ in range(self._wanted):
                await (worker := _Worker()).start()
                self._workers.append(worker)
        except OSError as error:
            log.warning("cannot start a process to parse in: %s", error)

    async def close(self) -> None:
        if self._starting:
            await self._starting
        for worker in self._workers:
            worker.close()
