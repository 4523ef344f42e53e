"""An lxml tree of a page, for the parse filters that ask for one."""

import re
from collections.abc import Mapping

from lxml import etree

from hostwise_core.content.charsets import decode, find_encoding
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.content.xhtml import as_html
from hostwise_parser.readers.html.flattening import flatten
from hostwise_parser.readers.html.tree import within_limits

# A browser reads on after these, where libxml2 would start another tree.
_EARLY_END = re.compile(rb"</(?:body|html)\s*>", re.I)


def build_dom(headers: Mapping[str, str], data: bytes, *, flattened: bool = False) -> etree._Element:
    """The `html` element, without namespaces. A page nested deeper than libxml2 allows is flattened, not cut."""
    declared = parse_content_type(headers.get("content-type"))
    is_xml = declared.media_type.endswith("xml")
    html = decode(data, find_encoding(data, declared, "xml" if is_xml else "html")).encode()
    html = _EARLY_END.sub(b"", within_limits(as_html(html) if is_xml else html))
    root = None if flattened else _parse(html)
    if root is None:
        root = _parse(flatten(html))
    return etree.Element("html") if root is None else root


def _parse(html: bytes) -> etree._Element | None:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    try:
        root = etree.fromstring(html, parser)
    except etree.LxmlError:
        return None
    return None if parser.error_log.filter_from_fatals() else root
