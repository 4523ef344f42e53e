"""Settings for the HTTP client."""

from pydantic import Field

from hostwise.settings.section import Section
from hostwise.version import __version__
from hostwise_schemas.units import Seconds


class Http(Section):
    timeout: Seconds = 30
    """For connecting, and for each read."""
    user_agent: str = f"hostwise/{__version__}"
    """Its product token is matched in robots.txt."""
    allow_networks: tuple[str, ...] = ()
    """Non-public ranges that may be fetched. An embedded crawl also allows its seeds' own addresses."""


class Dns(Section):
    hosts: dict[str, str | None] = Field(default_factory=dict)
    """A name or `*` pattern to its address, or to null for "does not resolve". The most specific wins."""


class Proxy(Section):
    pass
