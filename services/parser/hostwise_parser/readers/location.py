"""URLs in reply headers: Location, Refresh and Link. Header values are Latin-1, one character for each byte."""

import re
from collections.abc import Iterator

from hostwise_parser.readers.references import absolute

_HIGH_BYTE = re.compile(r"[\x80-\xff]")
_DELAY = re.compile(r"\s*0*([0-9]{1,9})")
_REFRESH = re.compile(r"\s*+[\d.]++(?![^\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S | re.ASCII)
_LINK = re.compile(r'<([^<>\n]*)>((?:[^,"\n]++|"(?:[^"\\\n]++|\\.)*+"?)*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"((?:[^"\\]++|\\.)*+)"?|([^;]*+))')


def redirect_target(url: str, location: str) -> str | None:
    """Where a Location header leads from `url`. Of repeated headers, the first that is not empty counts."""
    reference = location.strip(" \t\n").partition("\n")[0]
    return header_url(url, reference) if reference else None


def header_url(base: str, reference: str) -> str | None:
    """Bytes outside ASCII are percent-encoded as they are, since their encoding is unknown."""
    return absolute(base, _HIGH_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", reference))


def refresh_reference(value: str) -> str | None:
    """The URL in a value such as `5; url='/next'`, by HTML's declarative refresh steps. Empty for a reload."""
    found = _REFRESH.match(value)
    if not found:
        return None
    reference = found[1]
    return reference[1:].partition(reference[0])[0] if reference.startswith(("'", '"')) else reference


def refresh_delay(refresh: str) -> int:
    """In whole seconds, as browsers take it."""
    return int(found[1]) if (found := _DELAY.match(refresh)) else 0


def link_header(value: str) -> Iterator[tuple[str, list[str]]]:
    """Each reference with its relations (RFC 8288)."""
    for reference, parameters in _LINK.findall(value):
        rels = (quoted or bare for name, quoted, bare in _PARAMETER.findall(parameters) if name.lower() == "rel")
        yield reference, next(rels, "").lower().split()
