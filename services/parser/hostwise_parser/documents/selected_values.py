"""Turns what an XPath expression selects into text: words stay apart, and URLs become absolute."""

import math
import re
from typing import Any

from lxml import etree

from hostwise_core.plugins.base import Page
from hostwise_core.urls import resolve
from hostwise_parser.readers.elements import SEPARATING

_URL_ATTRIBUTES = frozenset(("href", "src", "action", "formaction", "poster", "cite", "data", "data-src", "data-href"))
_SRCSET_URL = re.compile(r"([^\s,]\S*+)((?:(?<=,)|[^,]*+))")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_MAX_BASE = 8192  # every URL repeats it


def select(query: etree.XPath, page: Page) -> list[Any]:
    if page.dom is None:
        return []
    found = query(page.dom)
    if isinstance(found, bool | float):
        return [found] if math.isfinite(found) else []  # JSON has no NaN
    nodes = found if isinstance(found, list) else [found]
    base = base_of(page) if any(getattr(node, "is_attribute", False) for node in nodes) else page.url
    texts = (_string(node, base) if isinstance(node, str) else _text_of(node) for node in nodes)
    return [stripped for text in texts if (stripped := text.strip())]


def base_of(page: Page) -> str:
    base = None if page.dom is None else resolve(page.url, page.dom.xpath("string(//base[@href]/@href)"))
    return base if base and len(base) <= _MAX_BASE else page.url


def _string(found: str, base: str) -> str:
    name, value = getattr(found, "attrname", None), str(found)
    if name == "srcset":
        return _SRCSET_URL.sub(lambda candidate: _absolute(base, candidate[1]) + candidate[2], value)
    return _absolute(base, value.strip()) if name in _URL_ATTRIBUTES and value.strip() else value


def _absolute(base: str, reference: str) -> str:
    path, mark, fragment = reference.partition("#")
    url = resolve(base, path)
    return url + mark + fragment if url else reference


def _text_of(element: Any) -> str:
    if not isinstance(element.tag, str):  # a comment
        return str(element.text or "")
    parts = []
    for event, node in etree.iterwalk(element, ("start", "end", "comment", "pi")):
        if node.tag in SEPARATING:
            parts.append(" ")
        if event != "start":
            parts.append("" if node is element else node.tail or "")
        elif node is element or node.tag not in ("script", "style"):
            parts.append(_raised(node.text or "") if node.tag == "sup" and node is not element else node.text or "")
    return " ".join("".join(parts).replace("\xad", "").split())


def _raised(text: str) -> str:
    return text.translate(_RAISED) if text.lstrip("+-−").isdecimal() else text
