"""The last step of a link: it goes to status, in a message with the page's other links to its host."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from hostwise_config.settings import Settings
from hostwise_core import reserved_metadata
from hostwise_core.metadata import bounded
from hostwise_core.topics import Outbox, Topic
from hostwise_core.urls import host_of, origin_of
from hostwise_parser.parsed_page import ParsedPage
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Links, Rejections
from hostwise_schemas.lineage import Route

_REJECTION_SIZE = 1100


class Sender:
    def __init__(self, settings: Settings, outbox: Outbox) -> None:
        self._outbox = outbox
        self._max_metadata, self._max_batch_size = settings.metadata.max_size, settings.kafka.max_message_size // 4

    def links(self, page: ParsedPage, route: Route, urls: Iterable[str], own: Mapping[str, Metadata]) -> None:
        """Sends links to status. `own` has, by URL, the metadata that belongs to one link only."""
        own = {url: kept for url, metadata in own.items() if (kept := bounded(metadata, self._max_metadata))}
        for host, batch in self._batches(urls, (lambda url: 2 * len(url) + len(str(own.get(url)))) if own else len):
            links = Links(
                job=page.request.job,
                profile=page.request.profile,
                route=route,
                urls=batch,
                metadata=page.transferred,
                own_metadata={url: own[url] for url in batch if url in own} if own else None,
            )
            self._outbox.send(Topic.STATUS, host, links)

    def redirect(self, page: ParsedPage, route: Route, url: str, *, looped: bool) -> None:
        request = page.request
        same_origin = origin_of(url) == origin_of(request.url)
        metadata = reserved_metadata.for_redirect_target(request.metadata, same_origin=same_origin)
        links = Links(
            job=request.job, profile=request.profile, route=route, urls=[url], metadata=metadata, looped=looped
        )
        self._outbox.send(Topic.STATUS, host_of(url), links)

    def rejections(self, page: ParsedPage) -> None:
        by_url = {link.url: link for link in page.rejected}
        for host, urls in self._batches(by_url, lambda url: len(url) + len(page.url) + _REJECTION_SIZE):
            self._outbox.send(Topic.STATUS, host, Rejections(job=page.request.job, links=[by_url[url] for url in urls]))

    def _batches(self, urls: Iterable[str], size_of: Callable[[str], int]) -> Iterator[tuple[str, list[str]]]:
        """The URLs in batches, each of one host and small enough for one message."""
        by_host: dict[str, list[str]] = {}
        for url in urls:
            by_host.setdefault(host_of(url), []).append(url)
        for host, all_urls in by_host.items():
            start = size = 0
            for end, url in enumerate(all_urls, 1):
                size += size_of(url)
                if size > self._max_batch_size or end == len(all_urls):
                    yield host, all_urls[start:end]
                    start, size = end, 0
