"""Describes each block by numbers, for the model. A change here needs scripts/train_main_content to be run again.

A feature is a row, and a block is a column. Most describe a block's surroundings: the boxes around it, its
neighbours, and the blocks that the page's template sets in the same way.
"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from hostwise_parser.documents.main_content.blocks import BOLD, ITALIC, Head, Layout
from hostwise_parser.documents.main_content.outline import Outline
from hostwise_parser.documents.main_content.tokens import BUCKETS, NAMES, WORDS, Floats, Integers, Tokens, tokenize

_ROLES = {
    "navigation": "nav navbar navigation menu submenu menubar dropdown breadcrumb breadcrumbs pagination pager toc "
    "navheader navfooter",
    "footer": "footer contentinfo colophon copyright",
    "header": "header masthead banner topbar",
    "aside": "aside sidebar complementary rail sphinxsidebar",
    "comments": "comment comments disqus respond replies",
    "related": "related recommended recommendations popular trending recent latest similar outbrain taboola upsell",
    "promotion": "share sharing social newsletter subscribe signup promo ad ads advert advertisement sponsored cta",
    "overlay": "cookie cookies consent gdpr modal popup dialog drawer overlay",
    "byline": "author byline bio meta date tags",
    "caption": "figure figcaption caption credit gallery",
    "main": "main",
    "article": "article entry story prose markdown",
    "product": "product products price",
    "review": "review reviews testimonial testimonials",
    "post": "message thread topic forum reply answer",
    "form": "form button filter filters facet",
    "card": "card teaser tile carousel slider swiper",
    "list": "li",
    "table": "table",
    "quote": "blockquote",
    "questions": "faq faqs accordion question collapse collapsible",
    "details": "description details detail specs specifications features overview",
    "opening": "hero intro lead subtitle",
    "hidden": "hidden hide none invisible",
    "small print": "disclaimer disclosure legal terms policy footnote footnotes",
    "member": "signature user username avatar profile member",
    "controls": "btn actions action controls toolbar options",
    "text": "content body text rich",
    "excerpt": "excerpt summary snippet",
    "item": "item items results result listing grid",
    "title": "title heading name headline",
    "tab": "tab tabs tabpanel panel",
    "device": "mobile desktop",
    "badge": "rating stars badge label",
}
"""Words that sites of all kinds use in tags and class names."""
ROLES = {role: number for number, role in enumerate(_ROLES)}
_TELLING_ROLES = [ROLES[role] for role in ("main", "article", "comments", "product", "post", "card")]
_ROLE_OF = np.full(BUCKETS, len(_ROLES), np.uint8)
for _number, _words in enumerate(_ROLES.values()):
    _ROLE_OF[tokenize([_words], NAMES).buckets] = _number

_TAG_ORDER = "p pre blockquote dd td th li dt h6 h5 h4 h3 h2 h1 summary div section figcaption button"
_TAGS = {tag: number for number, tag in enumerate(_TAG_ORDER.split(), 1)}
_TELLING_TAGS = np.array([0, *(_TAGS[tag] for tag in ("p", "pre", "td", "li", "h3", "h2", "h1", "div", "button"))])
_SENTENCE_ENDS = {**dict.fromkeys('.。"”', 3), **dict.fromkeys("!?！？", 2), ":": 1, "…": -1}


@dataclass(frozen=True, slots=True)
class Description:
    """What is known of a page before any weights are applied."""

    outline: Outline
    words: Tokens
    box_names: Tokens
    inline_names: Tokens
    head_words: Tokens
    """Those of the title, of the description and of the `og:type`."""
    heading_levels: Integers
    """1 for a block in `h1`, and so on, or else 0."""
    title_at: int
    lengths: Floats
    """Each block's bytes."""
    classes: Floats
    """For each block, a hash of the names of its box and of the nearest box that holds others too."""
    templates: list[Integers]
    """Two ways to number the blocks so that those which are set alike have one number."""
    roles: Floats
    """For each of `ROLES`, the share of the page's text in the smallest such box around a block, or else 2."""
    rows: Floats
    """Counts and lengths are taken by their logarithms, and shares nearly as they are."""


def describe(layout: Layout, head: Head) -> Description:
    blocks = layout.texts
    texts = [block.text for block in blocks]
    outline, words = Outline(layout), tokenize(texts, WORDS)
    labels = [f"{tag} {name}" if tag != "body" else "" for tag, name in zip(layout.tags, layout.names, strict=True)]
    box_names, inline_names = tokenize(labels, NAMES), tokenize([block.names for block in blocks], NAMES)
    count, data = len(texts), words.data
    first: dict[str, int] = {}
    first_at = np.fromiter(map(first.setdefault, texts, range(count)), np.intp, count)
    copies, place = np.bincount(first_at)[first_at], np.arange(count, dtype=np.float32)
    characters, linked, pieces, emphasis, ending = (
        np.fromiter(values, np.float32, count)
        for values in (
            map(len, texts),
            [block.link_length for block in blocks],
            [len(block.pieces) for block in blocks],
            [block.styles[0][0] & (BOLD | ITALIC) for block in blocks],
            [-1 if text[-3:] == "..." else _SENTENCE_ENDS.get(text[-1], 0) for text in texts],
        )
    )
    lengths = (np.append(words.offsets[1:], len(data) - 8) - words.offsets).astype(np.float32)
    stops, commas, dollars, capitals, digits = map(
        words.bytes_where, (data == 46, data == 44, data == 36, data - np.uint8(65) < 26, data - np.uint8(48) < 10)
    )
    link_share = linked / characters
    prose = lengths * (1 - link_share) * (lengths > 80)
    box_tags = np.fromiter(map(_TAGS.get, layout.tags, repeat(0)), np.intp, len(labels))
    tags = box_tags[outline.boxes]
    is_heading = (tags >= _TAGS["h6"]) & (tags <= _TAGS["h1"])
    word_counts = words.counts
    head_words = tokenize([head.title[:500], head.description[:1000], f"og{head.kind[:50]}"], WORDS)
    in_title, in_description = _overlaps(words, head_words) / (word_counts + 2)
    total, all_prose = lengths.sum(), prose.sum() + 1
    box_lengths = outline.box_sums(lengths)
    roles = _roles(outline, box_names, box_lengths / total)
    hidden = np.zeros(len(box_tags), np.float32)
    hidden[layout.hidden] = 1
    own = np.array([lengths, link_share, tags, ending], np.float32)
    rows = [*own, word_counts, pieces, emphasis, copies, first_at < place, stops]
    rows += [*(np.array([capitals, digits, commas, dollars]) / lengths), in_title, in_description]
    group_tags = box_tags[outline.groups[0]]
    rows += [*(tags == _TELLING_TAGS[:, None]), group_tags, group_tags == _TAGS["li"], group_tags == 0]
    rows += [ending == _SENTENCE_ENDS["."], ending < 0, outline.path_sums(hidden)]
    rows += [*shifted(own[1:3], 1), *shifted(own[1:3], -1), *roles, roles[:8].min(0)]

    title_at = int((in_title + 0.5 * (tags == _TAGS["h1"]) + 0.2 * is_heading - 0.3 * link_share).argmax())
    places, prose_so_far = place / count, prose.cumsum()
    length_before, prose_before = lengths.cumsum() / total, prose_so_far / all_prose
    rows += [places, length_before, prose_before, place - title_at, prose_before - prose_before[title_at]]
    rows += [outline.shared_with(title_at, box_lengths / total)]
    heading_at = last_where(is_heading)
    rows += [place - heading_at, tags[heading_at], link_share[heading_at]]
    is_major = is_heading & (tags >= _TAGS["h2"])
    rows += [
        np.bincount(heading_at, lengths)[heading_at],
        in_title[last_where(is_major)],
        place - last_where(prose > 0),
    ]
    rows += [
        prose_so_far - prose_so_far[title_at],
        all_prose - prose_so_far,
        is_major.cumsum() - is_major[:title_at].sum(),
    ]

    summed = np.array([lengths, link_share * lengths, prose, np.ones(count), is_heading, (copies > 1) * lengths])
    in_boxes = outline.box_sums(summed)
    size, links, box_prose, members, headings, repeated = in_boxes
    size = size + 1
    by_box = np.array([size / total, links / size, box_prose / all_prose, size / (members + 1), members])
    by_box = np.vstack([by_box, headings / (members + 1), repeated / size])
    for number, group in enumerate(outline.groups):
        rows += [*by_box[: 7 if number < 3 else 4].take(group, 1)]
    rows += [place - outline.starts[outline.groups[0]], outline.ends[outline.groups[0]] - place]
    for reach in (2, 8):
        near = window_sums(summed[:3], reach)
        rows += [near[0], near[1] / near[0], near[2] / near[0]]

    # Readability's idea: the box whose own children are the most prose is the article.
    direct = np.bincount(outline.groups[0], prose, len(box_tags)) + np.bincount(
        outline.groups[1], prose / 2, len(box_tags)
    )
    best = int(direct.argmax())
    rows += [direct[outline.groups[0]] / (direct[best] + 1), direct[outline.groups[1]] / (direct[best] + 1)]
    rows += [np.maximum(outline.starts[best] - place, 0) + np.minimum(outline.ends[best] - 1 - place, 0)]
    depths = outline.path_sums(np.ones(len(box_tags)))
    rows += [depths - (depths * prose).sum() / all_prose]

    box_classes = box_names.sums(box_names.buckets).astype(np.float64)
    classes = 31 * box_classes[outline.boxes] + box_classes[outline.groups[0]]
    paths = outline.path_sums(box_tags.astype(np.float64) ** 3 + 7919)
    templates = [_numbered(paths), _numbered(paths + classes)]
    sizes = np.log(lengths)
    averaged = np.array([link_share, ending, copies > 1, sizes, sizes**2, places, places**2], np.float64)
    for template in templates:
        alike, alike_length = np.bincount(template)[template], np.bincount(template, lengths)[template]
        rows += [alike, alike_length / total, alike_length / alike]
        means = np.array([np.bincount(template, row) for row in averaged]).take(template, 1) / alike
        rows += [*means[:3], means[4] - means[3] ** 2, means[6] - means[5] ** 2]

    page = [total, all_prose / total, count, links[0] / total, direct[best] / all_prose, dollars.sum() / count]
    page += [head.kind == "article", "product" in head.kind, head.has_author, head.has_date]
    page += [*((roles[_TELLING_ROLES] < 2) * lengths).sum(1) / total]
    matrix = np.empty((len(rows) + len(page), count), np.float32)
    matrix[: len(rows)], matrix[len(rows) :] = rows, np.array(page)[:, None]
    levels = (_TAGS["h1"] + 1 - tags) * is_heading
    return Description(
        outline,
        words,
        box_names,
        inline_names,
        head_words,
        levels,
        title_at,
        lengths,
        classes,
        templates,
        roles,
        np.arcsinh(matrix, out=matrix),
    )


def shifted(rows: Floats, step: int) -> Floats:
    """Each block's value is that of the block `step` places before it, or of the block at that end of the page."""
    return rows.take(np.arange(-step, rows.shape[-1] - step), -1, mode="clip")


def window_sums(rows: Floats, reach: int) -> Floats:
    count = rows.shape[-1]
    running = np.zeros((*rows.shape[:-1], count + 1))
    rows.cumsum(-1, np.float64, running[..., 1:])
    ahead, behind = np.arange(reach + 1, count + reach + 1), np.arange(-reach, count - reach)
    return (running.take(ahead, -1, mode="clip") - running.take(behind, -1, mode="clip")).astype(np.float32)


def last_where(marked: np.typing.NDArray[np.bool_]) -> Integers:
    """For each block, the last marked one up to it, or else 0."""
    return np.maximum.accumulate(np.arange(len(marked)) * marked)


def _numbered(values: np.typing.NDArray[np.floating]) -> Integers:
    """Equal values get one number: how many smaller ones there are."""
    return np.sort(values).searchsorted(values)


def _overlaps(words: Tokens, said: Tokens) -> Floats:
    """How many of each block's words are in the title, and how many in the description."""
    marks = np.zeros(BUCKETS, np.uint8)
    marks[said.buckets[said.owners == 0]] = 1
    marks[said.buckets[said.owners == 1]] |= 2
    found = marks.take(words.buckets)
    return np.array([words.sums(found & 1), words.sums(found >> 1)])


def _roles(outline: Outline, names: Tokens, shares: Floats) -> Floats:
    """A class such as `has-sidebar` is on a box with most of the page, so the size says whether to believe a name."""
    by_box = np.full((len(shares), len(_ROLES) + 1), 2, np.float32)
    by_box[names.owners, _ROLE_OF.take(names.buckets)] = shares.take(names.owners)
    return outline.path_minimum(by_box).T[:-1]
