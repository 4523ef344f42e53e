"""The API over crawl folders, running or not, as the console of a single machine uses it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.permissions import check_allowed
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_control.api.endpoints import Endpoint
from hostwise_control.api.preview import check_job_allowed, preview
from hostwise_core.errors import ConflictError, HostwiseError, InputError, NotFoundError
from hostwise_runtime.api_clients import FolderClient
from hostwise_runtime.embedded.console_crawls import ConsoleCrawls, is_from_console
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_schemas.api import JobReport, Overview, Submission
from hostwise_schemas.seed_settings import SeedSettings

T = TypeVar("T")

_EXITS_WITHIN = 12


class FolderBackend:
    """Sends each request to the folder that holds its job. A new job gets a new folder."""

    def __init__(self, settings: Settings, folders: list[Path]) -> None:
        self._settings, self._folders = settings, folders
        self.crawls = ConsoleCrawls(settings)
        self.asked_at = -math.inf
        # These threads wait for crawls in this process. Those need the loop's default executor, so it is not used.
        self._threads = ThreadPoolExecutor(8, "console")
        self._stored: dict[Path, tuple[object, Overview]] = {}
        self._folder_of_job: dict[str, Path] = {}
        self._submissions: dict[tuple[str | None, str | None], str] = {}
        self._starting = asyncio.Lock()

    async def close(self) -> None:
        await self.crawls.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _client(self, folder: Path) -> FolderClient:
        return FolderClient(self._settings, CrawlFolder(folder))

    async def _ask(self, folder: Path, endpoint: Endpoint[T], /, **arguments: Any) -> T:
        return await self._in_thread(lambda: self._client(folder).call(endpoint, **arguments))

    async def call(self, endpoint: Endpoint[Any], /, **arguments: Any) -> Any:
        self.asked_at = time.monotonic()
        if endpoint in (endpoints.OVERVIEW, endpoints.JOBS):
            overview = await self._in_thread(self._overview)
            return overview if endpoint is endpoints.OVERVIEW else overview.jobs
        if endpoint is endpoints.PREVIEW:
            return await self._in_thread(partial(preview, arguments["body"], self._settings))
        if endpoint is endpoints.SUBMIT:
            async with self._starting:
                return await self._submit(arguments["body"])
        folders = await self._folders_of(arguments.get("job"))
        if endpoint is endpoints.EXPLAIN:
            answers = [answer for folder in folders for answer in await self._ask(folder, endpoint, **arguments)]
            return [answer for answer in answers if answer.record] or answers
        if "job" not in arguments:
            raise NotFoundError("only a cluster has that")
        if endpoint is endpoints.DELETE:
            raise ConflictError(f"a folder holds one job. To free its state, delete {folders[0] / 'state'}")
        if endpoint.method != "GET":
            async with self._starting:
                return await self._change(folders[0], endpoint, arguments)
        return await self._ask(folders[0], endpoint, **arguments)

    async def stream(self, endpoint: Endpoint[Any], /, **arguments: Any) -> AsyncIterator[bytes]:
        for folder in await self._folders_of(arguments.get("job")):
            chunks = self._client(folder).stream(endpoint, **arguments)
            try:
                while (chunk := await self._in_thread(partial(next, chunks, None))) is not None:
                    yield chunk
            finally:
                with suppress(ValueError):  # a thread is still in it, after a shutdown
                    await self._in_thread(chunks.close)

    async def _folders_of(self, job: str | None) -> list[Path]:
        if job not in self._folder_of_job:
            await self._in_thread(self._overview)
        if job is None:
            return list(self._folder_of_job.values())
        if job not in self._folder_of_job:
            raise NotFoundError(f"there is no job {job!r}")
        return [self._folder_of_job[job]]

    def _overview(self) -> Overview:
        merged = Overview(at=time.time(), hold=None, jobs=[], replicas=[], queues=[], errors=[])
        folders: dict[str, Path] = {}
        for folder in list(self._folders):
            try:
                part = self._overview_of(CrawlFolder(folder))
            except HostwiseError:
                if len(self._folders) == 1:
                    raise
                continue  # one damaged or deleted folder does not hide the others
            for job in part.jobs:
                if folders.setdefault(job.id, folder) == folder:
                    merged.jobs.append(job)
            merged.replicas += (beat.model_copy(update={"replica": folder.name}) for beat in part.replicas)
            merged.queues += part.queues
            merged.errors += part.errors
        self._folder_of_job = folders
        merged.jobs.sort(key=lambda job: job.created_at)
        return merged

    def _overview_of(self, folder: CrawlFolder) -> Overview:
        if folder.is_running():
            return self._client(folder.path).call(endpoints.OVERVIEW)
        version, known = _version_of(folder), self._stored.get(folder.path)
        if known is None or known[0] != version:  # opening a store is too slow to do every second
            overview = self._client(folder.path).call(endpoints.OVERVIEW)
            for job in overview.jobs:
                job.interrupted = job.state != "FINISHED"
            known = self._stored[folder.path] = version, overview
        return known[1]

    async def _submit(self, body: Submission) -> JobReport:
        key = body.owner, body.token
        if not body.token or key not in self._submissions:
            await self._in_thread(self._overview)
            if isinstance(wanted := body.job.get("id"), str) and wanted in self._folder_of_job:
                raise ConflictError(f"a job with the id {wanted!r} exists already. Choose another id")
            folder, job = await self.crawls.start(body)
            self._folders.append(folder)
            self._folder_of_job[job] = folder
            self._submissions[key] = job
        job = self._submissions[key]
        return await self._ask(self._folder_of_job[job], endpoints.PROGRESS, job=job)

    async def _change(self, folder: Path, endpoint: Endpoint[Any], arguments: dict[str, Any]) -> Any:
        if is_from_console(folder) and endpoint is endpoints.SET_DELAY:
            check_allowed(SeedSettings(delay=arguments["body"].delay), self._settings)
        elif is_from_console(folder) and endpoint is endpoints.UPDATE:
            check_job_allowed(build_job(arguments["body"], self._settings.defaults, need_seeds=False), self._settings)
        action, job = arguments.get("action"), arguments["job"]
        restarts = action in ("resume", "retry", "refresh", "confirm")
        if restarts and await self._needs_a_new_run(CrawlFolder(folder), job):
            await self.crawls.resume(folder, arguments["action"])
            return await self._ask(folder, endpoints.PROGRESS, job=job)
        if endpoint is endpoints.ADD_SEEDS and not CrawlFolder(folder).is_running():
            raise InputError("the crawl is not running. Resume it first")
        return await self._ask(folder, endpoint, **arguments)

    async def _needs_a_new_run(self, folder: CrawlFolder, job: str) -> bool:
        """A crawl whose job has ended takes a moment to exit, and would lose a change. So this waits for it."""
        state = (await self._ask(folder.path, endpoints.PROGRESS, job=job)).state
        if folder.is_running() and state not in ("DRAINING", "FINISHED"):
            return False
        if state == "OPEN":
            raise ConflictError("the crawl had not read all its seeds. Resume it with the command that began it")
        deadline = time.monotonic() + _EXITS_WITHIN
        while not folder.try_lock():
            if time.monotonic() > deadline:
                raise HostwiseError(f"the crawl in {folder.path} is starting or stopping. Try again")
            await asyncio.sleep(0.1)
        folder.unlock()
        return True


def _version_of(folder: CrawlFolder) -> object:
    """Changes whenever its store is written."""
    try:
        return sorted((path.name, path.stat().st_size) for path in folder.store_path.glob("[0-9M]*"))
    except OSError:
        return time.monotonic()
