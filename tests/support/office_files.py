"""Writes small PDF and office files."""

import io
import zipfile

_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


def pdf(*pages: str, link: str = "/from-the-pdf", trailer: str = "") -> bytes:
    """Each page is a content stream, in which /F is a font."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    annotation = f"<</Subtype/Link/Rect[70 690 300 730]/A<</S/URI/URI({link})>>>>"
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 612 792]>>",
        "<</Title(Annual report)/Author(Harbour Office)/CreationDate(D:20260304080000Z)>>",
    ]
    for page in pages:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/Resources{font}/Annots[{annotation}]/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(page)}>>\nstream\n{page}\nendstream")
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R{trailer}>>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + end).encode("latin-1")


def pdf_line(text: str, size: int = 10, y: int = 700) -> str:
    return f"BT /F {size} Tf 72 {y} Td ({text}) Tj ET\n"


def _package(parts: dict[str, str]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        for name, content in parts.items():
            package.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _relations(**targets: str) -> str:
    """By type, which is also the id."""
    each = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATIONS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{each}</Relationships>'


def _office_xml(main: str, parts: dict[str, str]) -> bytes:
    common = {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
        "_rels/.rels": _relations(officeDocument=main),
        "docProps/core.xml": f"<coreProperties {_DC}><dc:title>Minutes</dc:title></coreProperties>",
    }
    return _package(common | parts)


def docx(text: str, link: str) -> bytes:
    body = f'<w:p><w:hyperlink r:id="hyperlink"><w:r><w:t>{text}</w:t></w:r></w:hyperlink></w:p>'
    names = f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_RELATIONS}"'
    parts = {
        "word/document.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": _relations(hyperlink=link),
    }
    return _office_xml("word/document.xml", parts)


def pptx(text: str, link: str) -> bytes:
    names = (
        'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
        f'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="{_RELATIONS}"'
    )
    run = f'<a:r><a:rPr><a:hlinkClick r:id="hyperlink"/></a:rPr><a:t>{text}</a:t></a:r>'
    shapes = f"<p:spTree><p:sp><p:txBody><a:p>{run}</a:p></p:txBody></p:sp></p:spTree>"
    slides = '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>'
    parts = {
        "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": _relations(slide="slides/slide1.xml"),
        "ppt/slides/slide1.xml": f"<p:sld {names}><p:cSld>{shapes}</p:cSld></p:sld>",
        "ppt/slides/_rels/slide1.xml.rels": _relations(hyperlink=link),
    }
    return _office_xml("ppt/presentation.xml", parts)


def xlsx(text: str, link: str, rows: list[list[str]] | None = None) -> bytes:
    names = f'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    cells = "<sheetData>"
    for number, row in enumerate([[text], *(rows or ())], 1):
        own = (f'<c r="{chr(at)}{number}" t="inlineStr"><is><t>{cell}</t></is></c>' for at, cell in enumerate(row, 65))
        cells += f'<row r="{number}">{"".join(own)}</row>'
    cells += "</sheetData>"
    links = '<hyperlinks><hyperlink ref="A1" r:id="hyperlink"/></hyperlinks>'
    sheets = '<sheets><sheet name="One" sheetId="1" r:id="worksheet"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook {names}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": _relations(worksheet="worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet {names}>{cells}{links}</worksheet>",
        "xl/worksheets/_rels/sheet1.xml.rels": _relations(hyperlink=link),
    }
    return _office_xml("xl/workbook.xml", parts)


def odt(text: str, link: str) -> bytes:
    names = " ".join(f'xmlns:{name}="{_OPEN_DOCUMENT}:{name}:1.0"' for name in ("office", "style", "text"))
    paragraph = (
        f'<text:p><text:a xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="{link}">{text}</text:a></text:p>'
    )
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text">'
        f'<style:text-properties style:text-position="{name} 58%"/></style:style>'
        for name in ("super", "sub")
    )
    body = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    body += f"<office:body><office:text>{paragraph}</office:text></office:body>"
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        "meta.xml": f"<office:document-meta {names} {_DC}><dc:title>Minutes</dc:title></office:document-meta>",
    }
    return _package(parts)


def epub(text: str, link: str) -> bytes:
    root = '<rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles>'
    book = (
        f"<metadata {_DC}><dc:title>Minutes</dc:title></metadata>"
        '<manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine>'
    )
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f'<container xmlns="{_OPEN_DOCUMENT}:container">{root}</container>',
        "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf" version="3.0">{book}</package>',
        "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p><a href="{link}">{text}</a></p></body></html>',
    }
    return _package(parts)
