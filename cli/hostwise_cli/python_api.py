"""`hostwise.crawl`."""

import asyncio
import queue
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import Future
from os import PathLike
from pathlib import Path
from typing import Any

import uvloop

from hostwise.settings import Settings
from hostwise.settings.loading import settings_from
from hostwise_cli.embedded.crawl import running_crawl
from hostwise_cli.job_input import JobInput
from hostwise_schemas.documents import Document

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
    """
    chosen = settings_from(settings or {})
    given = JobInput(chosen, urls, job if job is None or isinstance(job, Mapping) else Path(job), None)
    return _documents(chosen, given, Path(out) if out else None)


def _documents(settings: Settings, given: JobInput, out: Path | None) -> Generator[Document, None, None]:
    documents: queue.SimpleQueue[Document | None] = queue.SimpleQueue()
    leaving, ended = threading.Event(), Future[None]()

    async def run() -> None:
        async with running_crawl(settings, given, out, dashboard=False) as running:
            running.engine.results.on_document = documents.put
            running.engine.may_go_on = lambda: documents.qsize() < _AHEAD
            while not (leaving.is_set() or running.work.done()):
                await asyncio.wait([running.work], timeout=0.05)
            running.work.cancel()
            await running.end()

    def in_thread() -> None:
        try:
            ended.set_result(uvloop.run(run()))
        except BaseException as error:
            ended.set_exception(error)
        documents.put(None)

    threading.Thread(target=in_thread, name="hostwise", daemon=True).start()
    try:
        yield from iter(documents.get, None)
    finally:
        leaving.set()
        ended.result()
