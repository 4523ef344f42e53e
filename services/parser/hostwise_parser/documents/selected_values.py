"""Turns what an XPath expression selects into text: words stay apart, and URLs become absolute."""

import math
import re
from copy import deepcopy
from typing import Any

from lxml import etree

from hostwise_core.plugins.base import Page
from hostwise_core.urls import resolve
from hostwise_parser.readers.elements import SEPARATING

_URL_ATTRIBUTES = frozenset(("href", "src", "action", "formaction", "poster", "cite", "data", "data-src", "data-href"))
_URL_PROPERTY = re.compile(r"(?:og|twitter):(?:url|image|video|audio)(?::(?:url|secure_url|src))?")
_SRCSET_URL = re.compile(r"([^\s,]\S*+)((?:(?<=,)|[^,]*+))")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_MAX_BASE = 8192  # every URL repeats it


def select(query: etree.XPath, page: Page) -> list[Any]:
    if page.dom is None:
        return []
    found = query(_with_table_bodies(page.dom) if "tbody" in query.path else page.dom)
    if isinstance(found, bool | float):
        return [found] if math.isfinite(found) else []  # JSON has no NaN
    nodes = found if isinstance(found, list) else [found]
    base = base_of(page) if any(getattr(node, "is_attribute", False) for node in nodes) else page.url
    texts = (_string(node, base) if isinstance(node, str) else _text_of(node) for node in nodes)
    return [stripped for text in texts if (stripped := text.strip())]


def _with_table_bodies(dom: etree._Element) -> etree._Element:
    """Selectors copied from a browser name the `tbody` that it adds. Those written for the source must not meet one."""
    if dom.find(".//table/tr") is None:
        return dom
    dom = deepcopy(dom)
    for table in dom.findall(".//table[tr]"):
        rows = table.findall("tr")
        rows[0].addprevious(body := etree.Element("tbody"))
        body.extend(rows)
    return dom


def base_of(page: Page) -> str:
    base = None if page.dom is None else resolve(page.url, page.dom.xpath("string(//base[@href]/@href)"))
    return base if base and len(base) <= _MAX_BASE else page.url


def _string(found: Any, base: str) -> str:
    name, value = getattr(found, "attrname", None), str(found)
    if name in ("srcset", "data-srcset"):
        return _SRCSET_URL.sub(lambda candidate: _absolute(base, candidate[1]) + candidate[2], value)
    is_url = name in _URL_ATTRIBUTES or (name == "content" and _names_url(found.getparent()))
    return _absolute(base, value.strip()) if is_url and value.strip() else value


def _names_url(meta: etree._Element) -> bool:
    return _URL_PROPERTY.fullmatch(meta.get("property") or meta.get("name") or "") is not None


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
