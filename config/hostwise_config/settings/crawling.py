"""Settings for what is fetched when."""

from typing import Literal

from pydantic import Field, PositiveInt

from hostwise_core.section import Section
from hostwise_schemas.units import Interval, Seconds, Size


class Override(Section):
    delay: Seconds | None = None
    """Replaces `politeness.delay`. A longer Crawl-delay still wins."""
    min_gap: Seconds | None = None
    """Replaces `politeness.min_gap`."""
    connections: PositiveInt | None = None
    """Replaces `politeness.connections`."""


class Politeness(Section):
    delay: Seconds = 1
    """From the end of one reply to that connection's next request. robots.txt counts as a request."""
    connections: PositiveInt = 1
    """Requests at once per queue. A Crawl-delay forces 1."""
    min_gap: Seconds = 0
    """The least time between any two starts in a queue."""
    queue_mode: Literal["host", "domain", "ip"] = "host"
    """What shares a queue: a host name (any port or scheme), a registered domain or an IP address."""
    delay_is_floor: bool = False
    """Whether `delay` also overrides a shorter Crawl-delay."""
    max_crawl_delay: Interval = 30
    """The longest Crawl-delay that is obeyed. -1 obeys any."""
    on_long_crawl_delay: Literal["skip", "cap"] = "skip"
    """`skip` ends the host's URLs as ERROR. `cap` uses the maximum."""
    overrides: dict[str, Override] = Field(default_factory=dict)
    """`delay`, `min_gap` and `connections` by host, domain or IP address. A name covers its subdomains, and the most
    specific wins. A key between slashes is a regex that must match the queue's whole name."""


class Fetcher(Section):
    concurrency: PositiveInt = 256
    """Requests at once per fetcher."""
    max_waiting: PositiveInt = 50_000
    """URLs that one fetcher holds. More go back to the frontier."""
    max_waiting_per_queue: PositiveInt = 1024
    """URLs that one queue holds."""


class Frontier(Section):
    max_in_flight: PositiveInt = 24_000
    """URLs handed out and not yet answered, in the whole crawl. Each partition has an equal share."""
    lookahead: Seconds = 2
    """How much of each host's work is handed out ahead."""
    resend_after: Seconds = 1800
    """A request that has had no answer for this long is sent again."""
    max_archiver_lag: PositiveInt = 50_000
    """Dispatch pauses while more fetch results than this wait for the archiver."""


class Retry(Section):
    max_attempts: PositiveInt = 3
    """Attempts in all, for a page or a robots.txt."""
    delay: Seconds = 5
    """Between attempts, and the first step of a host's back-off. Never less than the host's delay."""
    max_backoff: Seconds = 600
    """Where a host's back-off stops doubling."""
    max_retry_after: Seconds = 86_400
    """The longest Retry-After that is obeyed. A longer one counts as this."""
    dead_after: PositiveInt = 6
    """A site that has never answered is given up after this many requests in a row without a reply."""
    max_outage: Seconds | None = None
    """How long a site that has answered before is waited for. Without it, 180 times `delay`: 15 minutes."""

    @property
    def outage_limit(self) -> float:
        return 180 * self.delay if self.max_outage is None else self.max_outage


class Robots(Section):
    obey_file: bool = True
    """Whether robots.txt is fetched and obeyed."""
    obey_header: bool = True
    """Whether X-Robots-Tag is obeyed."""
    obey_meta: bool = True
    """Whether `<meta name=robots>` is obeyed."""
    nofollow: Literal["strict", "lenient"] = "strict"
    """`strict` drops nofollow links. `lenient` follows them, and only discards their anchor text."""
    agents: tuple[str, ...] = ()
    """Product tokens to match besides that of the user agent."""
    max_size: Size = 512_000
    """How much of a robots.txt is read."""
    cache_size: PositiveInt = 10_000
    """Sites whose rules a fetcher keeps, besides those that it is fetching from."""
    cache_memory: Size = 64_000_000
    """The most memory that those rules take."""
    cache_time: Seconds = 21_600
    """How long rules are kept."""
    error_cache_size: PositiveInt = 10_000
    """Sites whose unreachable robots.txt a fetcher remembers."""
    error_cache_time: Seconds = 3600
    """How long that is remembered. Jobs that do not recrawl first retry by `retry.*`."""


class IntervalRule(Section):
    key: str
    """A metadata key, such as `isFeed`."""
    value: str | bool | int | float
    """Its value, or one of its values."""
    status: Literal["FETCHED", "REDIRECTION", "FETCH_ERROR", "ERROR"] | None = None
    """Without one, the rule is for FETCHED, REDIRECTION and FETCH_ERROR."""
    interval: Interval
    """-1 is never."""


class Adaptive(Section):
    enabled: bool = False
    """Whether a fetched page's interval follows how often its content changes."""
    min: Seconds = 3600
    """The shortest interval."""
    max: Seconds = 1_209_600
    """The longest interval."""
    increase: float = Field(default=0.5, ge=0)
    """An unchanged page's interval grows by this share."""
    decrease: float = Field(default=0.5, ge=0, le=1)
    """A changed page's interval moves this share of the way to `min`."""


class Schedule(Section):
    fetched: Interval = 86_400
    """In jobs with `recrawl`, the interval after FETCHED or REDIRECTION. -1 is never."""
    fetch_error: Interval = 7200
    """The interval after FETCH_ERROR."""
    error: Interval | None = None
    """The interval after ERROR. By default that of `fetched`, so that a page which returns is found."""
    rules: tuple[IntervalRule, ...] = ()
    """Intervals by metadata, each `{key, value, status, interval}`. The first that matches wins."""
    adaptive: Adaptive = Field(default_factory=Adaptive)
    conditional: bool = True
    """Whether a recrawl, refresh or refetch sends the stored ETag and Last-Modified."""


class MetadataKeys(Section):
    transfer: tuple[str, ...] = ()
    """Keys that pass from a page to its outlinks, and are stored. A final `*` matches any ending."""
    persist: tuple[str, ...] = ()
    """Keys found on a page that are stored with its URL. What came with a seed or link is always stored."""
    max_size: Size = 8000
    """The most metadata that travels with one URL. Keys past that are left out; a seed with more is refused."""
