"""The metadata keys that mean something to the crawler. They are StormCrawler's, and only this module names them.

Other modules get typed values from here, or the entries to add to a URL's metadata.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from hostwise_core.metadata import as_text, values_of
from hostwise_schemas.base import Metadata

_IS_SITEMAP, _IS_FEED, _FOUND_SITEMAP = "isSitemap", "isFeed", "foundSitemap"
_LAST_MODIFIED = "sitemap.lastModified"
_POST_JSON, _SET_HEADER = "http.post.json", "protocol.set-header"
_HEADER_KEYS = {"http.accept": "Accept", "http.accept.language": "Accept-Language"}
_ABOUT_ONE_URL = ("http.", "protocol.", _IS_SITEMAP, _IS_FEED)
_ABOUT_THE_CRAWL = ("sitemap.", "feed.", _IS_SITEMAP, _IS_FEED, _FOUND_SITEMAP)
_SIZE = re.compile(r"[0-9]{1,20}")

SITEMAP: Metadata = {_IS_SITEMAP: "true"}
NOT_A_SITEMAP: Metadata = {_IS_SITEMAP: "false"}
FEED: Metadata = {_IS_FEED: "true"}
SITE_WITHOUT_SITEMAP: Metadata = {_FOUND_SITEMAP: False}


class CustomRequest(NamedTuple):
    """How a URL's metadata wants it to be requested."""

    method: str
    headers: dict[str, str]
    body: bytes | None
    max_bytes: int | None


def custom_request(metadata: Metadata) -> CustomRequest:
    headers = {header: values[0] for key, header in _HEADER_KEYS.items() if (values := values_of(metadata, key))}
    for entry in values_of(metadata, _SET_HEADER):
        name, _, value = entry.partition("=")
        headers[name.strip()] = value.strip()
    limit = ["", *values_of(metadata, "http.content.limit")][-1]
    max_bytes = int(limit) if _SIZE.fullmatch(limit) else None
    if "true" in values_of(metadata, "http.method.head"):
        return CustomRequest("HEAD", headers, None, max_bytes)
    if _POST_JSON in metadata:
        headers["Content-Type"] = "application/json"
        return CustomRequest("POST", headers, as_text(metadata[_POST_JSON]).encode(), max_bytes)
    return CustomRequest("GET", headers, None, max_bytes)


def for_redirect_target(metadata: Metadata | None, *, same_origin: bool) -> Metadata | None:
    """The target is not posted to, and another origin gets no private header."""
    dropped = (_POST_JSON,) if same_origin else (_POST_JSON, _SET_HEADER)
    return {key: value for key, value in (metadata or {}).items() if key not in dropped} or None


def inheritable(metadata: Metadata | None) -> Metadata | None:
    """Without the keys that say how one URL is requested or read."""
    return {key: value for key, value in (metadata or {}).items() if not key.startswith(_ABOUT_ONE_URL)} or None


def about_the_content(metadata: Metadata) -> Metadata:
    """Without the keys that say how the URL was found."""
    return {key: value for key, value in metadata.items() if not key.startswith(_ABOUT_THE_CRAWL)}


def is_sitemap(metadata: Metadata | None) -> bool:
    return "true" in values_of(metadata or {}, _IS_SITEMAP)


def is_feed(metadata: Metadata | None) -> bool:
    return "true" in values_of(metadata or {}, _IS_FEED)


def site_lacks_sitemap(metadata: Mapping[str, object]) -> bool:
    return any(value.lower() == "false" for value in values_of(metadata, _FOUND_SITEMAP))


def max_depth(metadata: Mapping[str, object]) -> int | None:
    """Raises ValueError if the value is not a whole number."""
    values = values_of(metadata, "max.depth")
    return int(values[0]) if values else None


def signature(metadata: Metadata) -> str | None:
    """What a parse filter wants compared with the next fetch, in place of the page's text and links."""
    return next(iter(values_of(metadata, "signature")), None)


def last_modified(metadata: Metadata | None) -> str | None:
    """The date that a sitemap gives for the URL."""
    date = (metadata or {}).get(_LAST_MODIFIED)
    return None if date is None else str(date)


def sitemap_entry(modified: str) -> Metadata:
    return {_LAST_MODIFIED: modified}


def feed_entry(title: str | None, published: str | None) -> Metadata:
    return {key: value for key, value in (("feed.title", title), ("feed.publishedDate", published)) if value}
