"""Reads PDF files with PDFium. Paragraphs and headings are inferred from the size and place of each line."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from hostwise_core.plugins.readers import File, FileContent, Reader, UnreadableFile
from hostwise_parser.documents.main_content.inline import as_paragraph, escape
from hostwise_parser.documents.superscripts import lowered, raised
from hostwise_schemas.documents import Outlink
from hostwise_schemas.reasons import Reason

_LINE = re.compile(r"[^\s][^\r\n]*")
# PDFium puts U+FFFE or U+0002 where it joined a word that was hyphenated at the end of a line.
_CLEANING = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xAD, 0xFFFE, 0xFFFF]),
    **str.maketrans({"\t": " ", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}),
}
_BULLET = re.compile(r"[•◦▪●■\uf0b7]\s*")
_ITEM = re.compile(r"[0-9]{1,2}[.)] ").match
_NO_TITLE = re.compile(r"\(?(?:untitled|anonymous|unspecified)\)?|.*\.(?:docx?|indd|dvi|rtf)", re.I)
_DATE = re.compile(r"(?:D:)?(\d{8})")
_NUMBER = re.compile(r"(?:(?<=\S)(?P<gap>\r\n)?)?(?P<digits>[-−+]?[0-9]+)")
_HEADING_SCALE = 1.15
_MAX_HEADING = 200
_MAX_URL = 8192


class _Block(NamedTuple):
    size: int
    lines: list[str]


class PdfReader(Reader):
    def read(self, file: File) -> FileContent:
        try:
            pdf = pdfium.PdfDocument(file.content)
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableFile("it needs a password", Reason.FILE_ENCRYPTED) from None
            raise UnreadableFile("it is not a valid PDF file") from None
        with closing(pdf):
            return _content(pdf, file.max_text)


def _content(pdf: Any, max_text: int) -> FileContent:
    blocks: list[_Block] = []
    links: list[Outlink] = []
    characters = scanned = damaged = 0
    for number in range(len(pdf)):
        try:
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                found = list(_blocks(text))
                links += _links(pdf, page, text)
                scanned += not found and any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
        except pdfium.PdfiumError:
            damaged += 1
            continue
        blocks += found
        if (characters := characters + sum(len(line) for block in found for line in block.lines)) > max_text:
            break
    if not blocks and scanned:
        raise UnreadableFile("its pages are pictures, with no text", Reason.FILE_SCANNED)
    if not blocks and damaged:
        raise UnreadableFile("none of its pages could be read")
    levels = _heading_levels(blocks)
    headings = (" ".join(block.lines) for block in blocks[:10] if levels.get(block.size) == 1)
    title, heading = _metadata(pdf, "Title"), next(headings, "")[:_MAX_HEADING]
    return FileContent(
        title=heading if heading and (not title or _NO_TITLE.fullmatch(title[:300])) else title,
        text="\n".join(" ".join(block.lines) for block in blocks),
        markdown="\n\n".join(_markdown(block, levels.get(block.size)) for block in blocks),
        outlinks=links,
        author=_metadata(pdf, "Author") or None,
        published=_date(_metadata(pdf, "CreationDate")),
        reason=Reason.FILE_DAMAGED if damaged else Reason.FILE_SCANNED if scanned * 2 > len(pdf) else None,
    )


def _blocks(text: Any) -> Iterator[_Block]:
    """A block ends where the type changes size, a gap opens, the next column starts or a list's item comes."""
    block, box, last_bottom = _Block(0, []), raw.FS_RECTF(), 0.0
    for found in _LINE.finditer(_with_superscripts(text)):
        if not (line := " ".join(found[0].translate(_CLEANING).split())):
            continue
        first, last = (raw.FPDFText_GetCharIndexFromTextIndex(text, at) for at in (found.start(), found.end() - 1))
        size = _type_size(text, (first + last) // 2) or _type_size(text, first) or block.size
        raw.FPDFText_GetLooseCharBox(text, first, box)
        leading = (3 if line[0].islower() else 1.7) * size  # a line that begins in lower case continues a sentence
        if size != block.size or not 0 <= last_bottom - box.bottom < leading or _begins_item(line, block):
            if block.lines:
                yield block
            block = _Block(size, [])
        block.lines.append(line)
        raw.FPDFText_GetLooseCharBox(text, last, box)
        last_bottom = box.bottom
    if block.lines:
        yield block


def _begins_item(line: str, block: _Block) -> bool:
    """A sentence may also wrap just before its last number."""
    if block.lines and _ITEM(line):
        return block.lines[-1].endswith((".", ":")) or _ITEM(block.lines[0]) is not None
    return _BULLET.match(line) is not None


def _with_superscripts(text: Any) -> str:
    """The page's text, with digits that are smaller and off the line rewritten. Every character keeps its index."""
    whole: str = text.get_text_range()
    characters = list(whole)
    for found in _NUMBER.finditer(whole):
        start, end = found.span("digits")
        places = range(start, end)
        neighbours = [found.start() - 1] if whole[found.start() - 1 : found.start()].strip() else []
        if len({_baseline(text, at) for at in {*neighbours, start, end - 1}}) == 1:
            continue
        sizes = {
            at: _type_size(text, raw.FPDFText_GetCharIndexFromTextIndex(text, at)) for at in (*places, *neighbours)
        }
        base = max(sizes, key=sizes.__getitem__)
        for at in places:
            rise = (_baseline(text, at) - _baseline(text, base)) / sizes[base] if sizes[at] < sizes[base] else 0
            if 0.15 < rise < 0.7:
                characters[at] = raised(whole[at])
            elif -0.5 < rise < -0.05 and whole[base].isdigit():  # CO2 stays, so that a search finds it
                characters[at] = lowered(whole[at])
        # PDFium may take the step up, or the step back down, for the end of a line.
        if found["gap"] and base < start and characters[start] != whole[start]:
            characters[start - 2 : start] = "\0\0"
        if characters[end - 1] != whole[end - 1] and whole.startswith("\r\n", end):
            following = end + 2 + whole.startswith(" ", end + 2)
            if abs(_baseline(text, following) - _baseline(text, base)) < 1:
                characters[end : end + 2] = " \0" if whole[end + 2 : end + 3].isalnum() else "\0\0"
    return "".join(characters)


def _baseline(text: Any, at: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(text, raw.FPDFText_GetCharIndexFromTextIndex(text, at), x, y)
    return y.value


def _type_size(text: Any, index: int) -> int:
    """In points on the page, or 0 for a space that PDFium added. Many files scale a font of size 1."""
    matrix = raw.FS_MATRIX()
    if raw.FPDFText_IsGenerated(text, index) or not raw.FPDFText_GetMatrix(text, index, matrix):
        return 0
    size = abs(raw.FPDFText_GetFontSize(text, index) * complex(matrix.c, matrix.d))
    return round(size) if size < 10_000 else 0


def _heading_levels(blocks: list[_Block]) -> dict[int, int]:
    """By type size, for those that are larger than most of the text."""
    characters = Counter[int]()
    for block in blocks:
        characters[block.size] += sum(map(len, block.lines))
    body = max(characters, key=characters.__getitem__, default=0)
    larger = sorted((size for size in characters if size > body * _HEADING_SCALE), reverse=True)
    return {size: min(level, 6) for level, size in enumerate(larger, 1)}


def _markdown(block: _Block, level: int | None) -> str:
    text = " ".join(block.lines)
    bullet = _BULLET.match(text)
    text = escape(text[bullet.end() :] if bullet else text)
    if level and len(text) <= _MAX_HEADING:
        return f"{'#' * level} " + text.replace("#", "\\#")
    marker = "- " if bullet else item[0] if (item := _ITEM(text)) else ""
    return marker + as_paragraph(text if bullet else text[len(marker) :])


def _links(pdf: Any, page: Any, text: Any) -> Iterator[Outlink]:
    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    address = ctypes.create_string_buffer(_MAX_URL)
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and 1 < raw.FPDFAction_GetURIPath(pdf, action, address, _MAX_URL) <= _MAX_URL:
            raw.FPDFLink_GetAnnotRect(link, box)
            bottom, top = sorted((box.bottom, box.top))
            label = text.get_text_bounded(box.left, bottom, box.right, top)
            yield Outlink(url=address.value.decode(errors="replace"), text=" ".join(label.split()).translate(_CLEANING))


def _metadata(pdf: Any, key: str) -> str:
    try:
        return " ".join(pdf.get_metadata_value(key).split()).translate(_CLEANING)
    except UnicodeDecodeError:
        return ""


def _date(value: str) -> str | None:
    found = _DATE.match(value)
    try:
        return date.fromisoformat(found[1]).isoformat() if found else None
    except ValueError:
        return None
