"""One run of an embedded crawl: starts or resumes the folder's job, and waits for its end."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

from hostwise_config.jobs.job_input import JobInput
from hostwise_config.plugin_loading import close_plugins, load_plugins
from hostwise_config.secrets import masked
from hostwise_config.settings import Settings
from hostwise_control.jobs.seed_sources import feed
from hostwise_control.reports.failures import got_no_reply
from hostwise_control.reports.job_reports import job_detail, job_report
from hostwise_control.service import Control
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import SeedSource
from hostwise_core.scope.automatic import describe_prefix, seed_prefixes
from hostwise_core.store import Database
from hostwise_core.urls import host_of, is_address
from hostwise_core.wording import shell_word
from hostwise_runtime.embedded.engine import Engine
from hostwise_runtime.embedded.folder import CrawlFolder, folder_for, newest_folder
from hostwise_runtime.embedded.listeners import ApiListeners
from hostwise_runtime.embedded.stored_crawl import FolderReader
from hostwise_runtime.metrics_sinks import SinkRunner
from hostwise_schemas.api import JobReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import Job, JobSpec
from hostwise_schemas.seed_settings import SeedSettings

log = logging.getLogger(__name__)

T = TypeVar("T")

RefreshMode = Literal["refresh", "confirm"]
"""`confirm` also deletes where most of a site is gone."""

_SEEDS_AT_ONCE = 500
_SEEDS_PER_NOTE = 100_000
_SCOPES_SHOWN = 5
_OWN_SEEDS_KEPT = 1000


@dataclass
class Crawl:
    engine: Engine
    folder: CrawlFolder
    job: str
    before: JobReport | None
    """The job as the last run left it."""
    work: asyncio.Task[None]
    """Ends with the job. Cancel it to interrupt the crawl."""
    started_at: float

    async def end(self) -> None:
        """Waits for the job's end or an interruption, and makes all that was done durable."""
        await asyncio.wait([self.work])
        await self.engine.drain()
        if not self.work.cancelled():
            self.work.result()

    def report(self) -> JobReport:
        return job_report(self.engine.control, self.engine.control.job(self.job))

    @property
    def completed(self) -> bool:
        """Whether the job has finished, or recrawls and has had the refresh that was asked for."""
        return self.report().state == "FINISHED" or (self.work.done() and not self.work.cancelled())

    def any_reply(self) -> bool:
        return not got_no_reply(job_detail(self.engine.control, self.job))

    def had_ended(self) -> bool:
        """Whether the job had finished before this run, which then found nothing to fetch."""
        before, now = self.before, self.report()
        if (refresh := self.engine.control.job(self.job).refresh) and refresh.started_at >= self.started_at:
            return False
        return before is not None and before.state == now.state == "FINISHED" and _answers(before) == _answers(now)


class _Access(FolderReader):
    def __init__(self, settings: Settings, engine: Engine, database: Database, folder: Path) -> None:
        super().__init__(settings, database, folder)
        self._engine = engine

    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        return await self._engine.run(action, durable=durable)


def _answers(report: JobReport) -> object:
    return report.counts.reasons, report.counts.totals.get("replies")


def default_folder(given: JobInput) -> Path:
    first = given.first_url()
    return folder_for(host_of(first) if first else "seeds")


@asynccontextmanager
async def running_crawl(
    settings: Settings,
    given: JobInput,
    out: Path | None,
    *,
    from_console: bool = False,
    refresh: RefreshMode | None = None,
) -> AsyncIterator[Crawl]:
    """All input is checked before the first request.

    A console may be used by others than the machine's owner, so its seeds do not lift the address guard. With no
    seeds, it runs the folder's job as that is stored.
    """
    async with AsyncExitStack() as cleanup:
        sinks, started_at = SinkRunner(settings), time.time()
        sources = load_plugins(settings.plugins.seed_sources, SeedSource, "plugins.seed_sources")  # type: ignore[type-abstract]
        cleanup.callback(close_plugins, sources)
        no_seeds = given.first_url() is None and not sources
        if no_seeds and refresh:
            CrawlFolder(out := out or newest_folder()).check_format()
        elif no_seeds and not from_console:
            raise InputError("there is nothing to crawl. Give a URL, --seeds FILE or --job FILE")
        folder = CrawlFolder(out or default_folder(given))
        cleanup.enter_context(folder.claimed())
        database = cleanup.enter_context(folder.database(settings))
        engine = Engine(settings, folder, database)
        cleanup.push_async_callback(engine.close)
        if any(each.render != "never" for each in _all_settings(given.spec)):
            engine.fetcher.prepare_browser()
        old = next(iter(engine.control.registry.jobs.values()), None)
        before = job_report(engine.control, old) if old else None
        if old and refresh:
            engine.control.refresh(old.id, confirmed=refresh == "confirm")
        if old:
            job = _resume(engine, engine.control.job(old.id), given, folder, as_stored=from_console or no_seeds)
        else:
            job = engine.control.create(given.spec).id
        listeners = ApiListeners(_Access(settings, engine, database, folder.path), settings.api, folder)
        cleanup.push_async_callback(listeners.close)
        if settings.metrics.port:
            from hostwise_runtime.probes import serve_probes

            probes = serve_probes(settings.metrics.address or "127.0.0.1", settings.metrics.port, [engine.health])
            cleanup.callback(probes.server_close)
            cleanup.callback(probes.shutdown)
        if given.from_file:
            engine.marks.note_job_file()
        _announce(engine.control.job(job), given, folder, resumed=old is not None)
        allow: Callable[[str], None] = (lambda _: None) if from_console else engine.client.allow_seed
        for url in () if from_console else islice(given.urls(), _OWN_SEEDS_KEPT):
            engine.marks.note_own_seed(url)
        for url in engine.marks.own_seeds():
            engine.client.allow_seed(url)
        for seed in engine.control.registry.seeds(job):
            allow(seed.seed.url)
        sinks.start()
        cleanup.callback(sinks.stop)
        engine.start()
        folder.began = True
        work = asyncio.create_task(_run(engine, job, given, sources, allow, until_idle=bool(refresh)))
        cleanup.callback(work.cancel)
        yield Crawl(engine, folder, job, before, work, started_at)


def _resume(engine: Engine, old: Job, given: JobInput, folder: CrawlFolder, *, as_stored: bool) -> str:
    control, spec = engine.control, given.spec
    same = spec.id == old.id if spec.id else given.first_url() is None or _shares_a_seed(engine, old, given)
    if not same:
        raise InputError(
            f"{folder.path} holds another crawl (the job {old.id}), with "
            f"{'another id' if spec.id else 'none of these seeds'}. Choose a folder with --out, or delete that one"
        )
    keeps_settings = as_stored or (engine.marks.from_job_file and not given.from_file)
    if keeps_settings and not old.stopped and has_credentials(control, old):
        raise InputError(f"the crawl in {folder.path} has credentials, which are not stored. Resume it with --job")
    job = control.reopen(old.id, engine.marks.committed_at or 0)
    if not job.stopped and not keeps_settings:
        for warning in control.update(job.id, spec, repeat_seeds=True):
            log.warning("%s", warning)
    return job.id


def has_credentials(control: Control, job: Job) -> bool:
    own = (seed.seed.settings for seed in control.registry.seeds(job.id) if seed.seed.settings)
    return any(masked(settings) != settings for settings in (job.settings, *own))


def _shares_a_seed(engine: Engine, job: Job, given: JobInput) -> bool:
    def is_seed(url: str) -> bool:
        records = (entry for entry in engine.entries(job.id, url) if isinstance(entry, UrlRecord))
        return bool(engine.control.registry.seed(job.id, url)) or any(
            route.seed_url == url for record in records for route in record.routes
        )

    never_seeded = not engine.control.registry.tracked_count(job.id)  # it was killed as it began
    return never_seeded or any(map(is_seed, given.urls()))


def _announce(job: Job, given: JobInput, folder: CrawlFolder, *, resumed: bool) -> None:
    doing = "Refreshing" if job.refreshing else "Resuming" if resumed else "Starting"
    log.info("%s the job %s in %s", doing, job.id, folder.path)
    starts = [(seed.url, True) for seed in given.spec.seeds[: _SCOPES_SHOWN + 1]]
    starts += [(seed.url, False) for seed in given.first_seeds[: _SCOPES_SHOWN + 1]]
    prefixes = [describe_prefix(seed_prefixes(url, exact=exact)[0]) for url, exact in starts[:_SCOPES_SHOWN]]
    if prefixes:
        more = " and the other seeds'" if len(starts) > _SCOPES_SHOWN else ""
        has_rules = any(each.scope.model_dump(exclude_defaults=True) for each in _all_settings(given.spec))
        rules = ", with the job's scope rules" if has_rules else ""
        named = any(not is_address(host_of(seed.url)) for seed in given.first_seeds)
        twins = ", with or without www." if named else ""
        log.info("Scope: URLs that start with %s%s%s%s", ", ".join(dict.fromkeys(prefixes)), more, twins, rules)
    if job.paused:
        log.warning("The job is paused. `hostwise jobs resume --out %s` lets it go on", shell_word(folder.path))


def _all_settings(spec: JobSpec) -> list[SeedSettings]:
    return [spec.settings, *(seed.settings for seed in spec.seeds if seed.settings)]


async def _run(
    engine: Engine,
    job: str,
    given: JobInput,
    sources: list[SeedSource],
    allow: Callable[[str], None],
    *,
    until_idle: bool,
) -> None:
    control, finished = engine.control, asyncio.get_running_loop().create_future()
    control.supervisor.on_finished = finished.set_result
    if control.job(job).state == "FINISHED":
        return
    seeding = asyncio.create_task(_seed(engine, job, given, sources, allow))
    try:
        waiting = {finished, seeding, engine.failure}
        while finished in waiting:
            done, waiting = await asyncio.wait(waiting, timeout=0.2, return_when=asyncio.FIRST_COMPLETED)
            for each in done:
                each.result()
            if until_idle and control.job(job).state == "IDLE" and not engine.sinks.busy:
                return
    finally:
        seeding.cancel()


async def _seed(
    engine: Engine, job: str, given: JobInput, sources: list[SeedSource], allow: Callable[[str], None]
) -> None:
    control, seeds = engine.control, given.seeds()
    if control.job(job).stopped:
        return
    shared, read = given.shared_seeds(), 0
    while (batch := list(islice(shared, _SEEDS_AT_ONCE))) and not control.job(job).stopped:
        control.share_scope(job, batch)
        if (read := read + len(batch)) % _SEEDS_PER_NOTE == 0:
            log.info("Read %s seeds. Fetching starts when the whole list's scope is known", f"{read:,}")
        engine.wake()
        await asyncio.sleep(0)
    while (batch := list(islice(seeds, _SEEDS_AT_ONCE))) and not control.job(job).stopped:
        for seed in batch:
            allow(seed.url)
        is_first = not control.registry.tracked_count(job)
        control.add_seeds(job, batch)
        if is_first:
            engine.commit()  # the folder is known by its seeds, from before its first request
        engine.wake()
        await asyncio.sleep(0)
        while engine.health.problem:
            await asyncio.sleep(0.1)
    await asyncio.gather(*(feed(source, engine, job, lambda seed: allow(seed.url)) for source in sources))
    control.seal(job)
