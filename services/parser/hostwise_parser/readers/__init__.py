"""The readers: from the bytes of a reply to its text, metadata, links and embeds. They accept any bytes."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from hostwise_core.content.challenges import firewall_in_headers
from hostwise_core.content.charsets import decode, find_encoding, to_utf8
from hostwise_core.content.css import css_references
from hostwise_core.content.encoding import GZIP_MAGIC, decode_body
from hostwise_core.content.sniffing import ContentType, ascii_head, is_binary, parse_content_type
from hostwise_core.urls import host_of
from hostwise_parser.documents.language import detect_language, language_tag
from hostwise_parser.documents.main_content.inline import text_as_markdown
from hostwise_parser.readers import directives
from hostwise_parser.readers.elements import EMBED_RELATIONS, LINK_RELATIONS
from hostwise_parser.readers.html import read_html
from hostwise_parser.readers.location import header_url, link_header, refresh_delay, refresh_reference
from hostwise_parser.readers.media_types import FILES, is_json_feed, media_type_of
from hostwise_parser.readers.options import Hint, NeedsIsolation, ReadOptions
from hostwise_parser.readers.playlists import is_playlist, playlist_references
from hostwise_parser.readers.reading import MAX_FIELD, Kind, Reading
from hostwise_parser.readers.references import References
from hostwise_parser.readers.scripts import literal_imports
from hostwise_schemas.reasons import Reason

__all__ = ["MAX_SHARED_SIZE", "Hint", "NeedsIsolation", "ReadOptions", "Reading", "has_file_reader", "read"]

MAX_SHARED_SIZE = 1 << 20
"""Bytes after decompression that are read in the service's own process."""

_MAX_SHARED_XML = 1 << 18
# Time and memory follow the number of pieces, of which a small gzip can hold tens of millions.
_XML_PIECES = ((b"<", 2_000_000), (b"&", 2_000_000), (b"]]>", 1_000_000))
_JSON_PIECES = ((b",", 1_000_000), (b"{", 250_000), (b"[", 250_000))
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
_FEED_CONTENT = re.compile(rb"w3\.org/2005/Atom|purl\.org/atom|<(?:channel|entry)[\s>]")
_SVG_PREFIX = re.compile(rb"""xmlns:([\w.-]{1,40})\s*=\s*["']http://www.w3.org/(2000/svg|1999/xlink)""")
_SCRIPT_TYPES = ("javascript", "ecmascript")
_XML_TYPES = ("/xml", "+xml")


def read(url: str, headers: Mapping[str, str], data: bytes, options: ReadOptions) -> Reading:
    """Reads content-decoded `data`. Outside a child process, it raises NeedsIsolation for what may be costly."""
    reading = Reading("other", media_type_of(url, headers, data), firewall=firewall_in_headers(headers))
    references = References(reading, url, options.max_links)
    if options.obey_header and "x-robots-tag" in headers:
        directives.obey_header(reading, headers["x-robots-tag"], options.agents)
    _read_header_links(headers, references)
    declared = parse_content_type(headers.get("content-type"))
    if has_file_reader(reading.media_type, options):
        _read_file(data, declared, references, options)
    else:
        _read_body(
            _unpack(data, options, reading) if data.startswith(GZIP_MAGIC) else data, declared, references, options
        )
    if reading.kind == "sitemap" or (reading.kind == "feed" and options.hint == "sitemap"):
        reading.nofollow = False  # the header keeps the file out of search results, and its entries are not links
    if reading.language is None and "content-language" in headers:
        reading.language = re.split("[,\n]", headers["content-language"])[0].strip() or None
    _keep_within_limits(reading, options.max_text)
    if options.hint != "embed" and not language_tag(reading.language):
        reading.detected_language = detect_language(reading.text)
    return reading


def has_file_reader(media_type: str, options: ReadOptions) -> bool:
    """Whether a file reader takes this type. A URL that was found as a sitemap never goes to one."""
    return options.hint != "sitemap" and (media_type in FILES or media_type in (options.readers or ()))


def _read_file(data: bytes, declared: ContentType, references: References, options: ReadOptions) -> None:
    if options.hint == "embed":  # it gives no document, and its links are not followed
        references.reading.kind = "file"
    elif options.isolated:
        from hostwise_parser.readers.files import read_file

        read_file(data, declared.charset, references, options)
    else:
        raise NeedsIsolation


def _keep_within_limits(reading: Reading, max_text: int) -> None:
    if max(len(reading.text), len(reading.markdown or "")) > max_text:
        reading.text, reading.markdown = reading.text[:max_text], reading.markdown and reading.markdown[:max_text]
        reading.note_problem(Reason.TOO_LARGE_TO_PARSE, "its text was cut at parser.max_text")
    reading.title, reading.author = reading.title[:MAX_FIELD], reading.author and reading.author[:MAX_FIELD]
    reading.language = reading.language and reading.language[:100]


def _read_header_links(headers: Mapping[str, str], references: References) -> None:
    reading = references.reading
    if "refresh" in headers and (reference := refresh_reference(headers["refresh"].partition("\n")[0])) is not None:
        references.add_refresh(header_url(references.url, reference), refresh_delay(headers["refresh"]))
    if "link" in headers:
        for reference, relations in link_header(headers["link"]):
            url = header_url(references.url, reference)
            if not EMBED_RELATIONS.isdisjoint(relations):
                references.add_embed(url)
            elif not LINK_RELATIONS.isdisjoint(relations):
                references.add_link(url, nofollow="nofollow" in relations)
                if "canonical" in relations:
                    reading.canonical_url = reading.canonical_url or url


def _unpack(data: bytes, options: ReadOptions, reading: Reading) -> bytes:
    """The content of a gzip file if it is a sitemap or a feed. Any other archive is left closed."""
    if options.hint != "sitemap" and not _listing_kind(ascii_head(decode_body(data, "gzip", _HEAD).data, _HEAD), False):
        return b""
    limit = options.max_size if options.isolated else min(options.max_size, MAX_SHARED_SIZE)
    data, problem = decode_body(data, "gzip, gzip", limit)  # some servers pack the packed file
    if problem == Reason.TOO_LARGE_TO_PARSE and limit < options.max_size:
        raise NeedsIsolation
    if problem:
        reading.note_problem(problem, "a part of it was not unpacked")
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
    if name in (b"feed", b"rss") and not expect_xml:
        is_component = root["name"] == b"Feed" or b"<!doctype html" in head[: root.start("tag")].lower()
        if not _FEED_CONTENT.search(head, 0, head.find(b">", root.end()) if is_component else len(head)):
            return None  # an HTML page that starts with a component of that name
    return "feed" if name == b"rdf" and _RSS_1.search(head) else _ROOTS.get(name)


def _read_body(data: bytes, declared: ContentType, references: References, options: ReadOptions) -> None:
    reading, hint = references.reading, options.hint
    media_type = reading.media_type
    is_xml = media_type.endswith(_XML_TYPES)
    expect_xml = is_xml or hint == "sitemap"
    head = ascii_head(data, _SITEMAP_HEAD if hint == "sitemap" else _HEAD)
    if kind := _listing_kind(head, expect_xml):
        if len(data) > _MAX_SHARED_XML and not options.isolated:
            raise NeedsIsolation
        reading.kind = kind
        references.allow_characters(len(data))
        _read_listing(decode(data, find_encoding(data, declared, "xml")).encode(), references, expect_xml)
    elif is_json_feed(media_type, head):
        from hostwise_parser.readers.feeds import read_json_feed

        if len(data) > _MAX_SHARED_XML and not options.isolated:
            raise NeedsIsolation
        reading.kind = "feed"
        references.allow_characters(len(data))
        read_json_feed(decode(_first_pieces(data, _JSON_PIECES, reading), "utf-8"), references)
    elif _is_text_sitemap(data, head, references, hint):
        from hostwise_parser.readers.sitemaps import read_text_sitemap  # it loads pydantic, which pages do not need

        reading.kind = "sitemap"
        references.allow_characters(len(data))
        read_text_sitemap(decode(data, find_encoding(data, declared, "text")), references)
    elif is_playlist(head):
        reading.kind = "playlist"
        _add_embeds(playlist_references(decode(data, "utf-8")), references)
    elif media_type == "text/html":
        reading.kind = "html"
        references.encoding = find_encoding(data, declared, "html")
        read_html(to_utf8(data, references.encoding), references, options)
    elif media_type == "application/xhtml+xml" or (is_xml and _has_root(head, b"html")):
        reading.kind = "html"
        references.encoding = find_encoding(data, declared, "xml")
        read_html(to_utf8(data, references.encoding), references, options, is_xml=True)
    elif media_type == "image/svg+xml" or (is_xml and _has_root(head, b"svg")):
        reading.kind = "svg"
        svg = _with_usual_prefixes(to_utf8(data, find_encoding(data, declared, "xml")))
        read_html(svg, references, options._replace(obey_meta=False, markdown=False))
        reading.text, reading.script_built = "", False
    elif media_type == "text/css" or (hint == "embed" and _is_mislabelled(references, (".css",))):
        reading.kind = "css"
        _add_embeds(css_references(decode(data, find_encoding(data, declared, "css"))), references)
    elif media_type.endswith(_SCRIPT_TYPES) or (hint == "embed" and _is_mislabelled(references, (".js", ".mjs"))):
        reading.kind = "script"
        _add_embeds(literal_imports(decode(data, "utf-8")), references)
    elif media_type == "text/plain":
        reading.kind = "text"
        encoding = find_encoding(data, declared, "text")
        reading.text = decode(data[: 4 * options.max_text + 8], encoding)  # enough to tell that it is too long
        reading.markdown = text_as_markdown(reading.text[: options.max_text]) if options.markdown else None


def _is_text_sitemap(data: bytes, head: bytes, references: References, hint: Hint) -> bool:
    """A text file that was not found as a sitemap counts as one only if it has nothing but URLs of its own site."""
    if hint == "sitemap":
        return not is_binary(data) and not head.lstrip().startswith(b"<")
    if hint != "page" or references.reading.media_type != "text/plain" or b"http" not in head[:16]:
        return False
    site = re.escape(host_of(references.url).removeprefix("www.").encode())
    entries = rb"(?:\xef\xbb\xbf)?(?:\s*+https?://(?:www\.)?%s[:/]\S*+){2,}+\s*+" % site
    return re.fullmatch(entries, head if len(head) < _HEAD // 2 else head.rpartition(b"\n")[0]) is not None


def _add_embeds(found: Iterable[str], references: References) -> None:
    for reference in references.distinct(found):
        references.add_embed(reference)


def _with_usual_prefixes(svg: bytes) -> bytes:
    """The HTML parser knows no namespaces, and XML libraries write `<ns0:a ns1:href>`."""
    for prefix, namespace in dict(_SVG_PREFIX.findall(svg, 0, _HEAD)[:2]).items():
        if namespace.endswith(b"svg"):
            svg = svg.replace(b"<%s:" % prefix, b"<").replace(b"</%s:" % prefix, b"</")
        else:
            svg = svg.replace(b"%s:href" % prefix, b"xlink:href")
    return svg


def _has_root(head: bytes, name: bytes) -> bool:
    root = _ROOT.match(head)
    return root is not None and root["name"] == name


def _is_mislabelled(references: References, extensions: tuple[str, ...]) -> bool:
    is_vague = references.reading.media_type in ("text/plain", "application/octet-stream")
    return is_vague and references.url.partition("?")[0].endswith(extensions)


def _first_pieces(data: bytes, limits: tuple[tuple[bytes, int], ...], reading: Reading) -> bytes:
    for mark, most in limits:
        if data.count(mark) > most:
            data = data[: next(islice(re.finditer(re.escape(mark), data), most, None)).start()]
            reading.note_problem(Reason.TOO_LARGE_TO_PARSE, f"it is read only up to its {most:,}th `{mark.decode()}`")
    return data


def _read_listing(xml: bytes, references: References, expect_xml: bool) -> None:
    root = _root(xml[: 4 * _SITEMAP_HEAD], expect_xml)
    if root is None:
        return
    xml = _first_pieces(xml, _XML_PIECES, references.reading)
    if references.reading.kind == "sitemap":
        from hostwise_parser.readers.sitemaps import read_xml_sitemap

        read_xml_sitemap(xml[root.start("tag") :], references)
    else:
        from hostwise_parser.readers.feeds import read_feed

        read_feed(xml[root.start("tag") :], references)
