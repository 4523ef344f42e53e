"""What the caller tells the readers about one reply."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from hostwise_config.settings.plugins import PluginEntry

Hint = Literal["page", "embed", "sitemap"]


class NeedsIsolation(Exception):
    """The reply could take much time or memory, or needs a file reader, so it has to be read in a child process."""


class ReadOptions(NamedTuple):
    hint: Hint
    """How the URL was found."""
    agents: frozenset[str]
    """Our product tokens."""
    max_links: int
    max_size: int
    max_text: int
    obey_header: bool = True
    obey_meta: bool = True
    embeds: bool = True
    markdown: bool = True
    may_load_more: bool = True
    """False spares a long page the search for signs that its scripts add to it."""
    readers: Mapping[str, PluginEntry] | None = None
    """The user's reader plug-ins, by media type."""
    isolated: bool = False
    """Whether this is a child process, which may be killed."""
    flatten: bool = False
    """Whether an earlier attempt at the page ran out of time or memory."""
