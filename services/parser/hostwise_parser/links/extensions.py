"""Runs the user's parse filters and stages."""

from collections.abc import Callable
from typing import TypeVar

from hostwise_config.filter_chains import ParseFilterChain, PluginError, UrlFilterChain, check_metadata
from hostwise_config.plugin_loading import close_plugins, closed_on_failure, load_plugins
from hostwise_config.settings.plugins import PluginEntry, Plugins
from hostwise_core.document_ids import content_hash
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import FetchResult, Page, ParseFilter, Stage, UrlFilter
from hostwise_core.plugins.readers import Reader
from hostwise_core.urls import resolve
from hostwise_parser.documents.edits import markdown_after_edit
from hostwise_parser.documents.language import detect_language, language_tag
from hostwise_parser.readers import Reading
from hostwise_schemas.base import Metadata
from hostwise_schemas.documents import Document, Outlink
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

T = TypeVar("T")
R = TypeVar("R")


class Extensions:
    def __init__(self, settings: Plugins) -> None:
        with closed_on_failure():
            url_filters = load_plugins(settings.url_filters, UrlFilter, "plugins.url_filters")  # type: ignore[type-abstract]
            parse_filters = load_plugins(settings.parse_filters, ParseFilter, "plugins.parse_filters")  # type: ignore[type-abstract]
            self.readers = _by_media_type(settings.readers)
            self.stages = load_plugins(settings.stages, Stage, "plugins.stages")
        self.url_filters, self.parse_filters = UrlFilterChain(url_filters), ParseFilterChain(parse_filters)
        self._plugins = [*url_filters, *parse_filters, *self.stages]

    def close(self) -> None:
        close_plugins(self._plugins)

    def filter_page(self, capture: Capture, content: bytes, reading: Reading, metadata: Metadata) -> None:
        """Changes the reading and the metadata as the filters say."""
        outlinks = [Outlink(url=url, text=text) for url, text in reading.links.items()]
        dom = None
        if self.parse_filters.needs_dom:
            from hostwise_parser.readers.dom import build_dom  # most crawls never load lxml

            dom = build_dom(capture.headers, content)
        page = Page(capture.url, content, reading.title, reading.text, dict(metadata), outlinks, dom, reading.markdown)
        self.parse_filters.apply(page)
        links = ((resolve(capture.url, link.url), link.text) for link in page.outlinks)
        reading.links = {url: text for url, text in links if url}
        reading.markdown = markdown_after_edit(reading.text, page.text, reading.markdown, page.markdown)
        if page.text != reading.text and not language_tag(reading.language):
            reading.detected_language = detect_language(page.text)
        reading.title, reading.text = page.title, page.text
        metadata.clear()
        metadata.update(page.metadata)

    def show_result(self, result: FetchResult) -> None:
        for stage in self.stages:
            status, reason = result.status, result.reason
            _guarded(stage, stage.on_result, result)
            _guarded(stage, _check_result, result)
            if result.status != status and result.reason == reason:  # or an ERROR could have the reason `ok`
                result.reason = Reason.STAGE.value

    def pass_document(self, document: Document) -> Document | None:
        for stage in self.stages:
            job, text, markdown = document.job, document.text, document.markdown
            passed = _guarded(stage, stage.on_document, document)
            if passed is None:
                return None
            document = _guarded(stage, lambda it: Document.model_validate_json(it.model_dump_json()), passed)
            if document.job != job:  # the archiver closes a job's files when that job ends
                raise PluginError(f"the stage {type(stage).__name__} changed the document's job")
            document.markdown = markdown_after_edit(text, document.text, markdown, document.markdown)
            document.content_hash = content_hash(document.title, document.text)
        return document


def _by_media_type(entries: tuple[PluginEntry, ...]) -> dict[str, PluginEntry]:
    """Readers are made here only to check them. The child process that runs them makes its own."""
    readers = load_plugins(entries, Reader, "plugins.readers")  # type: ignore[type-abstract]
    close_plugins(readers)
    found: dict[str, PluginEntry] = {}
    for entry, reader in zip(entries, readers, strict=True):
        if type(reader).__module__ == "__main__":
            raise InputError(f"plugins.readers: {entry.use}: it runs in a child process, so move it to a module")
        if not reader.media_types or isinstance(reader.media_types, str):
            raise InputError(f"plugins.readers: {entry.use}: set its media_types to a tuple, such as ('text/x-rst',)")
        found = {media_type.lower(): entry for media_type in reader.media_types} | found
    return found


def _check_result(result: FetchResult) -> None:
    if result.status not in ("FETCHED", "REDIRECTION", "FETCH_ERROR", "ERROR"):
        raise ValueError(f"{result.status!r} is not a status")
    if not (result.reason and isinstance(result.reason, str)):
        raise TypeError("reason must be text")
    if not (isinstance(result.discovered, list) and all(isinstance(url, str) for url in result.discovered)):
        raise TypeError("discovered must be a list of URLs")
    check_metadata(result.metadata)


def _guarded(stage: Stage, call: Callable[[T], R], argument: T) -> R:
    try:
        return call(argument)
    except Exception as error:
        raise PluginError(f"the stage {type(stage).__name__} raised {type(error).__name__}: {error!s:.200}") from error
