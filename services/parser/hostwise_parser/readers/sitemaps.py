"""Reads sitemaps and sitemap indexes (sitemaps.org), in XML or as text."""

import re

from hostwise_core import reserved_metadata
from hostwise_parser.readers.references import References

_URL_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)", re.I)
_MAX_DATE = 64


def read_xml_sitemap(xml: bytes, references: References) -> None:
    from hostwise_parser.readers.xml import children, elements, local_name, text_of

    reading = references.reading
    indexed: dict[str, None] = {}
    alternates: dict[str, None] = {}
    images = 0
    for entry in elements(xml, ("url", "sitemap")):
        fields = children(entry)
        url = references.resolve(fields["loc"]) if fields.get("loc") else None
        if url is None or url == references.url:
            continue
        if local_name(entry) == "url":
            if not references.add_link(url):
                break
            alternates |= {child.get("href", ""): None for child in entry if child.get("rel") == "alternate"}
            for location in entry.iterfind("{*}image/{*}loc"):
                image = references.resolve(text_of(location)) if text_of(location) else None
                if image and references.has_room(images, len(image)):
                    reading.entry_images.setdefault(url, []).append(image)
                    images += 1
        elif url in indexed or references.has_room(len(indexed), len(url)):
            indexed[url] = None
        else:
            break
        if modified := fields.get("lastmod"):
            reading.link_metadata.setdefault(url, reserved_metadata.sitemap_entry(modified[:_MAX_DATE]))
    for alternate in filter(None, alternates):  # last, so that they never take the room of an entry
        references.add_link(references.resolve(alternate))
    reading.sitemaps = list(indexed)


def read_text_sitemap(text: str, references: References) -> None:
    for reference in references.distinct(line[1] for line in _URL_LINE.finditer(text)):
        references.add_link(references.resolve(reference))
