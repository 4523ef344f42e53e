"""`hostwise jobs export` and `hostwise jobs import`."""

import logging
import math
import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hostwise_cli import export_file
from hostwise_cli.clients import Client, HttpClient
from hostwise_cli.job_commands import wait_for
from hostwise_config.jobs.job_input import JobInput
from hostwise_config.secrets import MASK
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.urls import host_of
from hostwise_core.wording import plural, shell_word
from hostwise_runtime.embedded.folder import CrawlFolder, folder_for
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import TrackedSeed
from hostwise_schemas.moving import ExportStart, ImportBatch, Line
from hostwise_schemas.seed_settings import SeedSettings

log = logging.getLogger(__name__)

_TRIES = 5
_BYTES_AT_ONCE = 1_000_000
_SEEDS_MISSING = "The job had not been given all its seeds. Add the rest where it is imported."


def export_job(client: Client, job: str, to: Path, *, keep_running: bool) -> None:
    before = client.call(endpoints.PROGRESS, job=job)
    holds = before.state != "FINISHED" and not before.exported
    if holds:
        client.call(endpoints.STEER, job=job, action="pause" if keep_running else "hand_over")
    try:
        _write(client, job, to)
    except BaseException:
        keep_running = True  # nothing has moved
        raise
    finally:
        if holds and keep_running:
            client.call(endpoints.STEER, job=job, action="take_back")
            if not before.paused:
                client.call(endpoints.STEER, job=job, action="resume")
    if before.state == "OPEN":
        log.warning(_SEEDS_MISSING)
    log.info("Exported the job %s to %s. Its output stays where it is.", job, to)
    if holds and not keep_running:
        log.info("It stays paused here, so that it never crawls in two places.")


def _write(client: Client, job: str, to: Path) -> None:
    for _ in range(_TRIES):
        with closing(client.stream(endpoints.EXPORT, job=job)) as chunks:
            if export_file.write(to, chunks):
                return
    raise HostwiseError(f"the job {job} kept changing, so {to} was not written. Are seeds still being added?")


class _Source:
    """An export that has been read once and found whole, with the job file that has its credentials."""

    def __init__(self, settings: Settings, path: Path, job_file: Path | None) -> None:
        self._path, self._max_size = path, min(_BYTES_AT_ONCE, settings.api.max_request_size // 4)
        spec = JobInput(settings, [], job_file, None, may_be_empty=True).spec if job_file else None
        self._given = {"": spec.settings} | {seed.id: seed.settings for seed in spec.seeds} if spec else {}
        self.urls, self.seed, self.needs_job_file = 0, "", False
        for line, _ in self._lines():
            if isinstance(line, ExportStart):
                self.token, self.job = line.token, line.job
            elif isinstance(line, TrackedSeed):
                self.seed = self.seed or line.seed.url
            elif isinstance(line, UrlRecord) and line.routes:
                self.urls, self.seed = self.urls + 1, self.seed or line.routes[0].seed_url

    def _lines(self) -> Iterator[tuple[Line, int]]:
        for line, size in export_file.read(self._path):
            if isinstance(line, ExportStart):
                line.job.settings = self._with_credentials(line.job.settings, "")
            elif isinstance(line, TrackedSeed) and line.seed.settings:
                line.seed.settings = self._with_credentials(line.seed.settings, line.seed.id)
            yield line, size

    def _with_credentials(self, settings: SeedSettings, seed: str) -> SeedSettings:
        if MASK not in settings.model_dump_json():
            return settings
        self.needs_job_file = True
        if given := self._given.get(seed):
            return given
        whose = f"the seed {seed}" if seed else "the job"
        raise InputError(f"{whose} has credentials, which are not exported. Give its job file with --job")

    def batches(self) -> Iterator[ImportBatch]:
        lines: list[Line] = []
        total = 0
        for line, size in self._lines():
            if lines and total + size > self._max_size:
                yield ImportBatch(token=self.token, lines=lines)
                lines, total = [], 0
            lines.append(line)
            total += size
        yield ImportBatch(token=self.token, lines=lines)


def import_job(
    settings: Settings, path: Path, job_file: Path | None, out: Path | None, *, wait: bool, force: bool
) -> int:
    """Returns the exit status."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. It has to be read twice, first to check it")
    source = _Source(settings, path, job_file)
    job = source.job
    if not (job.exported or job.state == "FINISHED" or force):
        raise InputError(
            f"{path} is a backup of a job that went on running. Make sure that it no longer does, and add --force"
        )
    if job.state == "OPEN":
        log.warning(_SEEDS_MISSING)
    if out or not settings.api.url:
        return _into_folder(settings, source, job_file if source.needs_job_file else None, out, wait=wait)
    client = HttpClient(settings)
    for batch in source.batches():
        report = client.call(endpoints.IMPORT, job=job.id, body=batch)
        client.patience = math.inf  # the job exists now, so a restart of control is ridden out
    print(job.id, flush=True)
    log.info("Imported %s.", plural(source.urls, "URL"))
    if wait:
        wait_for(client, report)
    return 0


def _into_folder(settings: Settings, source: _Source, job_file: Path | None, out: Path | None, *, wait: bool) -> int:
    from hostwise_cli.crawl_command import crawl
    from hostwise_runtime.embedded.importing import import_into

    if not source.seed:
        raise InputError("the job has no URLs, so there is nothing to crawl in a folder")
    folder = CrawlFolder(out or folder_for(host_of(source.seed)))
    import_into(settings, folder, source.job.id, source.batches())
    log.info("Imported %s into %s.", plural(source.urls, "URL"), folder.path)
    if wait:
        return crawl(
            settings, JobInput(settings, [source.seed], job_file, None), folder.path, dashboard=False, refresh=None
        )
    words = shlex.quote(source.seed) + (f" --job {shell_word(job_file)}" if job_file else "")
    log.info("`hostwise crawl %s --out %s` carries on from there.", words, shell_word(folder.path))
    return 0
