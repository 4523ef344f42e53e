"""Finds which of a page's blocks a labelled text was taken from."""

import re
from collections import Counter, defaultdict
from itertools import accumulate

import numpy as np

_WORD = re.compile(r"\w+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def label_blocks(texts: list[str], truth: str) -> np.ndarray:
    """The share of each block's words that the truth has. Each word of the truth is used once, long runs first."""
    blocks, wanted = [words_of(text) for text in texts], words_of(truth)
    page = [word for block in blocks for word in block]
    bounds = [0, *accumulate(map(len, blocks))]
    found, used = bytearray(len(page)), bytearray(len(wanted))

    def match(length: int, starts: range | list[int]) -> None:
        places = defaultdict(list)
        for at in range(len(wanted) - length + 1):
            if not any(used[at : at + length]):
                places[tuple(wanted[at : at + length])].append(at)
        for start in starts:
            for at in () if found[start] else places.get(tuple(page[start : start + length]), ()):
                if not any(used[at : at + length]) and not any(found[start : start + length]):
                    while start < len(page) and at < len(wanted) and page[start] == wanted[at]:
                        if found[start] or used[at]:
                            break
                        found[start] = used[at] = 1
                        start, at = start + 1, at + 1
                    break

    for length in (40, 12):
        match(length, range(len(page)))
    # A short phrase may also be in a menu, so the places nearest to what is already found come first.
    anchors = np.flatnonzero(np.frombuffer(found, np.uint8))
    distances = np.zeros(len(page))
    if len(anchors):
        places = np.arange(len(page))
        after = anchors.searchsorted(places)
        distances = np.minimum(*(abs(anchors.take(side, mode="clip") - places) for side in (after, after - 1)))
    for length in (6, 4):
        match(length, sorted(range(len(page)), key=lambda at: distances[at] // 50))
    for length in (3, 2, 1):
        starts = [start for start, block in zip(bounds, blocks, strict=False) if len(block) == length]
        near = [start for start in starts if length > 1 or distances[start] < 30]
        match(length, sorted(near, key=lambda at: distances[at]))

    left = Counter(word for word, is_used in zip(wanted, used, strict=True) if not is_used)
    shares = np.zeros(len(blocks), np.float32)
    for number, block in enumerate(blocks):
        start = bounds[number]
        missing = Counter(word for at, word in enumerate(block, start) if not found[at])
        reworded = missing & left
        if len(block) < 4 or reworded.total() < 0.8 * missing.total():
            reworded.clear()
        left.subtract(reworded)
        shares[number] = (len(block) - missing.total() + reworded.total()) / max(len(block), 1)
    return shares
