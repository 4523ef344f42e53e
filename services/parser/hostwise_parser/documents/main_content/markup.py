"""Finds the main content by what the markup says of itself. This is enough for a small page, and costs little."""

import re

from hostwise_parser.documents.main_content.blocks import Block, Layout

_FRAME_TAGS = frozenset(("nav", "dialog", "button", "form"))
_FRAME_NAME = re.compile(
    r"(?<![a-z])(?<!has-)(?<!with-)(?<!no-)(?:(?:top|side|main|site)?(?:nav|menu)(?:bar|igation|header|footer)?|breadcrumbs?|pagination|sidebar"
    r"|complementary|(?:site|page)?footer|contentinfo|copyright|masthead|banner|cookies?|consent|modal|popup|dialog"
    r"|newsletter|subscribe|share|social|related|promo|ads?|advert(?:isement)?|skip)(?![a-z])"
).search
_MAIN_NAME = re.compile(r"(?:^|\s)main(?:\s|$)").search
_MENU_ITEM = 25  # characters


def frames(layout: Layout) -> list[bool]:
    """For each box, whether it is hidden, or is in something that the markup calls a menu, footer or the like."""
    before = [0]
    for block in layout.texts:
        before.append(before[-1] + len(block.text) - block.link_length)
    hidden, marked, in_content = set(layout.hidden), [False], [False]
    for box in range(1, len(layout.tags)):
        tag, name, parent = layout.tags[box], layout.names[box], layout.parents[box]
        in_content.append(in_content[parent] or tag in ("main", "article", "section", "blockquote"))
        is_frame = tag in _FRAME_TAGS or (name and tag != "section" and _FRAME_NAME(name.lower()))
        is_frame = is_frame or (tag in ("header", "footer", "aside") and not in_content[parent])
        # What is around nearly all of the text is the page itself, whatever its name.
        is_page = tag in ("body", "main") or before[layout.ends[box]] - before[layout.starts[box]] > 0.8 * before[-1]
        marked.append(marked[parent] or box in hidden or (bool(is_frame) and not (is_page and before[-1] > 0)))
    return marked


def choose_by_markup(layout: Layout, marked: list[bool]) -> list[bool]:
    """For each block with text, whether it is kept. `marked` is what `frames` gives."""
    texts = layout.texts
    kept = [not marked[block.box] for block in texts]
    boxes = [box for box, start in enumerate(layout.starts) if layout.ends[box] > start and not marked[box]]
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
