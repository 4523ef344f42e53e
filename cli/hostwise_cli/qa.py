"""`hostwise qa`."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Container
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile

import uvloop

from hostwise_archiver.pages import archived_pages, stems_in
from hostwise_archiver.sinks.names import job_tag
from hostwise_cli.export import output_of
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.errors import InputError
from hostwise_core.files import FileStore
from hostwise_core.wording import plural
from hostwise_runtime.api_clients import connect
from hostwise_runtime.qa.archive import Archive
from hostwise_runtime.qa.checking import PageCheck, check_pages
from hostwise_runtime.qa.patching import Patcher

log = logging.getLogger(__name__)

_PATCH_ROUNDS = 3  # A script that was missing may ask for more.
_MAX_PATCHED_PAGES = 20_000


def qa(settings: Settings, out: Path | None, job: str | None, *, patch: bool, job_file: Path | None) -> None:
    if job_file and not patch:
        raise InputError("--job-file is for --patch. Name a job by its id with --job")
    folder, files = output_of(settings, out)
    if not stems_in(files, "index/", ".cdxj", job):
        whose = "" if job is None else f" of the job {job!r}"
        raise InputError(f"{files.location} holds no closed WARC files{whose}, so there is nothing to check")
    if not folder and not settings.api.url and (patch or not job):
        raise InputError(f"set api.url to reach the cluster{'' if patch else ', or name a job with --job'}")
    logging.getLogger("hostwise_fetcher").setLevel(logging.ERROR)  # The lines say what is missing.
    for each in [job] if job else [report.id for report in connect(settings, folder).call(endpoints.JOBS)]:
        _check_job(settings, files, each, Patcher(settings, folder, each, job_file) if patch else None)


def _check_job(settings: Settings, files: FileStore, job: str, patcher: Patcher | None) -> None:
    """With a patcher, a page's line waits until what it lacks has been fetched and it has been checked again."""
    counts: Counter[str] = Counter()
    held: list[PageCheck] = []
    with NamedTemporaryFile("w", prefix="hostwise-qa-") as results:

        def write(check: PageCheck) -> None:
            row = {"url": check.url, "job": job, "missing": list(check.missing)}
            line = json.dumps(row | {"text_difference": check.text_difference, "error": check.error})
            print(line, flush=True)
            print(line, file=results, flush=True)
            counts.update(pages=1, incomplete=bool(check.missing), failed=bool(check.error))

        def take(check: PageCheck) -> None:
            if patcher and check.missing and len(held) < _MAX_PATCHED_PAGES:
                held.append(check)
            else:
                write(check)

        _check_pages(settings, files, job, None, take)
        for _ in range(_PATCH_ROUNDS):
            if not (patcher and patcher.fetch(held)):
                break
            again = {check.url for check in held}
            held.clear()
            _check_pages(settings, files, job, again, take)
        for check in held:
            write(check)
        files.put_file(Path(results.name), f"qa/{job_tag(job)}.jsonl")
    advice = " `hostwise qa --patch` fetches what is missing." if counts["incomplete"] and not patcher else ""
    log.info(
        "%s checked: %d with requests that the archive cannot answer, %d that did not open.%s",
        *(plural(counts["pages"], "page"), counts["incomplete"], counts["failed"], advice),
    )


def _check_pages(
    settings: Settings, files: FileStore, job: str, only: Container[str] | None, take: Callable[[PageCheck], None]
) -> None:
    pages = (page for page in archived_pages(files, job) if only is None or page.url in only)
    with closing(Archive(settings, files)) as archive:
        uvloop.run(check_pages(settings, archive, pages, take))
