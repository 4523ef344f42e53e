"""Runs a finished folder's job once more, under its stored settings, to fetch what `hostwise qa` found missing."""

import asyncio
from contextlib import AsyncExitStack

from hostwise_config.settings import Settings
from hostwise_control.jobs.patches import pages_to_patch
from hostwise_core.errors import InputError
from hostwise_runtime.embedded.crawl import has_credentials
from hostwise_runtime.embedded.engine import Engine
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.embedded.stored_crawl import FolderReader
from hostwise_schemas.api import Patch
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import JobSpec


async def patch_folder(settings: Settings, folder: CrawlFolder, job: str, patch: Patch, spec: JobSpec | None) -> None:
    """`spec` is the job file, which a job with credentials needs again."""
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(folder.claimed())
        folder.began = True
        database = cleanup.enter_context(folder.database(settings))
        engine = Engine(settings, folder, database)
        cleanup.push_async_callback(engine.close)
        control = engine.control
        if control.job(job).state != "FINISHED":
            raise InputError(f"the crawl in {folder.path} has not finished. Run its command again, and then patch it")
        if not spec and has_credentials(control, control.job(job)):
            raise InputError(f"the crawl in {folder.path} has credentials, which are not stored. Give --job-file")
        for seed in control.registry.seeds(job):
            engine.client.allow_seed(seed.seed.url)
        finished = asyncio.get_running_loop().create_future()
        control.supervisor.on_finished = finished.set_result
        if spec:
            control.reopen(job, engine.marks.committed_at or 0)
            control.update(job, spec)
        engine.start()
        try:
            records = FolderReader(settings, database, folder.path).scan(job, UrlRecord)
            pages = pages_to_patch(records, patch)
            for page, _ in pages:  # the registry lists only the tracked seeds
                engine.client.allow_seed(page.routes[0].seed_url)
            control.patch(job, pages)
            control.seal(job)
            engine.wake()
            for ended in (await asyncio.wait({finished, engine.failure}, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            await engine.drain()
