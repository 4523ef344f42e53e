"""A page's author and date, and whether it only says "not found"."""

import json

import pytest

from hostwise_parser.documents.dates import iso_date
from support.reading import read_page


def json_ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


GRAPH = [
    {"@type": "WebSite", "author": "The site", "datePublished": "2001-01-01"},
    {"@type": "NewsArticle", "author": [{"@id": "#a"}, {"name": "R &amp; D"}], "datePublished": "2026-03-04"},
    {"@type": "Person", "@id": "#a", "name": "Harbour Office"},
]
BYLINES = {
    "meta tags": (
        '<meta name=Author content="By  Harbour Office"><meta property=article:published_time content=2026-03-04>',
        ("Harbour Office", "2026-03-04"),
    ),
    "citation tags": (
        "<meta name=citation_author content=A><meta name=citation_author content=B>"
        "<meta name=dc.date content=2026/3/4>",
        ("A, B", "2026-03-04"),
    ),
    "JSON-LD": (json_ld({"@graph": GRAPH}), ("Harbour Office, R & D", "2026-03-04")),
    "microdata": (
        "<p itemprop=author>Ask <b itemprop=name>A</b></p><meta itemprop=datePublished content=2026-03-04>",
        ("A", "2026-03-04"),
    ),
    "time and rel": (
        "<time class=updated datetime=2026-05-06></time><time>4 March 2026</time><a rel=author href=/a>A</a>",
        ("A", "2026-03-04"),
    ),
    "JSON-LD with lists and parts of a name": (
        json_ld({"creator": [{"givenName": "A", "familyName": "B"}, {"name": ["C"]}], "datePosted": ["2026-03-04"]}),
        ("A B, C", "2026-03-04"),
    ),
    "JSON-LD in CDATA": (
        '<script type=application/ld+json>//<![CDATA[\n{"author": "By-Tor"}\n//]]></script>',
        ("By-Tor", None),
    ),
    "a site with a list of types": (json_ld({"@type": ["WebSite"], "author": "A"}), (None, None)),
    "co-authors": ("<p><a rel=author href=/a>A</a> and <a rel=author href=/b>B</a>", ("A, B", None)),
    "today's date and an update's": (
        "<header><time datetime=2026-07-08></time></header>"
        "<p>Updated: <time datetime=2026-05-06></time> First seen <time datetime=2026-03-04></time>",
        (None, "2026-03-04"),
    ),
    "classes of a post's topic and layout": (
        "<article class='commentary category-reviews'><time class=text-start datetime=2026-03-04></time></article>",
        (None, "2026-03-04"),
    ),
    "a comment's": ("<div class=comment><b itemprop=author>A</b><time datetime=2026-03-04></time></div>", (None, None)),
    "a URL for a name": ("<meta property=article:author content=https://a.test/a>", (None, None)),
    "odd JSON-LD": (json_ld([1, {"author": [[], {"name": 2}], "datePublished": {}, "@graph": 3}]), (None, None)),
    "deep JSON-LD": ('<script type="application/ld+json">' + '{"a":' * 5000 + "</script>", (None, None)),
    "half a surrogate pair": (json_ld({"author": "A\ud800"}), ("A?", None)),
}


@pytest.mark.parametrize(("html", "expected"), BYLINES.values(), ids=BYLINES)
def test_author_and_date(html, expected):
    reading = read_page(html, markdown=False)
    assert (reading.author, reading.published, reading.markdown) == (*expected, None)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026-03-04T08:00:00.123+00:00", "2026-03-04T08:00:00Z"),
        ("2026-03-04 08:00+0130", "2026-03-04T08:00:00+01:30"),
        ("Wed, 04 Mar 2026 08:00:00 GMT", "2026-03-04T08:00:00Z"),
        ("20260304", "2026-03-04"),
        ("Posted March 4th, 2026", "2026-03-04"),
        ("4.3.2026", "2026-03-04"),
        ("2026年3月4日", "2026-03-04"),
        *((written, "2026-03-04") for written in ("4. März 2026", "4 de marzo de 2026", "the 4th of March, 2026")),
        *((written, "2026-03-04") for written in ("4. 3. 2026", "2026년 3월 4일", "Wed Mar 4 08:00:00 UTC 2026")),
        *((written, "2026-07-25") for written in ("25/07/2026", "07/25/2026", "25 juillet 2026", "202607250800")),
        ("1772611200", "2026-03-04T08:00:00Z"),
        ("4 marraskuuta 2026", None),  # November, in Finnish
        *((written, None) for written in ("03/04/2026", "2026-02-30", "0001-01-01", "1970-01-01T00:00Z", "PT4H", "")),
    ],
)
def test_dates(written, expected):
    assert iso_date(written) == expected


MENU = "<nav>" + "<a href=/a>Moorings and berths</a>" * 60 + "</nav>"
PROSE = "<p>A server sends this status when it has nothing at the address that was asked for. " * 8


@pytest.mark.parametrize(
    "html",
    [
        f"<title>Page not found | Harbour</title>{MENU}<p>Try a search.",
        f"<title>Harbour</title>{MENU}<h1>Oops! That page can’t be found.</h1><p>Try a search.",
        "<title>404 Not Found</title>",
        "<title>Harbour</title><h1>Harbour</h1><h2>Error 404: page not found</h2>",
        "<title>Shop</title><h1>Sorry, this product is no longer available</h1>",
        "<p>Sorry, we couldn't find the page you were looking for.",
        "The page you requested does not exist.",
        "<title>Seite nicht gefunden – Hafen</title>",
        "<h1>404</h1><p>Looks like you are lost at sea.",
        "<h1>Page introuvable</h1>",
        "<title>Harbour: Page not found</title>",
        "<title>Page not found « Harbour</title>",
        "<h1>Lo sentimos, la página que buscas no existe</h1>",
        "<h1>Ups! Diese Seite gibt es nicht</h1>",
        "<h1>抱歉，您访问的页面不存在</h1>",
        f"<h1>Page not found</h1><div id=cookie-banner>{PROSE}</div>",
        "<h1>Page not found</h1>" + f"<h3><a href=/a>Tides</a></h3><p>{'Read about them. ' * 9}</p>" * 6,
        "<h1>This page has been removed</h1>",
        "<h1>ページが見つかりません</h1>",
        "<h1>Not Found</h1><p>The requested URL was not found on this server.",
        "<h1>404 Not Found</h1><p>Status code: 404",
        "<h1>404 Not Found</h1><p>This usually means that the page was moved, or the address mistyped.",
        "<h1>Not Found</h1><p>Sorry! The server returned the status code 404 for that address.",
        "<h1>Not Found</h1><p>The status code 404 means that the page you are looking for is gone.",
        "<h1>Page not found</h1><p>A 404 error occurs when a link is broken. Go to the home page.",
        "<h1>Seite nicht gefunden</h1><p>Der Server hat leider mit dem Statuscode 404 geantwortet.",
    ],
)
def test_not_found_pages(html):
    assert read_page(html).not_found


@pytest.mark.parametrize(
    "html",
    [
        f"<title>404 Not Found - HTTP</title><h1>404 Not Found</h1>{PROSE}",
        "<title>404 Not Found</title><p>To send it:<pre>return 404;</pre>",
        "<title>404 Not Found - Glossary</title><h1>404 Not Found</h1><p>The HTTP status code for a missing resource.",
        f"{MENU}<h1>Not Found</h1><p>Returned when the id that you give names no berth.<h2>Fields</h2><p>message",
        "<h1>404</h1><p>Indicates that the server cannot find the requested resource.",
        "<h1>Error 404</h1><p>A 404 error occurs when a page does not exist.",
        "<h1>Page not found</h1><p>The message that a web server sends when it has nothing at an address.",
        "<h1>404 Nicht gefunden</h1><p>Dieser Statuscode steht für eine Ressource, die der Server nicht kennt.",
        "<title>How to fix a 404 error</title><p>Check the link.",
        "<title>Room 404</title><h1>Room 404</h1>",
        "<title>404</title><h1>404</h1><p>A page that has only a number for its title.",
        "<title>Missing boat not found after search</title>",
        "<title>Lost and found</title>",
        f"<div class=sidebar><h1><a href=/a>Page not found</a></h1><p>{PROSE.replace('<p>', '')}</div>",
        "<title>Bus lines | 404</title><h1>404</h1><p>Find the timetable below.",
        "<title>OSError: file not found</title><p>What can I do?",
        "<title>404 Not Found</title><p>" + "要求されたページがサーバー上にないことを示すコードです。" * 8,
        "<h1>Notices</h1><p>What the harbour master has announced.<h2>Nothing found</h2>",
        "<title>Brass lamp</title><h1>Brass lamp</h1><h2>This product is no longer available</h2><p>30 cm high.",
        "",
    ],
)
def test_pages_that_only_mention_it(html):
    assert not read_page(html).not_found


@pytest.mark.parametrize(("markdown", "expected"), [(True, "\\# a \\*b\\*  \nc\n\nd"), (False, None)])
def test_a_text_file_has_markdown_too(markdown, expected):
    assert read_page("# a *b*\r\n    c\n\n\nd\n", "text/plain", markdown=markdown).markdown == expected
