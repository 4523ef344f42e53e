"""Pure readers: from the bytes of a reply to its text, metadata, links and embeds. They accept any bytes."""

import re
from collections.abc import Mapping
from typing import Literal

from hostwise_core.content.charsets import decode, find_encoding, to_utf8
from hostwise_core.content.encoding import GZIP_MAGIC, decode_body
from hostwise_core.content.sniffing import ContentType, ascii_head, is_binary, parse_content_type, sniff
from hostwise_core.content.xhtml import as_html
from hostwise_parser.readers import directives
from hostwise_parser.readers.css import css_references
from hostwise_parser.readers.elements import EMBED_RELATIONS, LINK_RELATIONS
from hostwise_parser.readers.html import read_html
from hostwise_parser.readers.location import header_url, is_prompt, link_header, refresh_reference
from hostwise_parser.readers.reading import Kind, Reading
from hostwise_parser.readers.references import References
from hostwise_parser.readers.sitemaps import read_text_sitemap, read_xml_sitemap

__all__ = ["Hint", "Reading", "read"]

Hint = Literal["page", "embed", "sitemap"]

_HEAD = 1 << 14
_SITEMAP_HEAD = 1 << 18  # a template can leave a blank line for each entry before the root
_ROOT = re.compile(
    rb"(?:\s++|\xef\xbb\xbf|<\?[^>]*+>|<!--.*?-->|<!(?i:doctype)[^>\[]*+(?:\[.*?\]\s*)?>)*+"
    rb"(?P<tag><(?:[\w.-]++:)?(?P<name>[\w.-]++))",
    re.S,
)
# For XML that follows something else, such as a warning from the script that wrote it.
_LATE_ROOT = re.compile(rb"(?P<tag><(?:[\w.-]++:)?(?P<name>urlset|sitemapindex|rss|feed))[\s>]", re.I)
_ROOTS: dict[bytes, Kind] = {b"urlset": "sitemap", b"sitemapindex": "sitemap", b"rss": "feed", b"feed": "feed"}
_RSS_1 = re.compile(rb"purl\.org/rss/1\.0|netscape\.com/rdf/simple|<channel[\s>]")
_XML_TYPES = ("/xml", "+xml")


def read(
    url: str,
    headers: Mapping[str, str],
    data: bytes,
    *,
    hint: Hint,
    agents: frozenset[str],
    max_links: int,
    max_size: int,
    obey_header: bool = True,
    obey_meta: bool = True,
) -> Reading:
    """Reads content-decoded `data`. `hint` says how the URL was found, and `agents` are our product tokens."""
    reading = Reading("other", sniff(headers.get("content-type"), data))
    references = References(reading, url, max_links)
    if obey_header and "x-robots-tag" in headers:
        directives.obey_header(reading, headers["x-robots-tag"], agents)
    _read_header_links(headers, references)
    if data.startswith(GZIP_MAGIC):
        data = _unpack(data, hint, max_size, reading)
    declared = parse_content_type(headers.get("content-type"))
    _read_body(data, declared, hint, references, agents | {"robots"} if obey_meta else frozenset())
    if reading.kind == "sitemap" or (reading.kind == "feed" and hint == "sitemap"):
        reading.nofollow = False  # the header keeps the file out of search results, and its entries are not links
    if reading.language is None and "content-language" in headers:
        reading.language = re.split("[,\n]", headers["content-language"])[0].strip() or None
    return reading


def _read_header_links(headers: Mapping[str, str], references: References) -> None:
    reading = references.reading
    if "refresh" in headers and (reference := refresh_reference(headers["refresh"].partition("\n")[0])) is not None:
        references.add_refresh(header_url(references.url, reference), prompt=is_prompt(headers["refresh"]))
    if "link" in headers:
        for reference, relations in link_header(headers["link"]):
            url = header_url(references.url, reference)
            if not EMBED_RELATIONS.isdisjoint(relations):
                references.add_embed(url)
            elif not LINK_RELATIONS.isdisjoint(relations):
                references.add_link(url, nofollow="nofollow" in relations)
                if "canonical" in relations:
                    reading.canonical_url = reading.canonical_url or url


def _unpack(data: bytes, hint: Hint, max_size: int, reading: Reading) -> bytes:
    """The content of a gzip file if it is a sitemap or a feed. Any other archive is left closed."""
    if hint != "sitemap" and not _listing_kind(ascii_head(decode_body(data, "gzip", _HEAD).data, _HEAD), False):
        return b""
    data, reading.problem = decode_body(data, "gzip, gzip", max_size)  # some servers pack the packed file
    return data


def _root(head: bytes, expect_xml: bool) -> re.Match[bytes] | None:
    root = _ROOT.match(head)
    if expect_xml and (root is None or root["name"].lower() in (b"br", b"b", b"p", b"div", b"font")):
        return _LATE_ROOT.search(head)
    return root


def _listing_kind(head: bytes, expect_xml: bool) -> Kind | None:
    root = _root(head, expect_xml)
    if root is None:
        return None
    name = root["name"].lower()
    return "feed" if name == b"rdf" and _RSS_1.search(head) else _ROOTS.get(name)


def _read_body(data: bytes, declared: ContentType, hint: Hint, references: References, robots: frozenset[str]) -> None:
    reading = references.reading
    media_type = reading.media_type
    is_xml = media_type.endswith(_XML_TYPES)
    expect_xml = is_xml or hint == "sitemap"
    head = ascii_head(data, _SITEMAP_HEAD if hint == "sitemap" else _HEAD)
    if kind := _listing_kind(head, expect_xml):
        reading.kind = kind
        _read_listing(decode(data, find_encoding(data, declared, "xml")).encode(), references, expect_xml)
    elif hint == "sitemap" and not is_binary(data) and not head.lstrip().startswith(b"<"):
        reading.kind = "sitemap"
        read_text_sitemap(decode(data, find_encoding(data, declared, "text")), references)
    elif media_type == "text/html":
        reading.kind = "html"
        references.encoding = find_encoding(data, declared, "html")
        read_html(to_utf8(data, references.encoding), references, robots)
    elif media_type == "application/xhtml+xml" or (is_xml and _has_root(head, b"html")):
        reading.kind = "html"
        references.encoding = find_encoding(data, declared, "xml")
        read_html(as_html(to_utf8(data, references.encoding)), references, robots)
    elif media_type == "image/svg+xml":
        read_html(to_utf8(data, find_encoding(data, declared, "xml")), references, frozenset())
        reading.text, reading.script_built = "", False
    elif media_type == "text/css" or (hint == "embed" and _is_mislabelled_css(references.url, media_type)):
        reading.kind = "css"
        for reference in css_references(decode(data, find_encoding(data, declared, "css"))):
            references.add_embed(reference)
    elif media_type == "text/plain":
        reading.kind = "text"
        reading.text = decode(data, find_encoding(data, declared, "text"))


def _has_root(head: bytes, name: bytes) -> bool:
    root = _ROOT.match(head)
    return root is not None and root["name"] == name


def _is_mislabelled_css(url: str, media_type: str) -> bool:
    return media_type in ("text/plain", "application/octet-stream") and url.partition("?")[0].endswith(".css")


def _read_listing(xml: bytes, references: References, expect_xml: bool) -> None:
    root = _root(xml[: 4 * _SITEMAP_HEAD], expect_xml)
    if root is None:
        return
    if references.reading.kind == "sitemap":
        read_xml_sitemap(xml[root.start("tag") :], references)
    else:
        from hostwise_parser.readers.feeds import read_feed

        read_feed(xml[root.start("tag") :], references)
