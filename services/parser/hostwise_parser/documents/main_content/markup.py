"""Finds the main content by what the markup says of itself. This is enough for a small page, and costs little."""

import re
from functools import cached_property
from itertools import accumulate

from hostwise_parser.documents.main_content.blocks import CONTENT, HEADINGS, Block, Layout

_FRAME_TAGS = frozenset(("nav", "dialog", "button", "form"))
_FRAME_NAME = re.compile(
    r"(?<![a-z])(?<!has-)(?<!with-)(?<!no-)(?:(?:top|side|main|site)?(?:nav|menu)(?:bar|igation|header|footer)?|breadcrumbs?|pagination|sidebar"
    r"|complementary|(?:site|page)?footer|contentinfo|copyright|masthead|banner|cookies?|consent|modal|popup|dialog"
    r"|newsletter|subscribe|share|social|related|promo|ads?|advert(?:isement)?|skip)(?![a-z])"
).search
_MAIN_NAME = re.compile(r"(?:^|\s)main(?:\s|$)").search
_MENU_ITEM = 25  # characters


class Frame:
    """The boxes that are hidden, or are in something that the markup calls a menu, a footer or the like."""

    def __init__(self, layout: Layout, heart: Block | None = None) -> None:
        """`heart` is a block that is known to be content."""
        self._layout, self._hidden, self._heart = layout, set(layout.hidden), heart
        self._known = {0: (False, False)}
        """By box: whether it is in the frame, and whether it is in a `main`, an `article` or the like."""

    def __contains__(self, box: int) -> bool:
        layout, unknown = self._layout, []
        while box not in self._known:
            unknown.append(box)
            box = layout.parents[box]
        is_framed, in_content = self._known[box]
        for box in reversed(unknown):
            if not is_framed:
                is_framed = box in self._hidden or (self._is_named_so(box, in_content) and not self._is_page(box))
            in_content = in_content or layout.tags[box] in CONTENT or bool(_MAIN_NAME(layout.names[box]))
            self._known[box] = is_framed, in_content
        return is_framed

    def _is_named_so(self, box: int, in_content: bool) -> bool:
        tag, name = self._layout.tags[box], self._layout.names[box]
        if tag in _FRAME_TAGS or (tag in ("header", "footer", "aside") and not in_content):
            return True
        # The id of a section, a heading or a term is its title, which may be "Cookies" or "Related work".
        is_titled = tag in HEADINGS or tag == "dt" or (tag == "section" and in_content)
        if is_titled or not name or _FRAME_NAME(name.lower()) is None:
            return False
        # In a table with headers, a class such as `share` or `cookie-name` names a column.
        return not (tag in ("tr", "td", "th") and self._has_table_headers)

    def _is_page(self, box: int) -> bool:
        """What is around nearly all of the text is the page itself, whatever its name."""
        layout, before = self._layout, self._text_before
        start, end = layout.starts[box], layout.ends[box]
        is_most = before[end] - before[start] > 0.8 * before[-1] > 0
        has_heart = self._heart is None or start <= self._heart.position < end
        return layout.tags[box] in ("body", "main") or (is_most and has_heart)

    @cached_property
    def _text_before(self) -> list[int]:
        return [0, *accumulate([len(block.text) - block.link_length for block in self._layout.texts])]

    @cached_property
    def _has_table_headers(self) -> bool:
        return "th" in self._layout.tags


def choose_by_markup(layout: Layout, frame: Frame) -> list[bool]:
    """For each block with text, whether it is kept."""
    texts = layout.texts
    kept = [block.box not in frame for block in texts]
    boxes = [box for box, start in enumerate(layout.starts) if layout.ends[box] > start and box not in frame]
    mains = [box for box in boxes if layout.tags[box] == "main" or _MAIN_NAME(layout.names[box])]
    if mains := mains or [box for box in boxes if layout.tags[box] == "article"]:
        start, end = layout.starts[mains[0]], max(layout.ends[box] for box in mains)
        return [keep and (start <= at < end or layout.tags[texts[at].box] == "h1") for at, keep in enumerate(kept)]
    # Without a name, a menu is the links before the first text, and a row of short links after the last.
    written = [at for at, block in enumerate(texts) if kept[at] and not _is_links(block)]
    for at in range(written[0] if written else 0):
        kept[at] = kept[at] and (layout.tags[texts[at].box] == "h1" or texts[at].link_length > 4 * _MENU_ITEM)
    for at in range(written[-1] + 1 if written else len(texts), len(texts)):
        links = {id(style[1]) for style in texts[at].styles if style[1]}
        kept[at] = kept[at] and not (len(links) > 2 and texts[at].link_length < _MENU_ITEM * len(links))
    return kept


def _is_links(block: Block) -> bool:
    pieces = zip(block.pieces, block.styles, strict=True)
    return block.link_length > 0 and not any(not style[1] and any(map(str.isalnum, piece)) for piece, style in pieces)
