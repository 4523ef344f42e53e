"""A job as a user gives it: URLs, a job file and a list of seeds, in any mix."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hostwise.errors import InputError
from hostwise.jobs.merging import build_job
from hostwise.jobs.seeds import check_seed, parse_seed, read_seed_file
from hostwise.settings import Settings
from hostwise_schemas.seeds import Seed

log = logging.getLogger(__name__)


class JobInput:
    def __init__(
        self,
        settings: Settings,
        urls: Sequence[str],
        job: Path | Mapping[str, Any] | None,
        seeds_file: Path | None,
        *,
        may_be_empty: bool = False,
    ) -> None:
        self._settings, schemes = settings, settings.plugins.schemes
        self._urls = [self._argument(url) for url in urls]
        self.from_file = job is not None
        need_seeds = self.from_file and not (urls or seeds_file or may_be_empty or settings.plugins.seed_sources)
        if isinstance(job, Path):
            from hostwise.jobs.loading import load_job_file

            loaded = load_job_file(job, settings.defaults, need_seeds=need_seeds, schemes=schemes)
            self.document, self.spec = loaded.document, loaded.spec
            for warning in loaded.warnings:
                log.warning("%s", warning)
        else:
            self.document = dict(job or {})
            self.spec = build_job(self.document, settings.defaults, need_seeds=need_seeds, schemes=schemes)
        self._seeds_file = seeds_file and self._rereadable(seeds_file)
        if seeds_file and self.first_url() is None:
            for _ in self.seeds():  # for the warnings
                pass
            raise InputError(f"{seeds_file} holds no seed")

    def _argument(self, url: str) -> Seed:
        return check_seed(parse_seed(url, self._settings.plugins.schemes), self._settings)

    def _rereadable(self, path: Path) -> Path:
        """A pipe can be read only once, and the list is read more often."""
        if str(path) != "-" and not (path.is_fifo() or path.is_char_device()):
            return path
        self._copy = tempfile.NamedTemporaryFile(prefix="seeds-")  # noqa: SIM115
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as source:
            shutil.copyfileobj(source, self._copy)
        self._copy.flush()
        return Path(self._copy.name)

    def seeds(self, *, quietly: bool = False) -> Iterator[Seed]:
        """Those besides the job file's. A bad line is reported, and the rest still run."""
        yield from self._urls
        if self._seeds_file:
            on_bad = partial(log.log, logging.NOTSET if quietly else logging.WARNING, "%s")
            for seed in read_seed_file(self._seeds_file, self._settings.plugins.schemes, on_bad):
                try:
                    yield check_seed(seed, self._settings)
                except InputError as error:
                    on_bad(f"{self._seeds_file}: {seed.url:.100}: {error}")

    def urls(self) -> Iterator[str]:
        yield from (seed.url for seed in self.spec.seeds)
        yield from (seed.url for seed in self.seeds(quietly=True))

    def first_url(self) -> str | None:
        return next(self.urls(), None)
