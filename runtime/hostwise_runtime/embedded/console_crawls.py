"""The crawls that a machine's console starts or takes up again. They run in its own process."""

import asyncio
import logging
from collections.abc import Callable
from itertools import count
from pathlib import Path

from hostwise_config.jobs.job_input import JobInput
from hostwise_config.settings import Settings
from hostwise_control.api.preview import check_job_allowed
from hostwise_control.service import Control
from hostwise_core.errors import HostwiseError, InputError
from hostwise_runtime.embedded.crawl import Crawl, default_folder, running_crawl
from hostwise_schemas.api import Submission

log = logging.getLogger(__name__)

_Action = Callable[[Control, str], object]

_MAX_RUNNING = 8
_MARK = "state/from_console"


def is_from_console(folder: Path) -> bool:
    """Such a crawl may loosen only what `jobs.allow` lists."""
    return (folder / _MARK).exists()


class ConsoleCrawls:
    def __init__(self, settings: Settings) -> None:
        # Only one crawl can have the metrics port, or a seed source.
        metrics = settings.metrics.model_copy(update={"port": 0})
        plugins = settings.plugins.model_copy(update={"seed_sources": []})
        self._settings = settings.model_copy(update={"metrics": metrics, "plugins": plugins})
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: list[Crawl] = []

    async def start(self, body: Submission) -> tuple[Path, str]:
        """Returns its folder and its job's id."""
        if body.open or body.standing:
            raise InputError("only a cluster runs an open or standing job")
        urls = [seed if isinstance(seed, str) else seed.model_dump_json(exclude_defaults=True) for seed in body.seeds]
        given = await asyncio.to_thread(JobInput, self._settings, urls, body.job or None, None)
        if given.first_url() is None:
            raise InputError("seeds: a job needs at least one")
        check_job_allowed(given.spec, self._settings)
        first = default_folder(given)
        names = (first if number == 1 else first.with_name(f"{first.name}-{number}") for number in count(1))
        folder = next(name for name in names if not name.exists())

        def begin(control: Control, job: str) -> None:
            (folder / _MARK).touch()
            control.registry.write_job(control.job(job), owner=body.owner)

        return folder, await self._launch(given, folder, begin)

    async def resume(self, folder: Path, action: str) -> None:
        """Runs a folder's job as it is stored, after one of the API's actions."""
        await self._launch(
            JobInput(self._settings, (), None, None), folder, lambda control, job: getattr(control, action)(job)
        )

    async def _launch(self, given: JobInput, folder: Path, first: _Action) -> str:
        """`first` is done before the job's first request."""
        if len(self._tasks) >= _MAX_RUNNING:
            raise InputError(f"the console runs {_MAX_RUNNING} crawls at once. Wait for one to end, or stop it")
        started: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._tasks.add(task := asyncio.create_task(self._run(given, folder, first, started)))
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(started)

    async def _run(self, given: JobInput, folder: Path, first: _Action, started: asyncio.Future[str]) -> None:
        try:
            async with running_crawl(self._settings, given, folder, from_console=True) as crawl:
                try:
                    first(crawl.engine.control, crawl.job)
                    started.set_result(crawl.job)
                except InputError as error:  # the job still has to come to its end again
                    started.set_exception(error)
                self._running.append(crawl)
                try:
                    await crawl.end()
                finally:
                    self._running.remove(crawl)
                log.info("The crawl in %s has %s.", folder, "been interrupted" if crawl.work.cancelled() else "ended")
        except Exception as error:
            if started.done():
                log.error("the crawl in %s failed: %s", folder, error, exc_info=not isinstance(error, HostwiseError))
            else:
                started.set_exception(error)

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    async def close(self) -> None:
        """Interrupts them as Ctrl-C would, so that they can be resumed."""
        while self._tasks:
            for crawl in self._running:
                crawl.engine.stopping = True
                crawl.work.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)
