"""Whether a page brings content that no earlier page of its host did. Status cuts the runs of pages that do not."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from enum import IntEnum
from itertools import filterfalse, pairwise
from typing import TypeVar
from urllib.parse import unquote_plus

from hostwise_core.scope.traps import DATE_NAMES, series_of
from hostwise_core.urls import host_of, target_of
from hostwise_parser.links.pictures import TOKEN, pictures_of
from hostwise_parser.readers import Reading
from hostwise_schemas.fetching import Capture

T = TypeVar("T", bound=Hashable)

_MEMORY = 1 << 23
_SLOT_MASK = _MEMORY - 1
_MAX_ENTRIES = _MEMORY // 4  # With this many, about 1 new entry in 100 is taken for a known one.
_BIT_PAIRS = [1 << low | 1 << high for high in range(8) for low in range(high)]
_PAIRS_USED = len(_BIT_PAIRS) - 1  # an odd number, so that the choice does not follow from the slot
_ENTRIES_FOR_A_PAGE = 4
_MAX_TEXT = 500_000
_MAX_LINES = 5000
_MAX_LABELS = 100
_LEAST_PARAGRAPH = 150  # characters
_MAX_CHOICES = 20  # words in a line that lists the chosen filters
_MAX_RANGE_FIGURES = 3  # as in "results 21 through 40 of 37"
_LAST_DAY = 31
_PAGER_WIDTH = 10
_LAST_WEEK = 53
_LONE_FIGURES = 5000

_MARKS_TO_SPACES = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))
_WORD = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+(?:(?:[.,:/–-]| to | [–-] )\d[a-z\d]*+)*+")
_PLAIN_FIGURE = re.compile(r"[a-z\d.,]+")  # unlike a time or a range
_DATE = re.compile(r"(?:19|20)\d\d[./-]\d\d?(?:[./-]\d.*)?|\d\d?[./-]\d\d?[./-]\d{2,4}")
_NOT_DATA = re.compile(r"\(\d+\)|page \d+|(?<![\d.,])[\d.,]++ ?(?:m?s|secs?|seconds)\b")  # a filter's count, a timing
_QUANTITY = re.compile(r"(?!(?:1[89]|2[0-2])\d\d\Z)(\d{1,7})((?:[.,]\d{1,7})*)[a-z]{0,3}")  # not a year or a token
_MEASURE = re.compile(r"(?<![\d.,])\d[\d.,]*+ ?(?:[°€£]|(?:[mck]m|kg|hPa|kWh)\b)|[€£$] ?\d[\d.,]*")
_LONE_DIGIT = re.compile(r"(?<![\w.,:/])\d(?![\w.,:/])")
_TIME = re.compile(r"\d\d?:\d\d[a-z]*")
_SEVERAL_VALUES = re.compile(r"[&,+|]|%2C|%7C")
_BOOKKEEPING = re.compile(
    r"visit|\b(?:hit|view|online|request|session|token|generated|render|serve|quer|memory|offset)"
)
_STATUS_LINE = re.compile(
    r"(?:generated|rendered|loaded) in \d[\d.,]* ?m?s|\b(?:request|trace|ray) id\b|you are visitor|users online"
)
_SAYS_EMPTY = re.compile(r"\bno (?:\w+ )?(?:result|item|event|entr|post|product|record|match)|nothing|not found")
_DATED_URL = re.compile(r"\d{4}\D?\d\d|\d{4}\D+\d|\d\D+\d{4}")
_NUMBER = re.compile(r"(?<![^\W_])\d{1,6}(?![^\W_])")
_NAME = re.compile(r"(?<![^\W_])[a-z]{3,}(?![^\W_])")


class Novelty(IntEnum):
    """The value is how much the page lengthens a run of stale pages."""

    NEW = 0
    STALE = 1
    COPY = 2


class SeenContent:
    """A Bloom filter of what pages have brought. When it is full it starts again, which only delays a cut."""

    def __init__(self) -> None:
        self._bits, self._entries = bytearray(), _MAX_ENTRIES

    def judge(self, job: Hashable, capture: Capture, reading: Reading, parent: str | None) -> Novelty:
        if self._entries >= _MAX_ENTRIES:
            self._bits, self._entries = bytearray(_MEMORY), 0
        url, site = capture.url, hash((job, host_of(capture.url)))

        def is_new(item: Hashable) -> bool:
            return bool(self._add(site, (item,)))

        if not (reading.text or reading.links or reading.embeds):
            # Generated files, such as an empty month's iCalendar export, differ only in their dates.
            body = capture.body[:_MAX_TEXT].translate(None, b"0123456789" if "text/" in reading.media_type else b"")
            return Novelty.NEW if is_new(body or capture.size) else Novelty.STALE
        text = f"{reading.title}\n{reading.text[:_MAX_TEXT] or ' '.join(reading.links.values())}"
        paths = tuple([link.partition("?")[0] if "?" in link else link for link in reading.links])
        if self._is_copy(site, (text, paths, tuple(reading.images), tuple(reading.embeds))):
            return Novelty.COPY
        lines = text.split("\n", _MAX_LINES)
        if self._has_new_paragraph(site, url, lines, reading.links.values()):
            return Novelty.NEW
        if session := _session_in(reading.links, url):
            text = text.replace(session, "")
            lines = text.split("\n", _MAX_LINES)
        lines = self._add(site, lines)
        if lines and self._has_new_words(site, url, lines, reading.links.values()):
            return Novelty.NEW
        folder = url[: url.partition("?")[0].rfind("/") + 1]
        links = frozenset(TOKEN.sub("", path.removeprefix(folder)) for path in paths)
        pictures = tuple(each.replace(session, "") for each in pictures_of(reading, url))
        if self._is_copy(site, (_FIGURE.sub(_unless_volatile, text.replace(target_of(url), "")), links, pictures)):
            return Novelty.COPY
        # In a numbered folder a relative address, such as `large.jpg`, is another picture on each page.
        base = folder if folder[-2:-1].isdigit() else ""
        new_pictures = [src for src in pictures if is_new((src, "" if src.startswith(("/", "http")) else base))]
        own_numbers = [int(number) for number in _NUMBER.findall(target_of(url))]
        new_targets = self._add(site, _names_in_links(paths, own_numbers))
        if not lines:  # Under the same words, another name in a link may be a token. Its page will tell.
            new_targets = [target for target in new_targets if isinstance(target[1], int)]
        figures = _figures(lines, own_numbers)
        unseen = [figure for figure in figures if _PLAIN_FIGURE.fullmatch(figure) and is_new(("figure", figure))]
        is_numbered = bool(series_of(url, parent)) and not _SAYS_EMPTY.search(text.lower())
        has_data = len(unseen) >= 2 or _is_new_combination(figures, is_new)
        if is_numbered and not has_data:
            has_data = any(map(is_new, _tables_of_values(text, url, figures)))
        if len(unseen) == 1 and not has_data and is_numbered:
            has_data = _is_data(unseen[0], url, lines, own_numbers, reading, is_new)
        return Novelty.NEW if new_pictures or new_targets or has_data else Novelty.STALE

    def _add(self, site: int, items: Iterable[T]) -> list[T]:
        """Returns those that are new."""
        bits, new = self._bits, []
        for item in items:
            code = hash(item) ^ site
            slot, pair = code & _SLOT_MASK, _BIT_PAIRS[code % _PAIRS_USED]
            if (byte := bits[slot]) & pair != pair:
                bits[slot] = byte | pair
                new.append(item)
        self._entries += len(new)
        return new

    def _is_copy(self, site: int, page: Hashable) -> bool:
        """This one answer can hold back all of a page's links, so it rests on several entries."""
        code = hash(page)
        return not self._add(site, [(number, code) for number in range(_ENTRIES_FOR_A_PAGE)])

    def _knows(self, site: int, item: Hashable) -> bool:
        code = hash(item) ^ site
        pair = _BIT_PAIRS[code % _PAIRS_USED]
        return self._bits[code & _SLOT_MASK] & pair == pair

    def _without_choices(self, site: int, words: tuple[str, ...]) -> tuple[str, ...]:
        """A line that strings together known labels, as in `You chose: red, dark blue`, counts by its other words."""
        if len(words) > _MAX_CHOICES:
            return words
        labels = [label for label in (*zip(words), *pairwise(words)) if self._knows(site, label)]
        chosen = {word for label in labels for word in label}
        return tuple(filterfalse(chosen.__contains__, words)) if len(labels) > 1 else words

    def _has_new_paragraph(self, site: int, url: str, lines: list[str], labels: Collection[str]) -> bool:
        """This settles most pages. Their other lines go unnoted, so each may later make one more page look new."""
        line = max(lines, key=len)
        if len(line) < _LEAST_PARAGRAPH or line[-1] != "." or not self._add(~site, ((line,),)):
            return False
        words, in_labels = _words_beside(url)(line), " ".join(labels).lower()
        return any(word not in in_labels for word in words) and bool(self._add(site, (words,)))

    def _has_new_words(self, site: int, url: str, lines: list[str], labels: Collection[str]) -> bool:
        words_of = _words_beside(url)
        new_labels = self._add(~site, labels)  # apart from the lines
        # All are noted, or a menu whose counts change would look new once for each of its links.
        if self._add(site, filter(None, map(words_of, new_labels[:_MAX_LABELS]))):
            return True
        # A row of filter links is another line for each choice of filters, so its links were judged one by one.
        in_labels = set(words_of(" ".join(labels)))
        others = filterfalse(in_labels.issuperset, map(words_of, filterfalse(_is_status_line, lines)))
        may_be_filtered = _SEVERAL_VALUES.search(url)
        keys = (self._without_choices(site, words) if may_be_filtered else words for words in others)
        return any(self._add(site, (key,)) for key in keys)


def _words_beside(url: str) -> Callable[[str], tuple[str, ...]]:
    """Gives a line's words without figures, dates and what the page repeats from its own URL."""
    is_ignored = DATE_NAMES.union(_WORD.findall(unquote_plus(target_of(url)).lower())).__contains__

    def words_of(line: str) -> tuple[str, ...]:
        words: Iterable[str]
        if (line := line.lower()).isascii():  # several times as quick as the patterns
            words = filter(str.isalpha, line.encode().translate(_MARKS_TO_SPACES).decode().split())
        else:
            words = _WORD.findall(_FIGURE.sub(" ", line) if _DIGIT.search(line) else line)
        return tuple(filterfalse(is_ignored, words))

    return words_of


def _is_status_line(line: str) -> bool:
    return len(line) < _LEAST_PARAGRAPH and _STATUS_LINE.search(line.lower()) is not None


def _figures(lines: list[str], own_numbers: list[int]) -> set[str]:
    """All but dates, timings, counts in brackets, page numbers, offsets and what a server says about itself."""
    figures = {
        figure
        for line in filterfalse(_is_status_line, lines)
        for figure in _FIGURE.findall(_NOT_DATA.sub("", line.lower()))
        if not _DATE.fullmatch(figure)
    }
    figures -= {str(own + step) for own in own_numbers[:20] for step in range(-_PAGER_WIDTH, _PAGER_WIDTH + 1)}
    if len(figures) > _MAX_RANGE_FIGURES:
        return figures
    return {figure for figure in figures if not (_NUMBER.fullmatch(figure) and _is_offset(int(figure), own_numbers))}


def _is_offset(value: int, own_numbers: list[int]) -> bool:
    """Whether it is the page's number times a usual page size."""
    sizes = (divmod(value, pages) for own in own_numbers[:20] for pages in (own - 1, own) if pages > 1)
    return any(rest <= 1 and size and not (size % 5 and size % 12) for size, rest in sizes)


def _is_new_combination(figures: set[str], is_new: Callable[[Hashable], bool]) -> bool:
    """It takes six figures. A row of days counts as one."""
    successors = {str(int(figure) + 1) for figure in figures if _NUMBER.fullmatch(figure)}
    return len(figures - successors) >= 6 and is_new(frozenset(figures))


def _tables_of_values(text: str, url: str, figures: set[str]) -> Iterator[Hashable]:
    """Combinations that make a numbered page new though each figure is known: weather, scores or a timetable."""
    if measures := _MEASURE.findall(text):
        yield tuple(measures)
    if len(digits := _LONE_DIGIT.findall(_NOT_DATA.sub("", text))) >= 8:
        yield "".join(digits), "digits"
    if len(times := frozenset(filter(_TIME.fullmatch, figures))) >= 3 and not _DATED_URL.search(target_of(url)):
        yield times


def _session_in(links: Collection[str], url: str) -> str:
    """A token that most of a page's links have in their query, and its own URL has not. Empty if there is none."""
    for token in TOKEN.findall(next((link for link in links if "?" in link), "").partition("?")[2])[:5]:
        if len(token) >= 16 and token not in url and sum(token in link for link in links) >= max(len(links) / 2, 2):
            return str(token)
    return ""


def _is_data(
    figure: str,
    url: str,
    lines: list[str],
    own_numbers: list[int],
    reading: Reading,
    is_new: Callable[[Hashable], bool],
) -> bool:
    """Whether a page's only unseen figure is a value, and not a counter, an offset or a token."""
    if not (quantity := _QUANTITY.fullmatch(figure)) or any(figure in target_of(link) for link in reading.links):
        return False
    if any(figure in line and _BOOKKEEPING.search(line) for line in map(str.lower, lines)):
        return False
    value = int(quantity[1] + quantity[2].replace(",", "").replace(".", "")[:9])
    if not quantity[2] and (value <= _LAST_WEEK or _DATED_URL.search(target_of(url))):
        return False
    if _is_offset(value, own_numbers):
        return False
    for place, own in enumerate(own_numbers[:20]):
        if not is_new(("distance", place, value - own)):
            return False  # it counts along with the page's number
    # A random number looks like a value, so each host has a limited supply of these.
    return is_new(("lone", hash(figure) % _LONE_FIGURES))


def _names_in_links(links: Iterable[str], own_numbers: list[int]) -> Iterator[tuple[str, str | int]]:
    """The words and numbers in the links' paths, except days and numbers that only count on from the page's own."""
    paths = TOKEN.sub("", " ".join(map(target_of, links)))
    yield from (("name", name) for name in set(_NAME.findall(paths)) - DATE_NAMES)
    for number in set(map(int, _NUMBER.findall(paths))):
        if number > _LAST_DAY and all(abs(number - own) > max(_PAGER_WIDTH, own // 2) for own in own_numbers[:20]):
            yield "name", number


def _unless_volatile(figure: re.Match[str]) -> str:
    """Leaves out a time of day or a long token, in which a copy may differ."""
    return "" if ":" in figure[0] or len(figure[0]) >= 16 else figure[0]
