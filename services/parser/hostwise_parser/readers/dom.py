"""An lxml tree of a page, for the parse filters that ask for one."""

import re
from collections.abc import Mapping

from lxml import etree

from hostwise_core.content.charsets import decode, find_encoding
from hostwise_core.content.markup_patterns import in_one_pass
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.content.xhtml import as_html
from hostwise_parser.readers.elements import FORMATTING
from hostwise_parser.readers.html import tree
from hostwise_parser.readers.html.flattening import flatten

# A browser reads on after these, where libxml2 would start another tree.
_EARLY_END = re.compile(rb"</(?:body|html)\s*>", re.I)
_MAX_ATTRIBUTES = 300  # libxml2 takes quadratic time in their number
_ATTRIBUTE = rb"""[\s/]+[^\s/>"'=]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>"']+))?"""
_MANY_ATTRIBUTES = rb"<[a-zA-Z][^\s/>]*(?:%s){%d}" % (_ATTRIBUTE, _MAX_ATTRIBUTES)


def build_dom(headers: Mapping[str, str], data: bytes) -> etree._Element:
    """The `html` element, without namespaces. A page that is too much for libxml2 is simplified first, not cut."""
    declared = parse_content_type(headers.get("content-type"))
    is_xml = declared.media_type.endswith("xml")
    html = decode(data, find_encoding(data, declared, "xml" if is_xml else "html")).encode()
    html = _EARLY_END.sub(b"", tree.within_limits(as_html(html) if is_xml else html))
    root = None if in_one_pass(_MANY_ATTRIBUTES).search(html) else _parse(html)
    if root is None:
        root = _parse(_simplified(html))
    return etree.Element("html") if root is None else root


def _simplified(html: bytes) -> bytes:
    root = tree.build(flatten(html.decode(errors="replace"), FORMATTING))
    for node in root.iter_elements(include_self=True):
        for name in reversed(list(node.attrs)[_MAX_ATTRIBUTES:]):
            del node.attrs[name]
    return root.encode()


def _parse(html: bytes) -> etree._Element | None:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    try:
        root = etree.fromstring(html, parser)
    except etree.LxmlError:
        return None
    return None if parser.error_log.filter_from_fatals() else root
