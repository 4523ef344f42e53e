"""Reads Word, PowerPoint, Excel, OpenDocument, RTF, EPUB and CSV files with anydoc."""

import html
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice

import anydoc
from lxml import etree

from hostwise_core.content.charsets import decode, find_encoding
from hostwise_core.content.sniffing import ContentType, is_binary
from hostwise_core.plugins.readers import File, FileContent, Reader, UnreadableFile
from hostwise_parser.readers.files.office_superscripts import with_superscripts_written_out
from hostwise_parser.readers.files.spreadsheets import with_plain_separator, with_titles_above_tables
from hostwise_parser.readers.media_types import CSV
from hostwise_schemas.documents import Outlink
from hostwise_schemas.reasons import Reason

_WANTED_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf|xl/worksheets/_rels/.*\.rels")
_MAX_PART = 1 << 23
_DATES = ("created", "creation-date", "date")
_SHEETS = ("xlsx", "ods", "csv")
_MAX_CELLS = 500_000
_CELL_END = re.compile(r"[,;\t|\n]")
_LINK = re.compile(r"(?<!\\)\[(?P<label>(?:[^\[\]\\\n]|\\.)*+)\]\(<?(?P<url>[^\s<>)]++)>?\)")
_TABLE_SYNTAX = re.compile(r"\\([!-/:-@\[-`{-~])|^\|(?: -+ \|)++$|^#+ |\||<br>", re.M)
_EXCEL = "application/vnd.ms-excel"  # which Windows also gives to CSV files


class OfficeReader(Reader):
    def read(self, file: File) -> FileContent:
        data, kind = with_superscripts_written_out(file.content), anydoc.format_from_bytes(file.content)
        is_cut = False
        if kind is None and (file.media_type == CSV or (file.media_type == _EXCEL and not is_binary(data))):
            rows = decode(data, find_encoding(data, ContentType(CSV, file.charset, None), "text"))
            start = _first_rows(rows, file.max_text)
            data, kind, is_cut = with_plain_separator(start).encode(), "csv", len(start) < len(rows)
        try:
            markdown = anydoc.to_markdown_bytes(data, kind or "docx", ocr="reject").rstrip()  # it stays on this machine
            content = _from_tables(markdown) if kind in _SHEETS else _text_and_links(anydoc.to_document(data, kind))
        except anydoc.EncryptedError:
            raise UnreadableFile("it needs a password or a key", Reason.FILE_ENCRYPTED) from None
        except anydoc.ResourceLimitError as error:
            raise UnreadableFile(str(error), Reason.TOO_LARGE_TO_PARSE) from None
        except anydoc.ConvertError as error:
            raise UnreadableFile(str(error)) from None
        content.markdown = with_titles_above_tables(markdown) if kind in _SHEETS else markdown
        content.reason = Reason.TOO_LARGE_TO_PARSE if is_cut else None
        properties: dict[str, str] = {}
        for name, element in _package_elements(data):
            if name.endswith(".rels"):  # anydoc leaves out the links of cells
                if element.get("Type", "").endswith("/hyperlink"):
                    content.outlinks.append(Outlink(url=element.get("Target", ""), text=""))
            elif text := (element.text or "").strip():
                properties.setdefault(str(element.tag).rpartition("}")[2], text)
        content.title = properties.get("title") or content.title
        content.author = properties.get("initial-creator") or properties.get("creator")
        content.published = _date(next(filter(None, map(properties.get, _DATES)), ""))
        return content


def _first_rows(rows: str, max_text: int) -> str:
    excess = next(islice(_CELL_END.finditer(rows, 0, max_text), _MAX_CELLS, None), None)
    end = excess.start() if excess else max_text
    return rows if len(rows) <= end else rows[: rows.rfind("\n", 0, end) + 1 or end]


def _from_tables(markdown: str) -> FileContent:
    """A spreadsheet's text is taken from its Markdown, since anydoc's objects take a kilobyte for each cell."""
    links = [Outlink(url=found["url"], text=found["label"]) for found in _LINK.finditer(markdown)]
    plain = _TABLE_SYNTAX.sub(lambda found: found[1] or " ", _LINK.sub(r"\g<label>", markdown))
    lines = (" ".join(line.split()) for line in html.unescape(plain).split("\n"))
    return FileContent(text="\n".join(filter(None, lines)), outlinks=links)


def _text_and_links(document: anydoc.Document) -> FileContent:
    links: list[Outlink] = []
    blocks = document.blocks
    notes = (block for note in document.notes for block in note.blocks)
    text = "\n".join(filter(None, _lines([*blocks, *notes], links)))
    heading = next((block for block in blocks[:10] if block.kind == "heading"), None)
    return FileContent(title=_words(heading.content or [], []) if heading else "", text=text, outlinks=links)


def _lines(blocks: Iterable[anydoc.Block], links: list[Outlink]) -> Iterator[str]:
    for block in blocks:
        if (content := block.content) is not None:
            yield _words(content, links).strip()
        elif table := block.table:
            for row in table.grid:
                cells = filter(None, (slot.cell for slot in row))
                yield " ".join(line for cell in cells for line in _lines(cell.blocks, links) if line)
        elif listed := block.list:
            yield from _lines((each for item in listed.items for each in item.blocks), links)
        else:
            yield from _lines(block.blocks or (), links)
            yield (block.text or "").rstrip()


def _words(inlines: list[anydoc.Inline], links: list[Outlink]) -> str:
    pieces = []
    for inline in inlines:
        if target := inline.target:
            pieces.append(_words(inline.content or [], links))
            # A relative target is a chapter of the same book, or a file on its author's disk.
            if target.kind == "external" or target.value.startswith("/"):
                links.append(Outlink(url=target.value, text=pieces[-1].strip()))
        else:
            pieces.append("\n" if inline.kind == "line_break" else inline.text or "")
    return "".join(pieces).replace("\xad", "")


def _package_elements(data: bytes) -> Iterator[tuple[str, etree._Element]]:
    """Those of a ZIP-based file's Dublin Core properties and of its sheets' relationships, with their part's name."""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    # The text has been read, and is of use without them.
    with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as package:
        for name in filter(_WANTED_PART.fullmatch, package.namelist()):
            with package.open(name) as part:
                root = etree.fromstring(part.read(_MAX_PART), parser)
            yield from ((name, element) for element in root.iter(etree.Element))


def _date(value: str) -> str | None:
    try:
        return date.fromisoformat(value[:10]).isoformat()
    except ValueError:
        return None
