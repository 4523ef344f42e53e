"""Settings for reading pages and following their links."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from hostwise_core.section import Section
from hostwise_schemas.units import Seconds, Size


class Parser(Section):
    max_size: Size = 64_000_000
    """Bytes parsed after decompression. The rest of a page is archived and not read."""
    max_text: PositiveInt = 4_000_000
    """Characters kept of a document's text, and of its Markdown."""
    max_memory: Annotated[Size, Field(ge=200_000_000)] = 400_000_000
    """Memory for the child process that reads a file, or a large or costly page."""
    timeout: Annotated[Seconds, Field(gt=0)] = 30
    """Time that the child process has for one reply."""
    max_links: PositiveInt = 50_000
    """Links taken from one page, sitemap or feed."""
    link_cache_size: PositiveInt = 100_000
    """Links that a parser remembers having sent."""
    workers: NonNegativeInt | None = None
    """Embedded, the extra processes that parse. By default one per spare core, started when there is work for them."""


class Documents(Section):
    markdown: bool = True
    """Whether each document gets its main content as Markdown. Turning it off saves all of that cost."""


class Traps(Section):
    max_url_length: Size = 8000
    """Longer links are not followed."""
    max_redirects: NonNegativeInt = 20
    """Redirects in a row."""
    max_nesting: PositiveInt = 8
    """Embeds within embeds, and sitemaps within sitemaps."""
    max_path_depth: PositiveInt = 32
    """Segments in a link's path."""
    max_repeats: PositiveInt = 2
    """How often a link that grows from its page's URL may repeat path segments or query parameters."""
    cut_echoes: bool = True
    """Whether the links below a page at `…/a/b/` are cut when they include both `a/` and `b/`. Numbers take three."""
    remove_session_ids: bool = True
    """Whether session ids are removed from links: the parameters below, and ASP.NET's `/(S(…))/`."""
    session_parameters: tuple[str, ...] = (
        "jsessionid",
        "phpsessid",
        "aspsessionid*",
        "cftoken",
        "oscsid",
        "zenid",
        "cgisessid",
    )
    """Parameters that always hold a session id, in any case. `*` matches any letters. `cfid` goes with `cftoken`."""
    session_token_parameters: tuple[str, ...] = ("sid", "sessid", "sessionid", "session_id", "session", "sess")
    """Parameters that hold a session id when their value is a long token of letters and digits."""
