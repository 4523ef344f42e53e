"""`hostwise jobs export` and `hostwise jobs import`."""

import logging
import math
import shlex
from pathlib import Path

from hostwise_cli.job_commands import wait_for
from hostwise_config.jobs.job_input import JobInput
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.errors import InputError
from hostwise_core.urls import host_of
from hostwise_core.wording import plural, shell_word
from hostwise_runtime.api_clients import Client, HttpClient
from hostwise_runtime.embedded.folder import CrawlFolder, folder_for
from hostwise_runtime.moving.exporting import write_export
from hostwise_runtime.moving.importing import ImportSource

log = logging.getLogger(__name__)

_SEEDS_MISSING = "The job had not been given all its seeds. Add the rest where it is imported."


def export_job(client: Client, job: str, to: Path, *, keep_running: bool) -> None:
    before, handed_over = write_export(client, job, to, keep_running=keep_running)
    if before.state == "OPEN":
        log.warning(_SEEDS_MISSING)
    log.info("Exported the job %s to %s. Its output stays where it is.", job, to)
    if handed_over:
        log.info("So that it never crawls in two places, it runs here again only after `hostwise jobs resume --force`.")


def import_job(
    settings: Settings, path: Path, job_file: Path | None, out: Path | None, *, wait: bool, force: bool
) -> int:
    """Returns the exit status."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. It has to be read twice, first to check it")
    source = ImportSource(settings, path, job_file)
    job = source.job
    if not (job.exported or force):
        raise InputError(
            f"{path} is a backup, so its job can still run where it was. Make sure that it will not, and add --force"
        )
    if job.state == "OPEN":
        log.warning(_SEEDS_MISSING)
    if out or not settings.api.url:
        return _into_folder(settings, source, job_file if source.needs_job_file else None, out, wait=wait)
    client = HttpClient(settings)
    for batch in source.batches():
        report = client.call(endpoints.IMPORT, job=job.id, body=batch)
        client.patience = math.inf  # the job exists now, so wait for control if it restarts
    print(job.id, flush=True)
    log.info("Imported %s.", plural(source.urls, "URL"))
    if wait:
        wait_for(client, report)
    return 0


def _into_folder(
    settings: Settings, source: ImportSource, job_file: Path | None, out: Path | None, *, wait: bool
) -> int:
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
