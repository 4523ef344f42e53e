"""anydoc does not tell raised text from other text. So a ZIP-based file's is first rewritten in raised characters."""

import io
import re
import shutil
import zipfile
from collections.abc import Iterator
from html.entities import html5

from lxml import etree

from hostwise_parser.documents.superscripts import lowered, raised

_MAX_UNPACKED = 1 << 27
_MAX_PART = 1 << 24
_TEXT_PART = re.compile(
    r"word/(?:document|footnotes|endnotes)\d*\.xml|ppt/(?:slides|notesSlides)/\w+\.xml|xl/sharedStrings\.xml"
    r"|content\.xml|.*\.x?html?"
)
_MAY_BE_SHIFTED = re.compile(rb'vertAlign|baseline="-?[1-9]|text-position="(?!0)|<su[pb][ >]').search
_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w{2,32};)", re.DOTALL)
_SHIFTS = {"superscript": 1, "super": 1, "sup": 1, "subscript": -1, "sub": -1}


def with_superscripts_written_out(data: bytes) -> bytes:
    """The file itself if it has none, is no ZIP file or is very large. What is damaged is left for anydoc to name."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            entries = package.infolist()
            if sum(entry.file_size for entry in entries) > _MAX_UNPACKED:
                return data
            changed = {
                entry: _rewritten(xml)
                for entry in entries
                if _TEXT_PART.fullmatch(entry.filename)
                and entry.file_size <= _MAX_PART
                and _MAY_BE_SHIFTED(xml := package.read(entry))
            }
            return _repacked(package, changed) if changed else data
    except Exception:
        return data


def _repacked(package: zipfile.ZipFile, changed: dict[zipfile.ZipInfo, bytes]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as copy:
        for entry in package.infolist():
            with copy.open(entry.filename, "w") as target:
                shutil.copyfileobj(io.BytesIO(changed[entry]) if entry in changed else package.open(entry), target)
    return data.getvalue()


def _rewritten(xml: bytes) -> bytes:
    """Lowered text is rewritten only after a digit, so that a search for CO2 still finds it."""
    try:
        root = etree.fromstring(_ENTITY.sub(_by_number, xml), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:  # the other chapters are still rewritten
        return xml
    for run, shift in _shifted_runs(root):
        for element in run.iter(etree.Element):
            if element.text and (shift > 0 or _text_before(run)[-1:].isdigit()):
                element.text = raised(element.text) if shift > 0 else lowered(element.text)
    return etree.tostring(root.getroottree(), encoding="utf-8")


def _by_number(entity: re.Match[bytes]) -> bytes:
    """Books use HTML's entities, such as `&nbsp;`, which XML does not know."""
    characters = html5.get((entity[1] or b"").decode(), "")
    return b"".join(b"&#%d;" % ord(each) for each in characters) or entity[0]


def _shifted_runs(root: etree._Element) -> Iterator[tuple[etree._Element, int]]:
    """Each element whose text is raised (1) or lowered (-1)."""
    styles: dict[str, int] = {}
    for element in root.iter("{*}vertAlign", "{*}rPr", "{*}text-properties", "{*}span", "{*}sup", "{*}sub"):
        name, parent = etree.QName(element).localname, element.getparent()
        run: etree._Element | None = element
        if name == "vertAlign":  # Word and Excel
            run, shift = next(element.iterancestors("{*}r"), None), _shift(_attribute(element, "val"))
        elif name == "rPr":  # PowerPoint
            run, shift = parent, _shift(element.get("baseline", ""))
        elif name == "text-properties" and parent is not None:  # OpenDocument, whose styles come before the text
            styles[_attribute(parent, "name")] = _shift(_attribute(element, "text-position"))
            continue
        elif name == "span":
            shift = styles.get(_attribute(element, "style-name"), 0)
        else:  # EPUB. Word's formulas have such elements too, and anydoc writes those as TeX
            shift = 0 if "/math" in (etree.QName(element).namespace or "") else _shift(name)
        if shift and run is not None:
            yield run, shift


def _shift(position: str) -> int:
    """From a word, or from a percentage of the line's height."""
    first = position.partition(" ")[0]
    return _SHIFTS.get(first) or (0 if not first.strip("-0.%") or first.isalpha() else -1 if first[0] == "-" else 1)


def _attribute(element: etree._Element, name: str) -> str:
    return next((str(value) for key, value in element.items() if str(key).rpartition("}")[2] == name), "")


def _text_before(run: etree._Element) -> str:
    if (previous := run.getprevious()) is not None:
        return previous.tail or "".join(map(str, previous.itertext()))
    return (parent.text or "") if (parent := run.getparent()) is not None else ""
