"""Settings for reading pages and following their links."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from hostwise_core.section import Section
from hostwise_schemas.units import Seconds, Size

_TRACKING = """
utm_* fbclid gclid gclsrc gad_source gad_campaignid gbraid wbraid dclid srsltid _ga _gl msclkid yclid ysclid twclid
ttclid igshid li_fat_id mc_cid mc_eid _hsenc _hsmi __hstc __hssc __hsfp hsctatracking mkt_tok
mtm_* pk_campaign pk_kwd vero_id
"""


class Parser(Section):
    max_size: Size = 64_000_000
    """Bytes parsed after decompression. The rest of a page is archived and not read."""
    max_text: PositiveInt = 4_000_000
    """Characters kept of a document's text, and of its Markdown."""
    max_memory: Annotated[Size, Field(ge=200_000_000)] = 400_000_000
    """Memory that the child processes share, which read files and large pages."""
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
    """Segments in a path. A deeper page never counts as new content."""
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
    tracking_parameters: tuple[str, ...] = tuple(_TRACKING.split())
    """Parameters that are removed from links and redirects, in any case. `*` matches any letters."""
