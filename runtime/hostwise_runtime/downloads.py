"""A job's files as the API serves them."""

from contextlib import closing
from pathlib import Path

from hostwise_archiver.job_files import JobFiles
from hostwise_config.settings import Settings
from hostwise_core.files import FileStore


def job_files(settings: Settings, files: FileStore, scratch: Path | None) -> JobFiles:
    """Their WACZ is that of `hostwise export wacz`, which needs the parser for the text of `noindex` pages."""

    def export(own: FileStore, job: str, destination: Path) -> None:
        from hostwise_archiver.wacz import export_wacz  # Most crawls never need these.
        from hostwise_runtime.qa.archive import Archive

        with closing(Archive(settings, own, job)) as archive:
            earlier = (*archive.earlier, files)  # a revisit may refer to a file that is older than the job
            export_wacz(own, destination, job=job, earlier=earlier, read_page=archive.with_text)

    return JobFiles(files, scratch, export)
