"""A crawl's output as a replay tool sees it."""

from dataclasses import replace
from functools import cached_property
from itertools import chain

from hostwise_archiver.pages import Page, index_entries
from hostwise_archiver.replay import Replay
from hostwise_archiver.sinks.earlier_crawls import earlier_stores
from hostwise_config.settings import Settings
from hostwise_core.files import FileStore
from hostwise_core.hash_routes import without_route
from hostwise_parser.extraction import ReadOrder, extract
from hostwise_parser.readers import Reading
from hostwise_parser.readers.options import NeedsIsolation, ReadOptions
from hostwise_schemas.fetching import Capture


class Archive:
    """With the earlier crawls that its revisits may refer to. `job` leaves out the output's other jobs."""

    def __init__(self, settings: Settings, files: FileStore, job: str | None = None) -> None:
        self._limits = settings.parser
        self.earlier = earlier_stores(settings.output)
        self._files, self._job = files, job

    @cached_property
    def replay(self) -> Replay:
        entries = chain(index_entries(self._files, self._job), *map(index_entries, self.earlier))
        return Replay([self._files, *self.earlier], entries)

    def close(self) -> None:
        if "replay" in vars(self):
            self.replay.close()

    def capture_of(self, page: Page) -> Capture | None:
        return self.replay.reply(without_route(page.url), page.timestamp, self._limits.max_size)

    def with_text(self, page: Page) -> Page:
        """A page that has no document is read from its records."""
        if page.text is not None:
            return page
        rendered = self.replay.reply(f"rendered-dom:{page.url}", page.timestamp, self._limits.max_size)
        if (capture := rendered or self.capture_of(page)) is None:
            return page
        reading = self.read(capture.model_copy(update={"url": without_route(page.url)}))
        return replace(page, title=reading.title, text=reading.text)

    def read(self, capture: Capture) -> Reading:
        limits = self._limits
        options = ReadOptions("page", frozenset(), limits.max_links, limits.max_size, limits.max_text, markdown=False)
        try:
            return extract(ReadOrder(capture, options))
        except NeedsIsolation:  # without its emphasis, even a page of very many tags takes little memory
            return extract(ReadOrder(capture, options._replace(isolated=True, flatten=True)))
