"""`hostwise.crawl` and `hostwise.acrawl`."""

import asyncio
import atexit
import logging
import queue
import threading
from collections.abc import AsyncIterator, Callable, Generator, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import uvloop

from hostwise_config.jobs.job_input import JobInput
from hostwise_config.plugin_loading import closed_on_failure
from hostwise_config.settings import Settings
from hostwise_config.settings_loading import settings_from
from hostwise_core.errors import HostwiseError, InputError
from hostwise_runtime.embedded.crawl import default_folder, running_crawl
from hostwise_schemas.documents import Document

log = logging.getLogger(__name__)

_AHEAD = 100


def crawl(
    *urls: str,
    job: Mapping[str, Any] | str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Generator[Document, None, None]:
    """Crawls as `hostwise crawl` does, and yields each document as it is written.

    `job` is a job file or its content, and `settings` has nested or dotted keys. The crawl keeps only a little ahead
    of the loop that reads it. Leaving that loop interrupts it, and the same call resumes it.

    Raises InputError for bad input, and HostwiseError if the crawl fails or no host replies.
    """
    return _documents(*_checked(urls, job, out, settings))


@asynccontextmanager
async def acrawl(
    *urls: str,
    job: Mapping[str, Any] | str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> AsyncIterator[AsyncIterator[Document]]:
    """The async form of `crawl`: `async with acrawl(url) as documents`, then `async for document in documents`.

    The crawl has a thread of its own, so it does not hold up the event loop. Leaving the block stops it, and the same
    call resumes it.
    """
    documents = _AsyncDocuments(*await asyncio.to_thread(_checked, urls, job, out, settings))
    try:
        yield documents
    finally:
        await documents.stop()


def _checked(
    urls: tuple[str, ...],
    job: Mapping[str, Any] | str | PathLike[str] | None,
    out: str | PathLike[str] | None,
    settings: Mapping[str, Any] | None,
) -> tuple[Settings, JobInput, Path]:
    for url in urls:
        if not isinstance(url, str):
            raise InputError(f"a URL must be text, not {type(url).__name__}. Give a list of them as crawl(*urls)")
    if not isinstance(job, Mapping | str | PathLike | None):
        raise InputError(f"job must be a job file's path or a dict, not {type(job).__name__}")
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict, not {type(settings).__name__}")
    chosen = settings_from(settings or {})
    given = JobInput(chosen, urls, job if job is None or isinstance(job, Mapping) else Path(job), None)
    folder = Path(out or default_folder(given))
    return chosen, given, folder.absolute()  # the caller's loop may change the current folder


def _documents(settings: Settings, given: JobInput, out: Path) -> Generator[Document, None, None]:
    background = _BackgroundCrawl(settings, given, out)
    # At exit Python halts the crawl's thread before it closes an open generator, which is too late to stop cleanly.
    atexit.register(background.stop)
    try:
        yield from iter(background.documents.get, None)
    finally:
        atexit.unregister(background.stop)
        background.stop()


class _AsyncDocuments:
    """Not a generator, which would end for good when a wait for one document is cancelled, as by a timeout."""

    def __init__(self, settings: Settings, given: JobInput, out: Path) -> None:
        self._loop, self._arrived = asyncio.get_running_loop(), asyncio.Event()
        self._stopping: asyncio.Future[None] | None = None
        self._background = _BackgroundCrawl(settings, given, out, self._wake)

    def __aiter__(self) -> "_AsyncDocuments":
        return self

    async def __anext__(self) -> Document:
        while self._stopping is None:
            self._arrived.clear()
            if self._background.documents.empty():
                await self._arrived.wait()
            elif document := self._background.documents.get():
                return document
            else:
                await self.stop()
        raise StopAsyncIteration

    async def stop(self) -> None:
        """Raises what the crawl failed with, once."""
        if self._stopping is None:
            self._stopping = self._loop.run_in_executor(None, self._background.stop)
            self._arrived.set()
        if not self._stopping.done():
            await asyncio.shield(self._stopping)

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the caller's loop has closed
            self._loop.call_soon_threadsafe(self._arrived.set)


class _BackgroundCrawl:
    def __init__(self, settings: Settings, given: JobInput, out: Path, wake: Callable[[], None] = lambda: None) -> None:
        self._wake = wake
        self.documents: queue.SimpleQueue[Document | None] = queue.SimpleQueue()
        """None marks the end."""
        self._leaving, self._ended = threading.Event(), Future[None]()
        self._unread: Path | None = None
        """The file that keeps, for the next call, the documents that were written but not yet read."""
        threading.Thread(target=self._in_thread, args=(settings, given, out), name="hostwise", daemon=True).start()

    def stop(self) -> None:
        if self._leaving.is_set():
            return
        self._leaving.set()
        try:
            self._ended.result()
        finally:
            self._keep_unread()

    def _put(self, document: Document | None) -> None:
        self.documents.put(document)
        self._wake()

    def _in_thread(self, settings: Settings, given: JobInput, out: Path) -> None:
        try:
            with closed_on_failure():
                uvloop.run(self._run(settings, given, out))
            self._ended.set_result(None)
        except BaseException as error:
            self._ended.set_exception(error)
        self._put(None)

    async def _run(self, settings: Settings, given: JobInput, out: Path) -> None:
        async with running_crawl(settings, given, out) as running:
            self._take_unread(unread := running.folder.state / "unread.jsonl")
            running.engine.pipeline.on_document = self._put
            running.engine.may_go_on = lambda: self.documents.qsize() < _AHEAD
            while not (self._leaving.is_set() or running.work.done()):
                await asyncio.wait([running.work], timeout=0.05)
            running.work.cancel()
            await running.end()
            if not (self._leaving.is_set() or running.any_reply()):
                raise HostwiseError(f"no host replied. `hostwise urls --out {running.folder.path}` says why")
            if running.had_ended() and not unread.exists():
                log.warning("This crawl had already ended. To start afresh, delete %s", running.folder.path)

    def _take_unread(self, path: Path) -> None:
        for line in path.read_bytes().splitlines() if path.exists() else ():
            self._put(Document.model_validate_json(line))
        self._unread = path

    def _keep_unread(self) -> None:
        if self._unread is None:
            return
        left = [self.documents.get() for _ in range(self.documents.qsize())]
        if lines := b"".join(document.model_dump_json().encode() + b"\n" for document in left if document):
            self._unread.with_suffix(".new").write_bytes(lines)
            self._unread.with_suffix(".new").replace(self._unread)
        else:
            self._unread.unlink(missing_ok=True)
