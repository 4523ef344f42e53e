"""Settings for reading pages and following their links."""

from pydantic import NonNegativeInt, PositiveInt

from hostwise.settings.section import Section
from hostwise_schemas.units import Size


class Parser(Section):
    max_size: Size = 64_000_000
    """Bytes parsed after decompression. The rest of a page is archived and not read."""
    max_links: PositiveInt = 50_000
    """Links taken from one page, sitemap or feed."""
    link_cache_size: PositiveInt = 100_000
    """Links that a parser remembers having sent."""
    workers: NonNegativeInt | None = None
    """Embedded, the extra processes that parse. By default one per spare core, started when there is work for them."""


class Traps(Section):
    max_url_length: Size = 8000
    """Longer links are not followed."""
    max_redirects: NonNegativeInt = 20
    """Redirects in a row."""
    max_nesting: PositiveInt = 8
    """Embeds within embeds, and sitemaps within sitemaps."""
