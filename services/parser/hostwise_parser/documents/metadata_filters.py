"""The built-in parse filters that need no DOM."""

import hashlib
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, ConfigDict

from hostwise_core.metadata import values_of
from hostwise_core.plugins.base import Page, ParseFilter
from hostwise_core.plugins.parameters import Regexes, Texts
from hostwise_core.urls import host_of, registered_domain


class Signature(ParseFilter):
    """Stores the MD5 of the content, or of the URL if there is none."""

    key: str = "signature"
    """The metadata key."""
    use_text: bool = False
    """Whether to use the extracted text, so that a change of markup alone does not count."""
    previous_key: str | None = None
    """Where to keep the signature that the page had before. `metadata.persist` must list `key` for there to be one."""

    def filter(self, page: Page) -> None:
        if self.previous_key and self.key in page.metadata:
            page.metadata[self.previous_key] = page.metadata[self.key]
        content = page.text.encode(errors="replace") if self.use_text else page.content
        page.metadata[self.key] = hashlib.md5(content or page.url.encode(), usedforsecurity=False).hexdigest()


class Domain(ParseFilter):
    """Stores the page's registered domain."""

    key: str = "domain"
    """The metadata key."""
    by_host: bool = False
    """Whether to store the whole host name instead."""

    def filter(self, page: Page) -> None:
        host = host_of(page.url)
        page.metadata[self.key] = host if self.by_host else registered_domain(host)


class SplitValues(ParseFilter):
    """Turns text such as `a, b` into a list."""

    keys: Texts
    """The metadata keys."""

    def filter(self, page: Page) -> None:
        for key in page.metadata.keys() & self.keys:
            parts = (part for value in values_of(page.metadata, key) for part in value.split(","))
            page.metadata[key] = [stripped for part in parts if (stripped := part.strip())]


class SetMetadata(ParseFilter):
    """Stores the same values on every page."""

    values: dict[str, Any]
    """Keys and their values."""

    def filter(self, page: Page) -> None:
        page.metadata.update(deepcopy(self.values))  # a later plug-in may add to a list in it


class Collection(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    name: str
    include: Regexes
    exclude: Regexes = ()

    def holds(self, url: str) -> bool:
        return any(regex.fullmatch(url) for regex in self.include) and not any(
            regex.fullmatch(url) for regex in self.exclude
        )


class Collections(ParseFilter):
    """Stores the names of the collections that the page's URL belongs to."""

    collections: tuple[Collection, ...]
    """Each `{name, include, exclude}`, with regexes that must match the whole URL."""
    key: str = "collections"
    """The metadata key."""

    def filter(self, page: Page) -> None:
        if names := [collection.name for collection in self.collections if collection.holds(page.url)]:
            page.metadata[self.key] = names
