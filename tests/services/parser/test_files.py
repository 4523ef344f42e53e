"""The built-in file readers, called as the child process calls them."""

import pytest

from hostwise_parser.readers import NeedsIsolation
from support import office_files
from support.office_files import pdf, pdf_line
from support.reading import SITE, read_page

PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID a EI"
LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<00><00>]"
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def read_file(data, content_type="application/octet-stream", **options):
    return read_page(data, content_type, isolated=True, **options)


@pytest.mark.parametrize("content_type", ["application/pdf", "text/html", "application/x-download", None])
def test_pdf(content_type):
    lines = [("Berths", 18, 700), ("The *north* berth was dred-", 10, 670), ("ged in May, and", 10, 658)]
    lines += [("is open.", 10, 646), ("# 2 is closed.", 10, 610), ("\x95 Spring", 10, 598)]
    reading = read_file(pdf("".join(pdf_line(*line) for line in lines), pdf_line("End")), content_type)
    assert reading.text == "Berths\nThe *north* berth was dredged in May, and is open.\n# 2 is closed.\n• Spring\nEnd"
    assert reading.markdown.split("\n\n") == [
        "# Berths",
        r"The \*north\* berth was dredged in May, and is open.",
        r"\# 2 is closed.",
        "- Spring",
        "End",
    ]
    assert (reading.title, reading.author, reading.published) == ("Annual report", "Harbour Office", "2026-03-04")
    assert (reading.media_type, reading.links) == ("application/pdf", {f"{SITE}/from-the-pdf": "Berths"})


def test_a_numbered_list_in_a_pdf():
    lines = ["It sleeps up to", "12. Before you sail:", "1. Cast off", "2. Steer"]
    reading = read_file(pdf("".join(pdf_line(line, 10, 700 - 12 * at) for at, line in enumerate(lines))))
    assert reading.markdown == "It sleeps up to 12. Before you sail:\n\n1. Cast off\n\n2. Steer"


@pytest.mark.parametrize("title", [b"untitled", b"Berths 2.docx"])
def test_a_heading_is_a_better_title_than_a_placeholder(title):
    data = pdf(pdf_line("Berths", 18, 700) + pdf_line("The north berth is open.", 10, 670))
    assert read_file(data.replace(b"Annual report", title.ljust(13))).title == "Berths"


@pytest.mark.parametrize("name", ["docx", "pptx", "xlsx", "odt", "epub"])
def test_office_files_are_known_by_their_content(name):
    reading = read_file(getattr(office_files, name)("The slipway reopens", f"{SITE}/slipway"))
    assert (reading.kind, reading.title, reading.problem) == ("file", "Minutes", None)
    assert reading.text.endswith("The slipway reopens") and "The slipway reopens" in reading.markdown
    assert list(reading.links) == [f"{SITE}/slipway"]


@pytest.mark.parametrize("content_type", ["text/csv", "application/vnd.ms-excel"])
@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")])
def test_csv(content_type, separator, encoding):
    rows = "Day,Note,Height\r\n1,,3\r\n2,café crème,4\r\n".replace(",", separator)
    reading = read_file(rows.encode(encoding), content_type)
    assert reading.text == "Day Note Height\n1 3\n2 café crème 4"
    assert "| 1 |  | 3 |\n| 2 | café crème | 4 |" in reading.markdown


def test_the_line_that_tells_excel_the_separator_is_no_row():
    assert read_file("sep=;\r\nDay;Height\r\nMonday;1,5\r\n", "text/csv").markdown.startswith("| Day | Height |")


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("Mon;1,5\nTue;2,5\n", "| Tue | 2,5 |"),
        ("1,5;2,5\r\n\r\n3,5;-1.004,5\r\n", "| 3,5 | -1.004,5 |"),
        ("1,5\t2,5\n3,5\t4,5\n", "| 3,5 | 4,5 |"),
        ('Tides\nRain, then sun;1,5\n"Fog; wind";2,5 m\n', "| Fog; wind | 2,5 m |"),
        ("sep=;\na,b;c\nd,e;f\n", "| d,e | f |"),
        ("1,Ann,red;blue\n2,Bo,red;green\n", "| 2 | Bo | red;green |"),
        ("Name, Tags\nAnn, red;blue\n", "| Ann | red;blue |"),
        ("1,5\n2,5\n", "| 2 | 5 |"),
    ],
)
def test_a_comma_in_a_number_or_a_sentence_separates_no_cells(rows, last):
    assert read_file(rows, "text/csv").markdown.endswith(f"\n{last}")


@pytest.mark.parametrize(
    ("rows", "start"),
    [
        ("Tides\nDay,Height\nMon,3", "Tides\n\n| Day | Height |\n| --- | --- |\n| Mon | 3 |"),
        ("Tides,,\nIn metres,,\n,,\n,2026,2027\nMay,3,4", "Tides\n\nIn metres\n\n|  | 2026 | 2027 |\n| --- |"),
        ("1. Tides\n# a|b\nDay,Height\nMon,3", "1\\. Tides\n\n\\# a\\|b\n\n| Day | Height |"),
        ("Tides\nMon,3\nTue,4", "|  |  |\n| --- | --- |\n| Tides |  |"),
        ("Ann,1990\nBo,1985", "|  |  |\n| --- | --- |\n| Ann | 1990 |"),
    ],
)
def test_a_title_above_the_header_row_goes_above_the_table(rows, start):
    assert read_file(rows, "text/csv").markdown.startswith(start)


def test_a_workbook_with_a_title_row():
    reading = read_file(office_files.xlsx("Tides", "/", [["Day", "Height"], ["Mon", "3"]]))
    assert reading.markdown.endswith("Tides\n\n| Day | Height |\n| --- | --- |\n| Mon | 3 |")
    assert reading.text.endswith("Tides\nDay Height\nMon 3")


def test_a_cell_that_looks_like_markup_stays_text():
    cells = ["a|b", "*c*", "<br>", "&amp;", "[d](e)", "`f`", "g\\", "# h", "_i_"]
    reading = read_file(",".join(cells) + "\n" + "1," * 8 + '"two\nlines"', "text/csv")
    assert (reading.text, reading.links) == (" ".join(cells) + "\n" + "1 " * 8 + "two lines", {})


def test_tab_separated_values_and_a_login_page_sent_as_csv():
    assert read_file("Day\tHeight\nMonday\t1,5\n", "text/tab-separated-values").markdown.startswith("| Day | Height |")
    assert read_file("<!DOCTYPE html><title>Log in</title>", "text/csv").media_type == "text/html"


def test_a_long_csv_file_is_cut_at_a_row():
    reading = read_file("first,second\n" * 100, "text/csv", max_text=30)
    assert (reading.text, reading.problem) == ("first second\nfirst second", "too_large_to_parse")


def test_markdown():
    source = "# Tides\n\nSee *the* [gauge](gauge).\n\n```\n  code\n```"
    absolute = source.replace("(gauge)", f"({SITE}/dir/gauge)")
    reading = read_file(f"---\ndraft: no\n---\n{source}\n", "text/markdown")
    assert (reading.title, reading.text, reading.markdown) == ("Tides", "Tides\nSee the gauge.\n  code", absolute)
    assert reading.links == {f"{SITE}/dir/gauge": "gauge"}
    assert read_file(source, "text/markdown", markdown=False).markdown is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[a](../b.md#c "T") ![d](<./e f.png>)', '[a]({site}/b.md#c "T") ![d](<{site}/dir/e f.png>)'),
        ("[![a](/b_(1).png)](//other.test/c)", "[![a]({site}/b_(1).png)]({scheme}://other.test/c)"),
        ("[a] and [b](#c)\n\n[a]: gauge", "[a] and [b]({url}#c)\n\n[a]: {site}/dir/gauge"),
        ('<img src="a.png"> src="b"', '<img src="{site}/dir/a.png"> src="b"'),
        ("`[a](b)` \\[c](d) [e]() [f](mailto:g@h.test)\n\n```\nrows[0](i)\n```\n\n    [j]: k", None),
    ],
)
def test_a_markdown_files_links_are_made_absolute_and_its_code_is_left_alone(source, expected):
    wanted = (expected or source).format(site=SITE, url=f"{SITE}/dir/page", scheme=SITE.partition(":")[0])
    assert read_file(source, "text/markdown").markdown == wanted


SHIFTED = {
    "docx": lambda text, up: (
        f'</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="{"super" if up else "sub"}script"/></w:rPr>'
        f"<w:t>{text}</w:t></w:r><w:r><w:t>"
    ),
    "pptx": lambda text, up: (
        f'</a:t></a:r><a:r><a:rPr baseline="{30000 if up else -25000}"/><a:t>{text}</a:t></a:r><a:r><a:t>'
    ),
    "odt": lambda text, up: f'<text:span text:style-name="{"super" if up else "sub"}">{text}</text:span>',
    "epub": lambda text, up: f"<sup>{text}</sup>" if up else f"<sub>{text}</sub>",
}


@pytest.mark.parametrize(("name", "shifted"), SHIFTED.items())
def test_superscripts_in_office_files_do_not_merge_into_numbers(name, shifted):
    parts = [("2", 31, True), ("x", "n", True), ("1", "st", True), ("CO", 2, False), ("101", 2, False)]
    text = ",".join(base + shifted(script, up) for base, script, up in parts)
    reading = read_file(getattr(office_files, name)(text, f"{SITE}/slipway"))
    assert reading.text.splitlines()[-1] == "2³¹,x^n,1st,CO2,101₂" and "³¹,x^n" in reading.markdown


def test_a_books_html_entities_do_not_merge_its_superscripts_into_numbers():
    book = office_files.epub("caf&eacute; &lt;2<sup>31</sup>, 10<sup>&minus;3</sup>", f"{SITE}/slipway")
    assert read_file(book).text.splitlines()[-1] == "café <2³¹, 10⁻³"


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        ("(Up to 2) Tj /F 7 Tf 4 Ts (31) Tj /F 10 Tf 0 Ts ( of them fit) Tj", "Up to 2³¹ of them fit"),
        ("(2) Tj /F 7 Tf 5.6 4 Td (31) Tj /F 10 Tf 10.4 -4 Td (of them fit) Tj", "2³¹ of them fit"),
        ("(About 10) Tj /F 7 Tf 4 Ts (-3) Tj /F 10 Tf 0 Ts (, or so) Tj", "About 10⁻³, or so"),
        ("/F 7 Tf 4 Ts (4) Tj /F 10 Tf 0 Ts (1990 was wet) Tj", "⁴1990 was wet"),
        ("(Binary 101) Tj /F 7 Tf -2 Ts (2) Tj", "Binary 101₂"),
        ("(Less CO) Tj /F 7 Tf -2 Ts (2) Tj", "Less CO2"),
        ("(It costs 12) Tj /F 7 Tf (50) Tj", "It costs 1250"),
        ("(Berth 2) Tj /F 7 Tf 0 -10 Td (31 boats) Tj", "Berth 2\n31 boats"),
    ],
)
def test_superscripts_in_a_pdf_do_not_merge_into_numbers(stream, expected):
    assert read_file(pdf(f"BT /F 10 Tf 72 700 Td {stream} ET")).text == expected


def test_a_vague_type_yields_to_the_files_name():
    headers = {"content-disposition": 'attachment; filename="tides.CSV"'}
    assert read_file("a,b", "text/plain", headers=headers).media_type == "text/csv"


@pytest.mark.parametrize(
    ("data", "content_type", "reason"),
    [
        (pdf(pdf_line("Secret"), trailer=LOCKED), "application/pdf", "file_encrypted"),
        (pdf(PICTURE), "application/pdf", "file_scanned"),
        (b"%PDF-1.5\n\0\1", "text/html", "file_damaged"),
        (b"<b>Warning</b>\n%PDF-1.5\n%\xe2\xe3", "text/html", "file_damaged"),
        (office_files.docx("a", "/")[:200], WORD, "file_damaged"),
        (b"", WORD, "file_damaged"),
    ],
    ids=["encrypted", "scanned", "damaged", "after a warning", "cut off", "empty"],
)
def test_an_unreadable_file_has_its_reason_and_no_document(data, content_type, reason):
    reading = read_file(data, content_type)
    assert (reading.kind, reading.problem) == ("other", reason)


def test_a_mostly_scanned_file_gives_its_text_and_the_reason():
    reading = read_file(pdf(pdf_line("Cover"), PICTURE, PICTURE))
    assert (reading.kind, reading.text, reading.problem) == ("file", "Cover", "file_scanned")


def test_long_text_is_cut():
    reading = read_file(pdf(*[pdf_line("Ten chars.")] * 9), max_text=25)
    assert (len(reading.text), len(reading.markdown), reading.problem) == (25, 25, "too_large_to_parse")


def test_no_file_is_read_in_the_services_own_process():
    with pytest.raises(NeedsIsolation):
        read_page(pdf(""), "application/pdf")
    assert read_page(pdf(pdf_line("Unread")), "application/pdf", hint="embed").text == ""
