"""`hostwise export wacz`."""

import logging
import re
from contextlib import closing
from pathlib import Path

from hostwise_archiver.sinks.names import OPEN, job_tag, parse_name
from hostwise_archiver.wacz import export_wacz
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_core.files import FileStore, open_files
from hostwise_core.wording import plural
from hostwise_runtime.embedded.folder import newest_folder
from hostwise_runtime.qa.archive import Archive

log = logging.getLogger(__name__)


def output_of(settings: Settings, out: Path | None) -> tuple[Path | None, FileStore]:
    """The crawl's folder, or None on a cluster, and its files."""
    on_cluster = "path" in settings.output.model_fields_set
    if settings.api.url and not (out or on_cluster):
        raise InputError("a cluster's files are read from its output store, so set output.path as its services do")
    folder = out or (None if on_cluster else newest_folder())
    return folder, open_files(settings.output, str(folder) if folder else None)


def export(settings: Settings, file: Path | None, out: Path | None, job: str | None, title: str | None) -> None:
    folder, files = output_of(settings, out)
    name = job or (folder.resolve().name if folder else "hostwise")
    file = file or (folder or Path()) / f"{re.sub(r'[^A-Za-z0-9._-]+', '_', name).lstrip('.')}.wacz"
    unclosed = [parse_name(path) for path, _ in files.list("warc/") if path.endswith(OPEN)]
    if left_out := sum(job is None or bool(parsed and parsed.job_tag == job_tag(job)) for parsed in unclosed):
        log.warning(
            "Left out: %s not yet closed. A crawl closes its files when it finishes or is interrupted, "
            "and after a crash when it is resumed",
            plural(left_out, "WARC file"),
        )
    with closing(Archive(settings, files)) as archive:
        summary = export_wacz(files, file, job=job, title=title, earlier=archive.earlier, read_page=archive.with_text)
    log.info(
        "%s, %s and %s",
        plural(summary.warcs, "WARC file"),
        plural(summary.records, "record"),
        plural(summary.pages, "page"),
    )
    print(file)
