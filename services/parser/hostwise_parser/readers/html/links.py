"""Where a visitor can go from a page: anchors, frames, click handlers, jump menus and scripts that redirect."""

import re
from urllib.parse import unquote

from turbohtml import Element

from hostwise_parser.readers import elements, scripts
from hostwise_parser.readers.html.text import collapse
from hostwise_parser.readers.html.tree import Elements
from hostwise_parser.readers.references import References

CLICKABLE = "[onclick]"

_MAX_ANCHOR_TEXT = 1000
_MAX_GATHERED_TEXT = 50_000_000  # in SVG, anchors can nest and each hold the whole page
_MAX_MENUS = 500
_MAX_SCRIPT = 2000
_MAX_SEARCHED = 200_000
_NEXT_TO_NO_TEXT = 200
_SCRIPT_TYPE = re.compile(r"|module|.*(?:java|ecma)script.*", re.I)
_JUMPS = re.compile(r"location|open\s*\(|jump|go_?to|\bgo\w*\(this|navigate|redirect", re.I)
_JUMP_MENU_NAME = re.compile(r"^$|url|jump|nav|link|goto|menu|dropdown", re.I)
_ADDS_TO_VALUE = re.compile(r"""(?<!["'])["']\s*\+|\+\s*["'](?!["'])|\$\{""")
_GOES_TO_VALUE = re.compile(r"(?:location(?:\.href)?\s*+=|(?:assign|replace|open)\()\s*+[\w.\[\]]+\.value\b(?!\s*+\+)")
_NO_CHOICE = re.compile(r"-?\d*|#.*|none|null", re.I)
_ADDRESS_OPTION = 'option[value^="/"],option[value^=http]'
_MAX_BINDING = 400


class LinkReader:
    def __init__(self, references: References) -> None:
        self._references = references
        self._reading = references.reading
        self._gathered = 0
        self._settled: set[str] = set()
        """The `href` values that are fully known, so that a further anchor with one can be skipped."""
        self._buttons: list[str] = []
        """The handlers of clicks, one of which may be a jump menu's."""
        self._scripts: str | None = None

    def read(self, page: Elements, clickable: list[Element]) -> None:
        """Collects the page's links. Call `mark_lines` first, so that the words of an anchor's text stay apart."""
        for node in page.named("link"):
            self._read_link_element(node)
        self._read_anchors(page.in_order(("a", "area", "frame", "iframe")))
        for node in clickable:
            if handler := node.attr("onclick"):
                self._read_handler(node, handler)
        for node in page.named("select")[:_MAX_MENUS]:
            self._read_menu(node, page)

    def _read_anchors(self, anchors: list[Element]) -> None:
        references, settled, links = self._references, self._settled, self._reading.links
        for node in anchors:
            href = node.attr("href") or node.attr("xlink:href") or ("#" if "href" in node.attrs else None)
            if href is None:
                if (source := node.attr("src")) and node.tag in ("frame", "iframe"):
                    references.add_link(references.resolve(source))
                continue
            if href in settled:
                continue
            url = references.base if href[0] == "#" else references.resolve(href)
            if url is None:
                scheme, _, script = href.partition(":")
                if scheme.strip().lower() == "javascript":
                    self._read_handler(node, unquote(script))
            elif url != references.url:
                text = links.get(url) or self._label(node)
                nofollow = (rel := node.attr("rel")) is not None and _is_nofollow(rel)
                references.add_link(url, text, nofollow=nofollow)
                if nofollow or not text:
                    continue
            settled.add(href)

    def _label(self, node: Element) -> str:
        """Its text, or else the `alt` of an area or of the image that a link consists of."""
        if self._gathered > _MAX_GATHERED_TEXT:
            return ""
        text = node.to_text()
        self._gathered += len(text)
        if label := collapse(text[:_MAX_ANCHOR_TEXT]):
            return label
        labels = (each.attr("alt") for each in (node, *node) if isinstance(each, Element))
        return collapse(next(filter(None, labels), "")[:_MAX_ANCHOR_TEXT])

    def _read_link_element(self, link: Element) -> None:
        relations = (link.attr("rel") or "").lower().split()
        if elements.LINK_RELATIONS.isdisjoint(relations) or not elements.EMBED_RELATIONS.isdisjoint(relations):
            return
        if href := link.attr("href"):
            url = self._references.resolve(href)
            self._references.add_link(url, nofollow="nofollow" in relations)
            if "canonical" in relations:
                self._reading.canonical_url = self._reading.canonical_url or url

    def _read_handler(self, node: Element, script: str) -> None:
        if (".value" in script or ".form" in script) and len(self._buttons) < _MAX_MENUS:
            self._buttons.append(script[:_MAX_SCRIPT])
        for address in scripts.navigations(script[:_MAX_SCRIPT]):
            nofollow = _is_nofollow(node.attr("rel"))
            self._references.add_link(self._references.resolve(address), self._label(node), nofollow=nofollow)

    def _read_menu(self, select: Element, page: Elements) -> None:
        """A jump menu's values are addresses. Those of a form's field are data, whatever they look like."""
        name = select.attr("name") or select.attr("id")
        handler = select.attr("onchange") or select.attr("oninput")
        handler = (handler or next((each for each in self._buttons if name and name in each), ""))[:_MAX_SCRIPT]
        jumps = _JUMPS.search(handler) is not None
        if _ADDS_TO_VALUE.search(handler) or not (
            jumps or _JUMP_MENU_NAME.search(select.attr("name") or "") or self._is_bound_to_jump(select, page)
        ):
            return
        takes_any = _GOES_TO_VALUE.search(handler) is not None
        for number, option in enumerate(select.select("option[value]")):
            value = (option.attr("value") or "").strip()
            if scripts.looks_like_address(value):
                is_wanted = jumps or value.startswith(("/", "http"))
            else:  # the first option is usually a prompt
                is_wanted = takes_any and number > 0 and not _NO_CHOICE.fullmatch(value)
            if is_wanted:
                self._references.add_link(self._references.resolve(value), self._label(option))

    def _is_bound_to_jump(self, select: Element, page: Elements) -> bool:
        """Whether a script of the page names a menu of addresses, and then goes to one."""
        if not (name := select.attr("id") or select.attr("name")) or not select.select_one(_ADDRESS_OPTION):
            return False
        if self._scripts is None:
            self._scripts = "\0".join(node.text for node in page.named("script"))[:_MAX_SEARCHED]
        found = re.search(rf"""["'#=]{re.escape(name[:100])}["'\]]([^\0]{{0,{_MAX_BINDING}}})""", self._scripts)
        return found is not None and "location" in found[1] and not _ADDS_TO_VALUE.search(found[1])

    def read_redirects(self, page: Elements) -> None:
        """A script that does more than redirect gives links only on a page that shows next to nothing."""
        references = self._references
        sources = [node.attr("onload") or "" for node in page.named("body")]
        for node in page.named("script"):
            source = node.text
            if len(source) < _MAX_SCRIPT and "location" in source and _SCRIPT_TYPE.fullmatch(node.attr("type") or ""):
                sources.append(source)
        for source in filter(None, sources):
            if redirect := scripts.redirect_of(source[:_MAX_SCRIPT]):
                references.add_refresh(references.resolve(redirect[0]), redirect[1])
            elif len(self._reading.text) < _NEXT_TO_NO_TEXT:
                for address in scripts.navigations(scripts.without_comments(source[:_MAX_SCRIPT])):
                    references.add_link(references.resolve(address))


def _is_nofollow(rel: str | None) -> bool:
    return rel is not None and "nofollow" in rel.lower().replace(",", " ").split()
