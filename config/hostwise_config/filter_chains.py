"""Runs filters in order."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from hostwise_core.errors import HostwiseError
from hostwise_core.plugins.base import Page, ParseFilter, Source, UrlFilter
from hostwise_core.urls import normalize
from hostwise_schemas.documents import Outlink

log = logging.getLogger(__name__)


class PluginError(HostwiseError):
    """A plug-in raised while it worked on a URL."""


class Filtered(NamedTuple):
    url: str | None
    """None if it was rejected."""
    rule: str = ""
    """The filter that rejected it."""


class UrlFilterChain:
    def __init__(self, filters: Sequence[UrlFilter]) -> None:
        self._filters = [(f"plugins.url_filters[{n}] {type(each).__name__}", each) for n, each in enumerate(filters)]
        self._logged: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._filters)

    def apply(self, url: str, source: Source) -> Filtered:
        """Each filter sees the URL as the one before left it, normalized."""
        for name, url_filter in self._filters:
            try:
                answer = url_filter.filter(url, source)
            except Exception as error:
                if name not in self._logged:  # it may raise for every link
                    self._logged.add(name)
                    log.exception("%s raised. Each URL for which it does is rejected", name)
                return Filtered(None, f"{name} raised {type(error).__name__}: {str(error)[:200]}")
            if answer is None:
                return Filtered(None, name)
            if answer != url:
                rewritten = normalize(answer) if isinstance(answer, str) else None
                if rewritten is None:
                    return Filtered(None, f"{name} returned something that is not a URL")
                url = rewritten
        return Filtered(url)


class ParseFilterChain:
    def __init__(self, filters: Sequence[ParseFilter]) -> None:
        self._filters = tuple(filters)
        self.needs_dom = any(each.needs_dom for each in filters)

    def __bool__(self) -> bool:
        return bool(self._filters)

    def apply(self, page: Page) -> None:
        for n, parse_filter in enumerate(self._filters):
            try:
                parse_filter.filter(page)
                _check_page(page)
            except Exception as error:
                name = f"plugins.parse_filters[{n}] {type(parse_filter).__name__}"
                raise PluginError(f"{name} raised {type(error).__name__}: {str(error)[:200]}") from error


def check_metadata(metadata: object) -> None:
    """What cannot be written fails here, where the plug-in can be named, and not in the archiver."""
    if not (isinstance(metadata, dict) and all(isinstance(key, str) for key in metadata)):
        raise TypeError("metadata must be a dict whose keys are text")
    to_json(metadata)


def _check_page(page: Page) -> None:
    check_metadata(page.metadata)
    for name, value in (
        ("title", page.title),
        ("text", page.text),
        ("markdown", "" if page.markdown is None else page.markdown),
    ):
        if not isinstance(value, str):
            raise TypeError(f"{name} must be text, not {type(value).__name__}")
    to_json((page.title, page.text, page.markdown))
    if not (isinstance(page.outlinks, list) and all(isinstance(link, Outlink) for link in page.outlinks)):
        raise TypeError("outlinks must be a list of hostwise.Outlink")
