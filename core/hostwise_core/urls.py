"""URLs as a browser reads them (WHATWG). Every URL in a message is in this form, without a fragment."""

from functools import cache
from typing import Any

import ada_url

from hostwise_core.caches import memoize


def normalize(url: str) -> str | None:
    """The absolute URL without its fragment, or None if it is not one."""
    try:
        return ada_url.normalize_url(url).partition("#")[0]
    except ValueError:
        return None


def resolve(base: str, reference: str) -> str | None:
    """The absolute form of a link, without its fragment, or None if it has none."""
    try:
        return ada_url.join_url(base, reference).partition("#")[0]
    except ValueError:
        return None


def origin_of(url: str) -> str:
    """Scheme, host and port, as in `https://example.org:8443`."""
    return _split_origin(url[: _path_start(url)])[0]


def host_of(url: str) -> str:
    """Without port or final dot. An IPv6 address keeps its brackets."""
    return _split_origin(url[: _path_start(url)])[1]


def target_of(url: str) -> str:
    """The path and query."""
    return url[_path_start(url) :] or "/"


def _path_start(url: str) -> int:
    slash = url.find("/", url.find(":") + 3)
    return len(url) if slash < 0 else slash


@memoize(8_000_000, growth=2)
def _split_origin(front: str) -> tuple[str, str]:
    scheme, _, authority = front.partition("://")
    authority = authority.partition("?")[0].rpartition("@")[2]
    host = authority[: authority.find("]") + 1] if authority.startswith("[") else authority.partition(":")[0]
    return f"{scheme}://{authority}", host.rstrip(".")


def is_address(host: str) -> bool:
    """Whether a normalized host is an IP literal. No name's last label is a number."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def in_domain(host: str, domain: str) -> bool:
    return host == domain or (host.endswith(f".{domain}") and not is_address(host))


@memoize(6_000_000)
def registered_domain(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`, by the Public Suffix List. An address stands for itself."""
    return host if is_address(host) else _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
