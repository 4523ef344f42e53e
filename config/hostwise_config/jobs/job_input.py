"""A job as a user gives it: URLs, a job file and a list of seeds, in any mix."""

import logging
import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.seeds import check_job_key, check_seed, parse_seed, read_seed_file
from hostwise_config.settings import Settings
from hostwise_config.text_files import name_of, read_lines
from hostwise_core.errors import InputError
from hostwise_schemas.seeds import Seed

log = logging.getLogger(__name__)

_READ_AHEAD = 10
_FILE_NAME = re.compile(r"[^:]{1,250}\.(?:txt|csv|tsv|ya?ml|jsonl?)", re.IGNORECASE)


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
        self.from_file = job is not None
        need_seeds = self.from_file and not (urls or seeds_file or may_be_empty or settings.plugins.seed_sources)
        if isinstance(job, Path):
            from hostwise_config.jobs.loading import load_and_warn

            loaded = load_and_warn(job, settings, need_seeds=need_seeds)
            self.document, self.spec = loaded.document, loaded.spec
        else:
            self.document = dict(job or {})
            self.spec = build_job(self.document, settings.defaults, need_seeds=need_seeds, schemes=schemes)
        self._urls = [self._argument(url) for url in urls]
        self._seeds_name = seeds_file and name_of(seeds_file)
        self._seeds_file = seeds_file and self._rereadable(seeds_file)
        self._unread = self._listed(partial(log.warning, "%s"))
        self.first_seeds = [*self._urls, *islice(self._unread, _READ_AHEAD)]
        """The first of `seeds`. Reading them here refuses a file that cannot be read before anything is done."""
        if seeds_file and self.first_url() is None:
            raise InputError(f"{self._seeds_name} holds no seed")

    def _argument(self, url: str) -> Seed:
        if _FILE_NAME.fullmatch(url) and Path(url).is_file():  # or seeds.txt would be taken for a host
            raise InputError(f"{url} is a file. Give a list of seeds as --seeds {url}, and a job file as --job {url}")
        return self._checked(parse_seed(url, self._settings.plugins.schemes))

    def _checked(self, seed: Seed) -> Seed:
        return check_job_key(check_seed(seed, self._settings), self.spec.id)

    def _rereadable(self, path: Path) -> Path:
        """A pipe can be read only once, and a list is read several times."""
        if str(path) != "-" and not (path.is_fifo() or path.is_char_device()):
            deque(read_lines(path), maxlen=0)  # A wrong encoding may first show in its last line.
            return path
        self._copy = tempfile.NamedTemporaryFile(prefix="seeds-")  # noqa: SIM115
        self._copy.writelines(f"{line}\n".encode() for line in read_lines(path))
        self._copy.flush()
        return Path(self._copy.name)

    def _listed(self, on_bad: Callable[[str], None]) -> Iterator[Seed]:
        def report(error: str) -> None:
            on_bad(error.replace(str(self._seeds_file), str(self._seeds_name), 1))

        if self._seeds_file:
            for seed in read_seed_file(self._seeds_file, self._settings.plugins.schemes, report):
                try:
                    yield self._checked(seed)
                except InputError as error:
                    on_bad(f"{self._seeds_name}: {seed.url:.100}: {error}")

    def seeds(self) -> Iterator[Seed]:
        """The seeds besides the job file's. They can be read once. A bad line is reported and skipped."""
        return chain(self.first_seeds, self._unread)

    @property
    def shares_scope(self) -> bool:
        return len(self.first_seeds) > 1 and not self.from_file

    def shared_seeds(self) -> Iterator[Seed]:
        """The seeds that share one scope. The job must get all before `seeds`, or coverage would depend on timing."""
        return self._seeds_again() if self.shares_scope else iter(())

    def urls(self) -> Iterator[str]:
        """The URLs of all seeds. Unlike `seeds`, it can be called again."""
        return chain((seed.url for seed in self.spec.seeds), (seed.url for seed in self._seeds_again()))

    def _seeds_again(self) -> Iterator[Seed]:
        yield from self.first_seeds
        if len(self.first_seeds) - len(self._urls) == _READ_AHEAD:
            yield from islice(self._listed(lambda _: None), _READ_AHEAD, None)

    def first_url(self) -> str | None:
        return next(self.urls(), None)
