"""A job's files as the API serves them."""

from contextlib import closing
from pathlib import Path

from hostwise_archiver.job_files import JobFiles
from hostwise_config.settings import Settings
from hostwise_core.files import FileStore


def job_files(settings: Settings, files: FileStore, scratch: Path | None) -> JobFiles:
    """Their WACZ is that of `hostwise export wacz`, which needs the parser for the text of `noindex` pages."""

    def export(job: str, destination: Path) -> None:
        from hostwise_archiver.wacz import export_wacz  # Most crawls never need these.
        from hostwise_runtime.qa.archive import Archive

        with closing(Archive(settings, files, job)) as archive:
            export_wacz(files, destination, job=job, earlier=archive.earlier, read_page=archive.with_text)

    return JobFiles(files, scratch, export)
