"""`hostwise log` and `hostwise report`."""

import logging
import re
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from hostwise_archiver.job_files import JobFiles
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.errors import InputError
from hostwise_core.files import Folder, failure
from hostwise_runtime.api_clients import connect
from hostwise_runtime.logs import printable

log = logging.getLogger(__name__)


def crawl_log(settings: Settings, job: str | None, out: Path | None) -> None:
    client = connect(settings, out)
    if client.folder is None:
        with closing(client.stream(endpoints.LOG, job=job)) as lines:
            sys.stdout.buffer.writelines(lines)
        return
    if job:
        client.call(endpoints.PROGRESS, job=job)
    # Straight from the files, since the crawl may end while a long log is being read.
    sys.stdout.buffer.writelines(JobFiles(Folder(client.folder.path)).lines(job, "log"))


def report(
    settings: Settings, file: Path | None, job: str | None, out: Path | None, *, as_json: bool, as_csv: bool
) -> None:
    if as_json and as_csv:
        raise InputError("give --json or --broken-links, not both")
    client = connect(settings, out)
    if job is None:
        if len(jobs := client.call(endpoints.JOBS)) != 1:
            raise InputError("name a job with --job ID. `hostwise jobs` lists them")
        job = jobs[0].id
    if as_csv:
        with closing(client.stream(endpoints.DOWNLOAD, job=job, name="broken-links.csv")) as chunks:
            _write(chunks, file)
        return
    result = client.call(endpoints.REPORT, job=job)
    if as_json:
        text = f"{result.model_dump_json()}\n"
    else:
        from hostwise_control.reports.page import report_page

        name = re.sub(r"[^A-Za-z0-9._-]+", "_", job)
        text = report_page(result)
        file = file or (client.folder.path / "report.html" if client.folder else Path(f"report-{name}.html"))
    _write([text.encode()], file, result.verdict.text)


def _write(chunks: Iterable[bytes], file: Path | None, verdict: str | None = None) -> None:
    if file is None or str(file) == "-":
        sys.stdout.buffer.writelines(chunks)
        return
    try:
        with file.open("wb") as output:
            output.writelines(chunks)
    except OSError as error:
        raise failure("write", file, error) from None
    if verdict:
        log.info("%s", printable(verdict))
    print(file)
