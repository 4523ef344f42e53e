"""Writes one block's text, emphasis, code, links and images as CommonMark."""

import re
from collections.abc import Callable
from urllib.parse import quote

from turbohtml import Element

from hostwise_parser.documents.main_content.blocks import (
    BOLD,
    BREAK,
    CODE,
    IMAGE,
    ITALIC,
    PLAIN,
    STRUCK,
    SUBSCRIPT,
    SUPERSCRIPT,
    Block,
    Style,
    collapse,
)
from hostwise_parser.documents.superscripts import lowered, raised

Resolver = Callable[[str], str | None]
"""Makes a reference absolute, without its fragment."""

_MAX_URL_CHARACTERS = 1 << 24  # in one page: every link repeats the base URL, which can be long
_MARKUP = re.compile(r"[\\*`\[\]~]|_(?:(?![^\W_])|(?<![^\W_]_))|<(?! )|&(?=#?\w*+(?:;|$))")
_LINE_START = re.compile(r"^(?:[#>=|]|[-+](?![^\W_])|:(?=-)|\d{1,9}[.)](?= |$))", re.M)
_SPACES = re.compile(r"  +")
_AROUND_BREAK = re.compile(r" ?\n[ \n]*")
_UNSAFE_IN_URL = re.compile(r"[\s<>\\`\x00-\x1f()&](?:(?<!&)|(?=#?\w+;))")  # one set first is quicker to search for
_BACKTICKS = re.compile(r"`+")
_ANCHOR_CLASS = re.compile(r"anchor|permalink|hash|header-?link|heading-?link", re.I).search
_EMPHASIS = BOLD | ITALIC | STRUCK
_MARKS = {BOLD: "**", ITALIC: "*", BOLD | ITALIC: "***"}
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset")

_Piece = tuple[str, Style]


def escape(text: str) -> str:
    """For text within a line."""
    for character in "\\*`[]~_<&":  # far quicker than the pattern, and most text has none of them
        if character in text:
            return _MARKUP.sub(lambda found: f"\\{found[0]}", text)
    return text


def as_paragraph(text: str) -> str:
    """Escapes what would begin another kind of block, and makes each newline a line break."""
    if "\n" not in text and not _LINE_START.match(text):
        return text
    return _LINE_START.sub(lambda start: f"{start[0][:-1]}\\{start[0][-1]}", text).replace("\n", "  \n")


def text_as_markdown(text: str) -> str:
    """Plain text, with its lines and paragraphs."""
    lines = "\n".join(map(str.strip, text.splitlines())).strip()
    return "\n\n".join(as_paragraph(escape(paragraph)) for paragraph in re.split(r"\n\n+", lines))


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    ticks = "`" * (longest_backticks(code) + 1)
    return f"{ticks} {code} {ticks}"


def longest_backticks(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code)), default=0)


class InlineWriter:
    def __init__(self, resolve: Resolver) -> None:
        self._resolve, self._room = resolve, _MAX_URL_CHARACTERS
        self._last_image: str | None = None

    def write(self, block: Block, *, is_heading: bool = False) -> str:
        """Line breaks come out as newlines."""
        if block.styles.count(PLAIN) == len(block.styles):
            return escape(_visible(block.text).strip())
        parts: list[str] = []
        for pieces in _by_link(block):
            text = self._emphasised(pieces, ~BOLD if is_heading else ~0)
            if (link := pieces[0][1][1]) is not None:
                text = self._link(text, link, block, is_heading)
                if text.startswith("[") and parts and parts[-1].endswith("!"):
                    parts[-1] = parts[-1][:-1] + "\\!"
            if text:
                if parts and text[0] in "*`~" and parts[-1][-1] in "*`~":
                    parts.append(" ")
                parts.append(text)
        text = "".join(parts)
        text = _SPACES.sub(" ", text) if "  " in text else text
        return (_AROUND_BREAK.sub("\n", text) if "\n" in text else text).strip()

    def _emphasised(self, pieces: list[_Piece], allowed: int) -> str:
        """Emphasis that CommonMark would not read as such, as in `a**(b)**`, is left out."""
        if len(pieces) == 1 and not pieces[0][1][0]:
            return _span(_visible(pieces[0][0]), 0)
        runs = self._runs(pieces, allowed & _EMPHASIS)
        parts = [" "]
        for number, (bits, text) in enumerate(runs):
            if bits and (inner := text.strip(" ")):
                mark = "~~" if bits & STRUCK else _MARKS[bits]
                left, right = " " * (text[0] == " "), " " * (text[-1] == " ")
                before = left or parts[-1][-1]
                after = right or (runs[number + 1][1][0] if number + 1 < len(runs) else " ")
                if _can_border(inner[0], before) and _can_border(inner[-1], after):
                    text = f"{left}{mark}{inner}{mark}{right}"
            if text[0] == "`" == parts[-1][-1]:
                parts.append(" ")
            parts.append(text)
        return "".join(parts[1:])

    def _runs(self, pieces: list[_Piece], emphasis: int) -> list[tuple[int, str]]:
        """The text of each stretch that has one emphasis."""
        runs: list[tuple[int, str]] = []
        spans: list[str] = []
        at, count, mask = 0, len(pieces), emphasis | ~_EMPHASIS
        while at < count:
            start, bits = at, pieces[at][1][0] & mask
            at += 1
            while at < count and pieces[at][1][0] & mask == bits:
                at += 1
            if bits & IMAGE:
                text = "".join([self._image(style[2]) for _, style in pieces[start:at] if style[2]])
            elif bits & BREAK:
                text = "\n"
            else:
                text = pieces[start][0] if at == start + 1 else "".join([piece for piece, _ in pieces[start:at]])
                text = _span(_visible(text), bits)
            if text:
                spans.append(f" {text}" if spans and text[0] == "`" == spans[-1][-1] else text)
            if spans and (at == count or (pieces[at][1][0] ^ bits) & emphasis):
                runs.append((bits & emphasis, "".join(spans)))
                spans.clear()
        return runs

    def _link(self, text: str, link: Element, block: Block, is_heading: bool) -> str:
        href, inner = (link.attr("href") or "").strip(), text.strip()
        if "#" in href and inner in ("¶", "#", "§", "🔗", "⚓"):
            return " "
        if is_heading and href.startswith("#"):
            is_extra = block.link_length < len(block.text) / 2 or inner.lower().startswith(("permalink", "link to"))
            is_anchor = _ANCHOR_CLASS(link.attr("class") or "") or link.attr("aria-hidden") == "true"
            return " " if (is_anchor and is_extra) or not any(map(str.isalnum, inner)) else text
        if not inner or href in ("", "#") or not (url := self._url(href)):
            return text
        return f"{' ' * (text[0] == ' ')}[{inner}]({url}){' ' * (text[-1] == ' ')}"

    def _image(self, image: Element) -> str:
        if image.attr("width") in ("0", "1") or image.attr("height") in ("0", "1"):
            return ""
        for name in _IMAGE_SOURCES:
            source = (image.attr(name) or "").strip()
            source = source.partition(" ")[0].rstrip(",") if name.endswith("srcset") else source
            if source and not source.startswith("data:") and (url := self._url(source)):
                written = f"![{escape(' '.join(_visible(image.attr('alt') or '').split()))}]({url})"
                # An image that a script loads is often followed by its copy in `noscript`.
                is_copy, self._last_image = written == self._last_image, written if name.startswith("data-") else None
                return "" if is_copy else written
        return ""

    def _url(self, reference: str) -> str | None:
        """None for a scheme such as `javascript:`, which a viewer of the Markdown might run."""
        if self._room < 0:
            return None
        if reference[:7].lower().startswith(("mailto:", "tel:")):
            url = reference
        else:
            path, mark, fragment = reference.partition("#")
            absolute = self._resolve(path or "#")
            if not absolute or not absolute.startswith(("http:", "https:", "ftp:")):
                return None
            url = absolute + mark + fragment if fragment else absolute
        self._room -= len(url)
        return _UNSAFE_IN_URL.sub(lambda found: f"\\{found[0]}" if found[0] in "()&" else quote(found[0]), url)


def _by_link(block: Block) -> list[list[_Piece]]:
    """The block's pieces, in a list for each link and for each stretch between links."""
    groups: list[list[_Piece]] = []
    link = None
    for piece in zip(block.pieces, block.styles, strict=True):
        if groups and piece[1][1] is link:
            groups[-1].append(piece)
        else:
            groups.append([piece])
            link = piece[1][1]
    return groups


def _visible(text: str) -> str:
    return text if text.isascii() else text.replace("\xad", "").replace("\u200b", "").replace("\ufeff", "")


def _span(text: str, bits: int) -> str:
    inner = collapse(text)
    if not inner:
        return " " if text else ""
    if bits & (SUPERSCRIPT | SUBSCRIPT):
        inner = raised(inner) if bits & SUPERSCRIPT else lowered(inner)
    return f"{' ' * text[0].isspace()}{code_span(inner) if bits & CODE else escape(inner)}{' ' * text[-1].isspace()}"


def _can_border(inside: str, outside: str) -> bool:
    return outside not in "*~" and (inside.isalnum() or outside in " .,:;!?()\"'")
