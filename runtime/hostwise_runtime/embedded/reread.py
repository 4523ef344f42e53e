"""`hostwise reread` in a crawl's folder: the engine runs with no requests, on replies from the WARC files."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from hostwise_archiver.sinks.earlier_crawls import earlier_stores
from hostwise_archiver.stored_replies import RereadCounts, stored_replies
from hostwise_config.settings import Settings
from hostwise_control.reports.job_reports import job_report
from hostwise_core.errors import InputError
from hostwise_core.files import Folder
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_runtime.embedded.engine import Engine
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_schemas.api import JobReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import JobSpec

log = logging.getLogger(__name__)

_WORTH_WORKERS = 30  # replies
_AHEAD = 200  # replies that wait for the parser


async def reread_folder(
    settings: Settings, path: Path, job_id: str | None, spec: JobSpec | None, counts: RereadCounts
) -> tuple[JobReport, JobReport]:
    """`spec` is the job as it should now be. Returns the job before and after."""
    folder = CrawlFolder(path)
    folder.check_format()
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(folder.claimed())
        engine = Engine(settings, folder, cleanup.enter_context(folder.database(settings)))
        cleanup.push_async_callback(engine.close)
        control, engine.fetches = engine.control, False
        if not control.registry.jobs:
            raise InputError(f"{path} holds no crawl")
        job = control.job(job_id or next(iter(control.registry.jobs))).id
        before = job_report(control, control.job(job))
        control.open(job)
        if spec:
            control.update(job, spec)
            engine.marks.note_job_file()
        elif settings.defaults and not engine.marks.from_job_file:  # as `hostwise crawl` would take them
            control.update(job, control.spec_of({}))
        engine.start()

        async def wait_until(condition: Callable[[], object]) -> None:
            while not condition():
                await asyncio.wait([engine.failure], timeout=0.005)
                if engine.failure.done():
                    engine.failure.result()

        stores = [Folder(path), *earlier_stores(settings.output)]
        records = (entry for entry in engine.entries(job, None) if isinstance(entry, UrlRecord))
        for fetched in stored_replies(stores, job, records, settings.parser.max_size, counts):
            if counts.read == _WORTH_WORKERS:
                engine.workers.start_on_every_core()
            await wait_until(lambda: len(engine.pipeline) < _AHEAD and not (engine.pipeline.full or engine.sinks.full))
            engine.pipeline.receive(Topic.FETCHED, host_of(fetched.request.url), fetched)
            await asyncio.sleep(0)
        await wait_until(lambda: engine.pipeline.empty and not engine.health.problem)
        engine.commit()
        control.seal(job)
        await wait_until(lambda: control.job(job).state in ("FINISHED", "IDLE") or control.progress.total(job).pending)
        await wait_until(lambda: not engine.sinks.busy)
        await engine.drain(0)
        return before, job_report(control, control.job(job))
