"""Settings for the HTTP client."""

import ipaddress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, SecretStr

from hostwise_core.section import Section
from hostwise_core.version import __version__
from hostwise_schemas.units import Interval, Seconds, Size


def _network(text: str) -> str:
    ipaddress.ip_network(text, strict=False)
    return text


def _address(text: str) -> str:
    return str(ipaddress.ip_address(text.strip("[]")))


def _name_server(text: str) -> str:
    address, _, port = text.rpartition(":")
    has_port = port.isdecimal() and (text.count(":") == 1 or address.endswith("]"))
    _address(address if has_port else text)
    return text


NameServer = Annotated[str, AfterValidator(_name_server)]
Network = Annotated[str, AfterValidator(_network)]
Address = Annotated[str, AfterValidator(_address)]


class Credentials(Section):
    username: str
    """The user's name."""
    password: SecretStr
    """The user's password."""
    hosts: tuple[str, ...] = Field(min_length=1)
    """Where they are sent: each a host, a `host:port` or a pattern such as `*.example.org`."""


class Http(Section):
    timeout: Seconds = Field(default=30, gt=0)
    """For connecting, and for each read."""
    max_download_time: Interval = 600
    """For one whole reply. A body that takes longer is cut there and marked as truncated. -1 is no limit."""
    max_body_size: Size | None = 10_000_000_000
    """A longer body is cut there and marked as truncated. null is no limit."""
    max_unsized_body_size: Size | None = 1_000_000_000
    """Likewise for a body with no Content-Length, which may be endless."""
    max_stream_time: Interval = 15
    """How much of a live stream, such as a radio station or a webcam, is captured. -1 is no limit."""
    version: Annotated[Literal["auto", "1.1", "2"], BeforeValidator(str)] = "auto"
    """`auto` speaks HTTP/1.1, and HTTP/2 to a host that refuses it. `2` prefers HTTP/2. `1.1` never uses it."""
    max_header_size: Size = Field(default=262_144, gt=0)
    """For a reply's status line and headers together."""
    user_agent: str = f"hostwise/{__version__}"
    """Its product token is matched in robots.txt."""
    accept: str = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
    """The Accept header. An empty one is left out."""
    accept_language: str = ""
    """The Accept-Language header. An empty one is left out."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Sent to every host. A job's `headers` replace those of the same name."""
    basic_auth: tuple[Credentials, ...] = ()
    """Each `{username, password, hosts}`. The first that lists a host is sent to it."""
    cookies: bool = True
    """Whether the cookies that sites set are kept and sent back. Those given in a job are always sent."""
    max_cookies: PositiveInt = 50_000
    """Cookies that a fetcher keeps per job and profile. The least recently used site's go first."""
    verify_tls: bool = True
    """Whether certificates are checked."""
    ca_file: Path | None = None
    """A PEM file of authorities to trust besides the system's."""
    keep_alive: Seconds = 30
    """How long an idle connection is kept. 0 closes each after one request."""
    pool_size: NonNegativeInt = 1024
    """Idle connections that a fetcher keeps in all, and never more than a quarter of its limit on open files."""
    allow_networks: tuple[Network, ...] = ()
    """Non-public ranges that may be fetched. An embedded crawl also allows its seeds' own addresses."""
    allow_hosts: tuple[str, ...] = ()
    """Names that may be fetched though their addresses are not public."""


class Dns(Section):
    hosts: dict[str, Address | None] = Field(default_factory=dict)
    """A name or `*` pattern to its address, or to null for "does not resolve". The most specific wins."""
    servers: tuple[NameServer, ...] = ()
    """Name servers, each an address or `address:port`. By default the system's."""
    cache_size: PositiveInt = 50_000
    """Names whose answers a fetcher keeps."""
    cache_time: Seconds = 300
    """How long an answer is kept."""
    error_cache_time: Seconds = 2
    """How long a failed look-up is remembered."""


class Proxy(Section):
    url: SecretStr | None = None
    """`scheme://[user:password@]host:port`, where the scheme is http, https, socks4, socks4a, socks5 or socks5h."""
    file: Path | None = None
    """A list of such URLs, one a line, in place of `url`. Lines that start with `#` or `//` are skipped."""
    rotation: Literal["round_robin", "random", "least_used"] = "round_robin"
    """How each request's proxy is chosen from the list."""
    rest_time: Seconds = 60
    """How long a proxy that failed is passed over, while another works."""
    warcprox: bool = False
    """Whether these proxies are warcprox, and so get each job's `warcprox_meta` in a Warcprox-Meta header."""
