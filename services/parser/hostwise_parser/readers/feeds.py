"""Reads the entries of RSS 0.9x, 1.0 and 2.0 feeds, of Atom feeds (RFC 4287) and of JSON Feeds."""

from collections.abc import Iterator

from pydantic_core import from_json

from hostwise_core import reserved_metadata
from hostwise_parser.readers.references import References, absolute
from hostwise_parser.readers.xml import Element, children, elements, local_name, text_of

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_RDF_ABOUT = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}about"
_DATES = ("pubdate", "published", "issued", "{http://purl.org/dc/elements/1.1/}date", "{dc}date", "updated", "modified")
_MAX_TITLE = 1000
_MAX_DATE = 64
_MAX_BASE = 2048
_MAX_ANCESTORS = 16


def read_feed(xml: bytes, references: References) -> None:
    reading = references.reading
    for element in elements(xml, ("item", "entry", "channel", "feed")):
        fields = children(element)
        title = " ".join(fields.get("title", "")[:_MAX_TITLE].split())
        if local_name(element) in ("channel", "feed"):
            reading.title = title
            for url in _linked(element, references, ("alternate", "next", "prev-archive")):
                references.add_link(url)
            continue
        date = next(filter(None, map(fields.get, _DATES)), "")[:_MAX_DATE]
        metadata = reserved_metadata.feed_entry(title, date)
        for url in list(_linked(element, references, ("alternate",))) or _permalinks(element, references):
            if references.add_link(url, title) and metadata:
                reading.link_metadata.setdefault(url, dict(metadata))
        for url in _linked(element, references, ("enclosure",)):
            references.add_link(url)


def read_json_feed(text: str, references: References) -> None:
    try:
        feed = from_json(text, allow_partial=True)
    except ValueError:
        return
    reading = references.reading
    reading.title = " ".join(_string(feed, "title")[:_MAX_TITLE].split())
    for item in _members(feed, "items"):
        title = " ".join(_string(item, "title")[:_MAX_TITLE].split())
        date = _string(item, "date_published") or _string(item, "date_modified")
        metadata = reserved_metadata.feed_entry(title, date[:_MAX_DATE])
        if (url := _address(item, "url", references)) and references.add_link(url, title) and metadata:
            reading.link_metadata.setdefault(url, dict(metadata))
        for attachment in _members(item, "attachments"):
            if url := _address(attachment, "url", references):
                references.add_link(url)
    for key in ("home_page_url", "next_url"):
        if url := _address(feed, key, references):
            references.add_link(url)


def _string(parent: object, key: str) -> str:
    return value if isinstance(parent, dict) and isinstance(value := parent.get(key), str) else ""


def _members(parent: object, key: str) -> list[object]:
    return value if isinstance(parent, dict) and isinstance(value := parent.get(key), list) else []


def _address(parent: object, key: str, references: References) -> str | None:
    return absolute(references.url, reference) if (reference := _string(parent, key)) else None


def _linked(parent: Element, references: References, relations: tuple[str, ...]) -> Iterator[str]:
    for child in parent.iterchildren("{*}link", "{*}enclosure"):
        if local_name(child) == "enclosure":
            relation, reference = "enclosure", child.get("url")
        else:
            relation, reference = child.get("rel") or "alternate", child.get("href") or text_of(child)
        # A relation may be written as the full IRI of its registration.
        wanted = relation.strip().lower().rpartition("/assignments/relation/")[2] in relations
        if wanted and reference and (url := absolute(_base(child, references.url), reference)):
            yield url


def _permalinks(item: Element, references: References) -> list[str]:
    """A guid is often a bare number with no isPermaLink="false", so only what looks like a URL counts."""
    guids = (guid for guid in item.iterchildren("{*}guid") if not _is_not_permalink(guid))
    names = [*map(text_of, guids), item.get(_RDF_ABOUT, "")]
    urls = (references.resolve(name) for name in names if name.lower().startswith(("http://", "https://", "/")))
    return [url for url in urls if url][:1]


def _is_not_permalink(guid: Element) -> bool:
    return any(name.lower() == "ispermalink" and value.strip().lower() == "false" for name, value in guid.items())


def _base(element: Element, url: str) -> str:
    bases: list[str | None] = []
    ancestor: Element | None = element
    while ancestor is not None and len(bases) < _MAX_ANCESTORS:
        bases.append(ancestor.get(_XML_BASE))
        ancestor = ancestor.getparent()
    for base in reversed(bases):
        if base and len(base) <= _MAX_BASE:
            url = absolute(url, base) or url
    return url
