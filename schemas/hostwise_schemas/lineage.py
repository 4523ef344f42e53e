"""How a URL was reached, and what is known of its host's pace."""

from typing import Literal

from hostwise_schemas.base import Metadata, Part

Role = Literal["page", "embed", "sitemap"]


class Route(Part):
    """One way from a seed to a URL. It decides which of the page's links are followed."""

    seed: str
    """The seed's URL. A job file's second seed with the same URL ends in `#2`."""
    prefixes: tuple[str, ...] = ()
    """The seed's automatic scope as SSURT prefixes, its redirect target's included."""
    exact: bool = False
    """Whether a prefix may end in a file name, as in a job file."""
    serial: int = 0
    """The entry on the `jobs` topic that started the seed."""
    tracked: bool = False
    """Whether the seed has counters and an end of its own."""
    role: Role = "page"
    hops: int = 0
    hops_off: int = 0
    redirects: int = 0
    """Redirects in a row that led here."""
    trail: tuple[int, ...] | None = None
    """The CRC-32 of each of their URLs, which shows a loop."""
    gated: bool | None = None
    """Whether one of them set a cookie, so that another round of a loop may lead out of it."""
    nesting: int = 0
    """Embeds within embeds, or sitemaps within sitemaps."""
    listed: bool | None = None
    """Whether a seed that is a feed or a sitemap lists the URL, which puts it in scope."""
    stale: int | None = None
    """The pages in a row, up to the parent, that brought no new content. A copy of an earlier page counts twice."""
    from_copy: bool | None = None
    """Whether the parent is such a copy."""
    seed_metadata: Metadata | None = None
    """Given with the seed in a list or on the topic, for each of its documents."""
    parent: str | None = None
    embedded_in: str | None = None
    """The page that embeds the URL, once a redirect has taken its place as `parent`."""

    @property
    def seed_url(self) -> str:
        return self.seed.partition("#")[0]

    @property
    def is_new_page(self) -> bool:
        """Whether it counts towards `max_pages`."""
        return self.role == "page" and not self.redirects


class Pace(Part):
    """What the fetcher last knew of a host's queue."""

    at: float
    delay: float
    """The wait between a reply and the next request."""
    interval: float
    """The expected time between two starts."""
    connections: int = 1
    hold_until: float | None = None
    """No request before this time, by Retry-After or back-off."""
    slowed_by: str | None = None
    """`retry_after`, `back_off`, `crawl_delay`, `slow_replies` or `delay`."""
