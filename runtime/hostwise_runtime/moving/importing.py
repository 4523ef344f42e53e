"""Reads an export file, and gives its job back the credentials that were left out."""

from collections.abc import Iterator
from pathlib import Path

from hostwise_config.jobs.job_input import JobInput
from hostwise_config.secrets import MASK
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_runtime.moving import export_file
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.jobs import TrackedSeed
from hostwise_schemas.moving import ExportStart, ImportBatch, Line
from hostwise_schemas.seed_settings import SeedSettings

_BYTES_AT_ONCE = 1_000_000


class ImportSource:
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
