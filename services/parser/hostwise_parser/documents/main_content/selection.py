"""Chooses the blocks of the main content, and completes the choice so that the content reads whole."""

from collections import Counter
from itertools import compress
from typing import TYPE_CHECKING

from hostwise_parser.documents.main_content.blocks import HEADINGS, PREFORMATTED, Block, Head, Layout, Structure
from hostwise_parser.documents.main_content.markup import Frame, choose_by_markup
from hostwise_parser.documents.main_content.story import LEAST_PROSE, narrow_to_body
from hostwise_parser.documents.main_content.writer import BlockContexts

if TYPE_CHECKING:
    from hostwise_parser.documents.main_content.model import Model

_FEW_BLOCKS, _FEW_NAMES = 25, 20
_MOST_BLOCKS = 20_000  # the model's memory grows with their number
_PROSE_TAGS = HEADINGS | PREFORMATTED | {"p", "li", "dt", "dd", "td", "th", "blockquote", "caption"}
_FEW_WORDS = ("pre", "table", "dl")
_LONGEST_LABEL = 30  # characters
_NO_LABELS = ("h1", "td", "th")
_TITLE_REACH = 40  # blocks between a title and its text
# By whether the page is part of a manual.
_NEARLY_ALL = {False: 0.9, True: 0.7}
_NEAR_ENOUGH = {False: 0.9, True: 0.7}  # within the text, this share of the threshold will do


def choose(layout: Layout, head: Head, contexts: BlockContexts, model: "Model | None" = None) -> list[Block]:
    frame = Frame(layout)
    if not _is_plain(layout) and 0 < len(layout.texts) <= _MOST_BLOCKS:
        # Imported here, since numpy takes a tenth of a second to load.
        from hostwise_parser.documents.main_content.model import trained_model

        chances, least, kind, captions = (model or trained_model()).judge(layout, head)
        if max(chances) < least:
            return []
        kept, is_manual = [chance >= least for chance in chances], kind == "documentation"
        _keep_repeats(kept, layout)
        _fill_gaps(kept, chances, least * _NEAR_ENOUGH[is_manual], layout, frame)
        if kind != "story":
            _complete_document(kept, _NEARLY_ALL[is_manual], layout, frame)
        _keep_beside_prose(kept, layout, frame, contexts)
        _keep_whole(kept, layout, contexts)
        _drop_lone_labels(kept, layout)
        _add_headings(kept, layout, frame)
        _add_title(kept, layout, head)
        if kind == "story":
            narrow_to_body(kept, captions, layout, head)
    else:
        kept = choose_by_markup(layout, frame)
    return _with_images(kept, layout, frame, contexts)


def _is_plain(layout: Layout) -> bool:
    """Whether the page has few class names, and is short or marks its content. Its markup is then the better guide."""
    if sum(map(bool, layout.names)) >= _FEW_NAMES:
        return False
    return len(layout.texts) < _FEW_BLOCKS or "main" in layout.tags or "article" in layout.tags


def _keep_repeats(kept: list[bool], layout: Layout) -> None:
    """The model drops repeated text as a duplicate. Within one box, as in a song's chorus, it is content."""
    texts, parents = layout.texts, layout.parents
    said = {block.text for block in compress(texts, kept)}
    if repeats := [block for block in texts if block.text in said and not kept[block.position]]:
        chosen = {(block.text, parents[block.box]) for block in compress(texts, kept)}
        for block in repeats:
            kept[block.position] = (block.text, parents[block.box]) in chosen


def _fill_gaps(kept: list[bool], chances: list[float], least: float, layout: Layout, frame: Frame) -> None:
    """The model weighs blocks by their words, so it often misses code and short lines within the text."""
    texts, tags = layout.texts, layout.tags
    chosen = [at for at, keep in enumerate(kept) if keep]
    for at in range(max(chosen[0] - 1, 0), min(chosen[-1] + 2, len(kept))):
        if not kept[at] and tags[box := texts[at].box] in _PROSE_TAGS:
            is_within = chosen[0] < at < chosen[-1] and tags[box] not in HEADINGS
            kept[at] = (tags[box] in PREFORMATTED or (is_within and chances[at] > least)) and box not in frame


def _complete_document(kept: list[bool], enough: float, layout: Layout, frame: Frame) -> None:
    """If nearly all of the content's box is kept, as in a manual, the rest is its notes and its cross-references."""
    texts, tags = layout.texts, layout.tags
    box, last = texts[kept.index(True)].box, len(kept) - kept[::-1].index(True)
    while layout.ends[box] < last:
        box = layout.parents[box]
    start, end = layout.starts[box], layout.ends[box]
    sizes = [len(block.text) - block.link_length for block in texts[start:end]]
    if sum(compress(sizes, kept[start:end])) < enough * sum(sizes):
        return
    for at in range(start + 1, end):
        if not kept[at] and tags[box := texts[at].box] not in HEADINGS:
            is_text = tags[box] in _PROSE_TAGS and 2 * texts[at].link_length < len(texts[at].text)
            is_reference = tags[box] in ("p", "div") and tags[texts[at - 1].box] in HEADINGS
            kept[at] = (is_text or is_reference) and box not in frame


def _keep_beside_prose(kept: list[bool], layout: Layout, frame: Frame, contexts: BlockContexts) -> None:
    """Code, tables and definitions have few words for the model to judge. Next to the text's paragraphs, they count."""
    texts, tags, parents = layout.texts, layout.tags, layout.parents
    if not any(tag in tags for tag in _FEW_WORDS):
        return
    prose = (block for block in compress(texts, kept) if tags[block.box] == "p" and len(block.text) > LEAST_PROSE)
    paragraphs = Counter(parents[block.box] for block in prose)
    end = 0
    for box, tag in enumerate(tags):
        if tag not in _FEW_WORDS or layout.starts[box] < end:
            continue
        start, parent = layout.starts[box], parents[box]
        if (layout.starts[parent], layout.ends[parent]) == (start, layout.ends[box]):  # it only wraps this
            parent = parents[parent]
        if paragraphs[parent] < 2 or start == layout.ends[box] or box in frame:
            continue
        blocks = texts[start : (end := layout.ends[box])]
        if not _is_menu(blocks) and (tag != "table" or contexts.of(blocks[-1]).table):
            for block in blocks:
                kept[block.position] |= block.box not in frame


def _keep_whole(kept: list[bool], layout: Layout, contexts: BlockContexts) -> None:
    """A table of data, or a list of short items, is kept whole or not at all."""
    texts, starts, ends = layout.texts, layout.starts, layout.ends
    has_tables = "table" in layout.tags

    def whole_of(block: Block) -> Structure | None:
        if (structure := block.structure) is None:
            return None
        if has_tables and (table := contexts.of(block).table):
            return table
        return structure.parent if structure.tag == "li" and ends[structure.box] - starts[structure.box] == 1 else None

    wholes: dict[Structure, list[int]] = {whole: [] for whole in map(whole_of, compress(texts, kept)) if whole}
    if not wholes:
        return
    for at in range(min(starts[whole.box] for whole in wholes), max(ends[whole.box] for whole in wholes)):
        if (whole := whole_of(texts[at])) and whole in wholes:
            wholes[whole].append(at)
    for members in wholes.values():
        keep = sum([len(texts[at].text) * (2 if kept[at] else -1) for at in members]) > 0
        for at in members:
            kept[at] = keep


def _drop_lone_labels(kept: list[bool], layout: Layout) -> None:
    """A few words that open a box of links, such as "Table of Contents", go if the links have gone."""
    texts, starts, ends = layout.texts, layout.starts, layout.ends
    for at in [at for at in compress(range(len(kept) - 1), kept) if not kept[at + 1]]:
        if len(texts[at].text) > _LONGEST_LABEL or not texts[at + 1].link_length:
            continue
        box = texts[at].box
        while ends[box] == at + 1:
            box = layout.parents[box]
        if (
            starts[box] == at
            and box > 1
            and layout.tags[texts[at].box] not in _NO_LABELS
            and not any(kept[at + 1 : ends[box]])
        ):
            kept[at] = not _is_menu(texts[at + 1 : ends[box]])


def _is_menu(blocks: list[Block]) -> bool:
    return 2 * sum(block.link_length for block in blocks) > sum(len(block.text) for block in blocks)


def _add_headings(kept: list[bool], layout: Layout, frame: Frame) -> None:
    """A heading is kept if what follows it is, and does not end the content."""
    texts, tags = layout.texts, layout.tags
    chosen = list(compress(range(len(kept)), kept))
    if len(chosen) > 1 and tags[texts[chosen[-1]].box] in HEADINGS and tags[texts[chosen[-2]].box] not in HEADINGS:
        kept[chosen[-1]] = False
    for at in range(len(kept) - 2, -1, -1):
        if kept[at + 1] and not kept[at] and (structure := texts[at].structure) and structure.tag in HEADINGS:
            following = tags[texts[at + 1].box]
            kept[at] = texts[at].box not in frame and not (following in HEADINGS and following <= structure.tag)


def _add_title(kept: list[bool], layout: Layout, head: Head) -> None:
    """The nearest heading before the text that is the page's title, or is an `h1` and no link, as a site's name is."""
    first = kept.index(True) if True in kept else 0
    for at in range(min(first + 3, len(kept) - 1), max(first - _TITLE_REACH, -1), -1):
        block = layout.texts[at]
        if block.structure and block.structure.tag in HEADINGS:
            is_title = " ".join(head.title.split()).startswith(block.text)
            if (is_title and at <= first) or (block.structure.tag == "h1" and (is_title or not block.link_length)):
                kept[at] = True
                return


def _with_images(kept: list[bool], layout: Layout, frame: Frame, contexts: BlockContexts) -> list[Block]:
    """An image on its own is kept if it is within the kept text, or in the box with which that begins or ends."""
    chosen = []
    for block in layout.blocks:
        if (
            kept[block.position]
            if block.text
            else _is_among_kept(block, kept, layout, contexts) and block.box not in frame
        ):
            chosen.append(block)
    return chosen


def _is_among_kept(image: Block, kept: list[bool], layout: Layout, contexts: BlockContexts) -> bool:
    box, at = image.box, image.position
    if kept and not any(kept[max(at - 2, 0) : at + 2]):
        return False
    if table := contexts.of(image).table:
        box = table.box
    for _ in range(12):
        start, end = layout.starts[box], layout.ends[box]
        # A figure's only text is its caption, which the model often leaves out.
        if end - start > 2 or box == 0 or any(kept[start:end]):
            near = kept[max(start, at - 2) : min(end, at + 2)]
            return 2 * sum(near) >= len(near) and (
                start < at < end or box > 1 or all(kept[start : min(end, start + 50)])
            )
        if end > start and layout.tags[box] != "figure" and layout.texts[start].link_length:
            return False
        box = layout.parents[box]
    return False
