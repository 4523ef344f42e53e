"""The canonical form that scope rules see: urlcanon's "semantic" one. It is never what is requested.

urlcanon takes about 100 microseconds a URL, so the usual shapes are handled here and it gets the rest.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from hostwise_core.caches import memoize


class Canonical(NamedTuple):
    url: str
    host: str
    ssurt: str
    surt: str


_LONGEST_ORIGIN = 300
_ORIGIN = re.compile(r"https?://[^/?#\\\x00-\x20]+")
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_PLAIN_ORIGIN = re.compile(
    rf"(https?)://(?:((?:[a-z0-9-]+\.)*[a-z][a-z0-9-]*)|((?!0)(?:{_OCTET}\.){{3}}{_OCTET}))(?::([1-9][0-9]*))?"
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}

_KEPT_ESCAPE = r"%(?:20|[89A-F][0-9A-F])"
_SEGMENT = rf'(?:[!"$&-.0->@-\[\]-~]++|{_KEPT_ESCAPE})++'
_CANONICAL_PATH = re.compile(rf"(?:/(?!\.){_SEGMENT})*+/?(?=\?|\Z)")
_TOKEN = rf'(?:[!"$\'-<>-~]++|{_KEPT_ESCAPE})*+'
_CANONICAL_PARAMETER = re.compile(rf"{_TOKEN}(?:={_TOKEN})?")
_UNPRINTABLE = re.compile(r'[^!"$-~]')
_ESCAPED_IN_QUERY = re.compile(rb"[\x00-\x20\x7f-\xff#%&=]")


def canonical(url: str) -> Canonical:
    """Takes any text and never raises."""
    start = url.find("/", 8, _LONGEST_ORIGIN)
    if start > 0 and (origin := _origin(url[:start])) and (path := _CANONICAL_PATH.match(url, start)):
        target, query = path[0], url[path.end() + 1 :]
        if not _UNPRINTABLE.search(query):
            if path.end() < len(url):
                target += "?" + "&".join(sorted(map(_parameter, query.split("&"))))
            return Canonical(origin.url + target, origin.host, origin.ssurt + target, origin.surt + target)
    return _by_urlcanon(url)


def ssurt_without_query(url: str) -> str:
    """The SSURT up to the query. A seed's automatic scope needs no more, and it is cheaper than `canonical`."""
    start = url.find("/", 8, _LONGEST_ORIGIN)
    if start > 0 and (origin := _origin(url[:start])) and (path := _CANONICAL_PATH.match(url, start)):
        return origin.ssurt + path[0]
    return _by_urlcanon(url).ssurt.partition("?")[0]


def is_under(url: str, prefixes: tuple[str, ...]) -> bool:
    """Whether its SSURT starts with one of them. A prefix that ends in `?` is one page."""
    start = url.find("/", 8, _LONGEST_ORIGIN)
    if start > 0 and (origin := _origin(url[:start])):
        if origin.ssurt not in "".join(prefixes):  # another site, so the path does not matter
            return origin.ssurt.startswith(prefixes)
        if path := _CANONICAL_PATH.match(url, start):
            return f"{origin.ssurt}{path[0]}?".startswith(prefixes)
    return f"{ssurt_without_query(url)}?".startswith(prefixes)


@memoize(12_000_000, growth=5)
def _origin(text: str) -> Canonical | None:
    """The canonical forms of a URL's scheme, host and port."""
    plain = _PLAIN_ORIGIN.fullmatch(text)
    if plain and plain[4] != _DEFAULT_PORTS[plain[1]]:
        scheme, name, address, port = plain.groups()
        key = address or ",".join(reversed(name.split("."))) + ","
        if port:
            return Canonical(text, name or address, f"{key}//{port}:{scheme}:", f"{scheme}://({key}:{port})")
        return Canonical(text, name or address, f"{key}//{scheme}:", f"{scheme}://({key})")
    if not _ORIGIN.fullmatch(text):
        return None
    root = _by_urlcanon(f"{text}/")
    return Canonical(root.url[:-1], root.host, root.ssurt[:-1], root.surt[:-1]) if root.host else None


def _parameter(text: str) -> str:
    if _CANONICAL_PARAMETER.fullmatch(text):
        return text
    return "=".join(map(_escaped_once, text.split("=", 1)))


def _escaped_once(token: str) -> str:
    data = token.encode()
    while (decoded := unquote_to_bytes(data)) != data:
        data = decoded
    return _ESCAPED_IN_QUERY.sub(lambda byte: b"%%%02X" % byte[0][0], data).decode()


def _by_urlcanon(url: str) -> Canonical:
    import urlcanon

    try:
        parsed = urlcanon.semantic(url.encode(errors="replace"))
        forms = bytes(parsed), parsed.host, parsed.ssurt(), parsed.surt()
        return Canonical(*(form.decode(errors="replace") for form in forms))
    except Exception:  # It raises assorted errors on hosts that are nearly addresses. Such a URL matches no host.
        return Canonical(url, "", url, url)
