"""Narrows the content of a news story or a blog post to its body, without what is set in and around that."""

import re
from itertools import compress

from hostwise_parser.documents.main_content.blocks import HEADINGS, Block, Head, Layout

LEAST_PROSE = 80  # characters
_LEAST_BODY = 0.7  # of the text. A page with less, such as a gallery, consists of its captions or links
_WORD = re.compile(r"\w+")
_POINTER = re.compile(r"\W*(?:\w+\W+){0,2}\w+\s*[:|»>]").match  # "Read more:", in any language


def narrow_to_body(kept: list[bool], captions: list[bool], layout: Layout, head: Head) -> None:
    texts, tags = layout.texts, layout.tags
    sizes = [len(block.text) for block in texts]
    # Code, tables, lists and quotes belong to the body, even in a `figure`.
    loose = [at for at, block in enumerate(texts) if kept[at] and block.structure is None]
    body = kept[:]
    for at in loose:
        body[at] = not (captions[at] or tags[texts[at].box] == "button" or _points_elsewhere(texts[at]))
    first = next((at for at in loose if body[at] and sizes[at] > LEAST_PROSE), 0)
    for at in compress(range(first), kept):
        if tags[texts[at].box] in HEADINGS:
            body[at] = not _is_in_title(texts[at].text, head)
        elif texts[at].structure is None and texts[at].text[-1].isalnum():  # a byline, a date or a section's name
            body[at] = False
    if sum(compress(sizes, body)) >= _LEAST_BODY * sum(compress(sizes, kept)):
        kept[:] = body


def _points_elsewhere(block: Block) -> bool:
    """Whether it is the linked headline of another story, perhaps after a label."""
    if block.link_length < 20 or " " not in block.text:
        return False
    label = _POINTER(block.text)
    return block.link_length > 0.9 * (len(block.text) - (label.end() if label else 0)) and "://" not in block.text


def _is_in_title(heading: str, head: Head) -> bool:
    words, title = _WORD.findall(heading.lower()), set(_WORD.findall(head.title.lower()))
    return len(words) > 2 and sum(word in title for word in words) >= 0.8 * len(words)
