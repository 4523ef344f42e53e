"""Reads sitemaps and sitemap indexes (sitemaps.org), in XML or as text."""

import re

from hostwise_parser.readers.references import References

_URL_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)", re.I)
_MAX_DATE = 64


def read_xml_sitemap(xml: bytes, references: References) -> None:
    from hostwise_parser.readers.xml import children, elements, local_name

    reading = references.reading
    indexed: dict[str, None] = {}
    for entry in elements(xml, ("url", "sitemap")):
        fields = children(entry)
        url = references.resolve(fields["loc"]) if fields.get("loc") else None
        if url is None or url == references.url:
            continue
        if local_name(entry) == "url":
            if not references.add_link(url):
                break
        elif url in indexed or references.has_room(len(indexed)):
            indexed[url] = None
        else:
            break
        if modified := fields.get("lastmod"):
            reading.link_metadata.setdefault(url, {"sitemap.lastModified": modified[:_MAX_DATE]})
    reading.sitemaps = list(indexed)


def read_text_sitemap(text: str, references: References) -> None:
    for line in _URL_LINE.finditer(text):
        references.add_link(references.resolve(line[1]))
