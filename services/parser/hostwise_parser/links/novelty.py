"""Whether a page brings content that no earlier page of its host did. Status cuts the runs of pages that do not.

A page is a set of features: the words of each line, its pictures, the names in its links and its groups of figures.
Each leaves out what the page's own URL explains, and what a server changes on any page. One unseen feature is enough.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from enum import IntEnum
from itertools import filterfalse, islice, pairwise
from os.path import commonprefix
from typing import TypeVar
from urllib.parse import unquote, unquote_plus

from hostwise_core.scope.traps import DATE_NAMES, series_of
from hostwise_core.urls import host_of, target_of
from hostwise_parser.readers import Reading
from hostwise_schemas.fetching import Capture

T = TypeVar("T", bound=Hashable)

_MEMORY = 1 << 23  # bytes
_BIT_PAIRS = [1 << low | 1 << high for high in range(8) for low in range(high)]
_PAIRS_USED = len(_BIT_PAIRS) - 1  # an odd number, so that the choice does not follow from the slot
_MAX_TEXT, _MAX_LINES, _MAX_FIGURES, _MAX_LABELS, _MAX_EMBEDS = 500_000, 5000, 20_000, 100, 500  # of one page
_MAX_LONE_FIGURES = 5000
_MAX_RANGE = 6  # figures, as in "results 21 through 40 of 37" above and below a list
_LEAST_PARAGRAPH = 150  # characters
_PAGER_WIDTH, _LAST_DAY, _LAST_WEEK, _YEARS = 10, 31, 53, range(1800, 2300)

_WORD = re.compile(r"(?<![^\W_])[^\W\d_]++(?!\d)|[^\W\d_a-z]+")  # Latin letters beside a digit are part of a code
_NAME = re.compile(r"(?<![^\W_])(?:[a-z]{3,}|\d{1,6})(?![^\W_])")
_TOKEN = re.compile(r"(?a:(?<==)(?=[\w.-]{0,99}?\d)[\w.-]{8,}|(?<![\w-])(?=[\w-]{0,99}?\d)[\w-]{16,})")
_CODE = re.compile(r"(?<![\w-])(?=[\w-]{0,99}?[A-Z\d])[\w-]{8,}")
_STATUS = r"(?:generated|rendered|loaded) in \d|(?:request|trace|ray) id\b|you are visitor|users online"
_STATUS_LINE = re.compile(rf"(?!.{{{_LEAST_PARAGRAPH}}}).*?\b(?:{_STATUS})", re.IGNORECASE)
_SAYS_EMPTY = re.compile(r"\bno (?:\w+ )?(?:result|item|event|entr|post|product|record|match)|nothing|not found")

_UNIT = r" ?(?:[°€£]|(?:[mck]m|kg|hpa|kwh)\b)"
_DIGITS = r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+(?:(?:[.,:/–-]| [–-] | to )\d[a-z\d]*+)*+"
_FIGURE = re.compile(rf"{_TOKEN.pattern}|(?:[€£$] ?)?{_DIGITS}(?:{_UNIT})?")
_AMOUNT = re.compile(rf"\d{{1,7}}(?:[.,]\d{{1,7}})+[a-z]*|[€£$].*|[\d.,]+{_UNIT}")
_WHOLE = re.compile(r"(\d{1,7})(?:[g-z][a-z]{0,3})?")  # a unit or a link's text may follow at once, unlike hex digits
_DATE = r"(?:19|20)\d\d[./-]\d\d?(?:[./-]\d\d?)?|\d\d?[./-]\d\d?[./-]\d{2,4}|\d\d?/\d\d?|[0-3]\d\.[01]\d\."
# A date, a timing, a page number or a filter's count.
_NOT_DATA = re.compile(rf"\b(?:{_DATE})(?!\d)|(?<![\d.,])[\d.,]++ ?(?:m?s|secs?|seconds)\b|page \d+|\(\d+\)")
_BOOKKEEPING = re.compile(r"visit|\b(?:hit|view|online|request|session|token|generat|render|serve|quer|memory|offset)")

_NO_PICTURE = re.compile(r"(?i)captcha|\.(?:css|m?js)(?:\?|\Z)")
_FILE = re.compile(r"(?i)\.(?:gif|png|jpe?g|svg|webp|avif|mp[34]|webm|ogg|m3u8|pdf|html?)\Z")
_NAMING = re.compile(r"(?i)(?:\w*id|file\w*|path|src|url|name|im(?:g|age)|photo|pic|page|[np]|n[or]|num)=")
_VOLATILE = re.compile(r"(?i)(?:r|ra?nd(?:om)?|t|ts|time(?:stamp)?|_|cb|nocache|sid|sess\w*)=.{8}|0\.\d+\Z")


class Novelty(IntEnum):
    """The value is how much the page lengthens a run of stale pages."""

    NEW = 0
    STALE = 1
    COPY = 2


class SeenContent:
    """A Bloom filter of what pages have brought. When it is full it starts again, which only delays a cut."""

    def __init__(self) -> None:
        self._bits, self._room, self._site = bytearray(), 0, 0

    def judge(self, job: Hashable, capture: Capture, reading: Reading, parent: str | None) -> Novelty:
        if self._room <= 0:  # By then about 1 new entry in 100 is taken for a known one.
            self._bits, self._room = bytearray(_MEMORY), _MEMORY // 4
        url, self._site = capture.url, hash((job, host_of(capture.url)))
        if not (reading.text or reading.links or reading.embeds):
            # Generated files, such as an empty month's iCalendar export, differ only in their dates.
            body = capture.body[:_MAX_TEXT].translate(None, b"0123456789" if "text/" in reading.media_type else b"")
            return Novelty.NEW if self._add("file", [body or capture.size]) else Novelty.STALE
        text = f"{reading.title}\n{reading.text[:_MAX_TEXT] or ' '.join(reading.links.values())}"
        paths = tuple([link.partition("?")[0] if "?" in link else link for link in reading.links])
        if self._is_copy(text, paths, tuple(reading.images), tuple(reading.embeds)):
            return Novelty.COPY
        lines, explained = text.split("\n", _MAX_LINES), DATE_NAMES.union(_words(unquote_plus(target_of(url))))
        # This settles most pages. Their other lines go unnoted, so each may later make one more page look new.
        longest = max(lines, key=len)
        if len(longest) >= _LEAST_PARAGRAPH and longest[-1] == "." and self._add("words", [_words(longest, explained)]):
            return Novelty.NEW
        session = _session_in(reading.links, url)
        lines = (text := text.replace(session, "")).split("\n", _MAX_LINES) if session else lines
        new_lines = self._add("line", lines)
        if new_lines and self._has_new_words(url, new_lines, reading.links.values(), explained):
            return Novelty.NEW
        folder = url[: url.partition("?")[0].rfind("/") + 1]
        figures = self._add("figures", self._figures(url, parent, lines, new_lines, reading.links))
        # If the text is all known, a new word in a link's path may be a token, so only numbers count.
        names = [name for name in self._add("name", _names_in(paths, url)) if new_lines or name.isdecimal()]
        pictures = _pictures(reading, self._add("embed", reading.embeds[:_MAX_EMBEDS]), url, folder, session)
        if self._add("picture", pictures) or figures or names:
            return Novelty.NEW
        # A copy may differ in its own address, in tokens and in the time of day.
        text = re.sub(r"\d\d?:\d[\d:.]*", "", _TOKEN.sub("", text.replace(target_of(url), "")))
        links = frozenset(_TOKEN.sub("", path.removeprefix(folder)) for path in paths)
        return Novelty.COPY if self._is_copy(text, links) else Novelty.STALE

    def _add(self, kind: Hashable, items: Iterable[T], *, note: bool = True) -> list[T]:
        """Adds items to the filter, unless `note` is False. Returns those that are new to the current page's host."""
        bits, salt, mask, new = self._bits, hash((self._site, kind)), _MEMORY - 1, []
        for item in items:
            code = hash(item) ^ salt
            slot, pair = code & mask, _BIT_PAIRS[code % _PAIRS_USED]
            if (byte := bits[slot]) & pair != pair:
                bits[slot] = byte | pair if note else byte
                new.append(item)
        self._room -= len(new) if note else 0
        return new

    def _is_copy(self, *page: Hashable) -> bool:
        """Whether the same page was seen before. A false yes could cut all its links, so four entries are checked."""
        return not self._add("page", enumerate([hash(page)] * 4))

    def _has_new_words(self, url: str, lines: list[str], labels: Collection[str], explained: frozenset[str]) -> bool:
        # All are noted, or a menu whose counts change would look new once for each of its links.
        if any(self._add("words", (_words(label, explained) for label in self._add("label", labels)[:_MAX_LABELS]))):
            return True
        in_labels, may_be_filtered = set(_words(" ".join(labels), explained)), re.search(r"[&,+|]|%2C|%7C", url)
        for line in filterfalse(_STATUS_LINE.match, lines):
            words = _words(_TOKEN.sub("", line), explained)
            if may_be_filtered and len(line) < _LEAST_PARAGRAPH:
                # In a line that lists known labels, as in `You chose: red, dark blue`, only the other words count.
                phrases = {*zip(words), *pairwise(words)}
                if len(chosen := phrases.difference(self._add("words", phrases, note=False))) > 1:
                    words = tuple(word for word in words if not any(word in label for label in chosen))
            # A line of only links changes with each choice of filters. Its labels were judged one by one above.
            if not in_labels.issuperset(words) and self._add("words", [words]):
                return True
        return False

    def _figures(
        self, url: str, parent: str | None, lines: list[str], new_lines: list[str], links: dict[str, str]
    ) -> Iterator[Hashable]:
        """The page's groups of numbers that look like data. A number counts only if the parent had another there."""
        rows, groups = defaultdict[str, list[str]](list), defaultdict[int, list[str]](list)
        for line in (line.lower() for line in lines if re.search(r"\d", line) and not _STATUS_LINE.match(line)):
            rows[" ".join(_words(line, DATE_NAMES))] += _FIGURE.findall(_NOT_DATA.sub("", line))
        cells = [(words, at, figure) for words, row in rows.items() for at, figure in enumerate(row)][:_MAX_FIGURES]
        self._add(url, cells)  # for the pages that it links to
        own = _numbers_in(url) - _numbers_in(parent or url)  # the page's number, and not its category's
        pager = (int(label[:7]) for link, label in links.items() if label.isdecimal() and series_of(link, url))
        near = own.union(islice(pager, _PAGER_WIDTH))
        is_dated = re.search(r"\d{4}\D?\d\d|\d{4}\D+\d|\d\D+\d{4}", target_of(url))
        if not (in_series := series_of(url, parent) and not _SAYS_EMPTY.search("\n".join(lines).lower())):
            in_new_lines = set(_FIGURE.findall("\n".join(new_lines).lower()))
            cells = [cell for cell in cells if cell[2] in in_new_lines]
        for words, at, figure in self._add(parent, cells, note=False):
            if not (whole := _WHOLE.fullmatch(figure)):
                needed = 1 if _AMOUNT.fullmatch(figure) else 2 if figure.isalnum() else 3  # a code; a time or a range
            elif _counts_on(value := int(whole[1]), near, rows[words], rows[words][max(at - 1, 0) : at + 2]):
                continue
            elif value <= _LAST_WEEK or value in _YEARS:
                needed = 3
            else:  # A counter differs from the page's number by the same amount on every page.
                distances = [(words, value - number) for number in own]
                needed = 2 if is_dated or self._add("distance", distances) != distances else 1
            groups[max(needed, 2) if _BOOKKEEPING.search(words) else needed].append(figure)
        for needed, figures in groups.items():
            if len(figures) >= (needed if in_series else needed * 2):  # Only a series is likely to be a listing.
                # A random number looks like data, so only so many single numbers can ever be new on a host.
                yield tuple(figures) if len(figures) > 1 else hash(figures[0]) % _MAX_LONE_FIGURES


def _words(line: str, explained: frozenset[str] = frozenset()) -> tuple[str, ...]:
    return tuple(filterfalse(explained.__contains__, _WORD.findall(line.lower())))


def _session_in(links: Iterable[str], url: str) -> str:
    """A code that three in four of a page's links to its host carry, and its own URL does not. Else empty."""
    own = [target_of(link) for link in islice(links, _MAX_LABELS) if host_of(link) == host_of(url)]
    codes = (code for link in own[:2] for code in _CODE.findall(link)[:5] if code not in url)
    return next((code for code in codes if sum(code in link for link in own) >= max(len(own) * 0.75, 2)), "")


def _numbers_in(url: str) -> set[int]:
    return {int(name) for name in _NAME.findall(target_of(url))[-20:] if name.isdecimal()}


def _counts_on(value: int, own: set[int], row: list[str], beside: list[str]) -> bool:
    """Whether it is one of a row of days, a neighbour of the page's number, or that number times a usual page size."""
    if value <= _LAST_DAY:  # A small number is often near by chance, so it must equal the page's or stand in a row.
        return value in own or any(each.lstrip("0") in (str(value - 1), str(value + 1)) for each in beside)
    sizes = (divmod(value, pages) for number in own for pages in (number - 1, number) if pages > 1)
    is_offset = any(rest <= 1 and size and not (size % 5 and size % 12) for size, rest in sizes)
    return (is_offset and len(row) <= _MAX_RANGE) or any(abs(value - number) <= _PAGER_WIDTH for number in own)


def _names_in(paths: Iterable[str], url: str) -> Iterator[str]:
    """The words and numbers in the links' paths, except days and numbers that only count on from the page's own."""
    near = {own: max(_PAGER_WIDTH, own // 2) for own in _numbers_in(url)}
    for name in set(_NAME.findall(_TOKEN.sub("", " ".join(map(target_of, paths))))) - DATE_NAMES:
        if name.isalpha() or (int(name) > _LAST_DAY and all(abs(int(name) - own) > near[own] for own in near)):
            yield name


def _pictures(reading: Reading, embeds: list[str], url: str, folder: str, session: str) -> Iterator[Hashable]:
    """Its images, videos, backgrounds and the like, without the parts of an address that change while they do not."""
    # The folders that an embed shares with the page are left out, since a catch-all route changes them.
    embeds = [each[max(commonprefix([each, url]).rfind("/"), 0) :] for each in embeds]  # noqa: RUF071 (not paths)
    told = f"={unquote(url)}&"
    for address in (*reading.images, *embeds):
        if _NO_PICTURE.search(address) or told in f"{unquote(address)}&":  # A QR code or counter is told the URL.
            continue
        path, _, query = address.replace(session, "").partition("?")
        parts = filterfalse(_VOLATILE.match, query.split("&"))
        naming = (_TOKEN.sub("", part) if _FILE.search(path) and not _NAMING.match(part) else part for part in parts)
        # In a numbered folder a relative address, such as `large.jpg`, is another picture on each page.
        yield folder if folder[-2:-1].isdigit() and not path.startswith(("/", "http")) else "", path, *naming
