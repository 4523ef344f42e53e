"""What the `css` and `xpath` filters take from a page."""

import pytest

from hostwise_core.plugins.base import Page
from hostwise_parser.documents.dom_filters import Css
from hostwise_parser.readers.dom import build_dom

HTML = b"""<meta property=og:image content=a.png><meta property=og:image:width content=40>
<table><caption>Tides</caption><tr><td>1</td></tr> <!-- neap --> <tr><td>2</table>"""


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("table > tbody > tr:nth-child(2)", "2"),
        ("table > tr", ["1", "2"]),
        ("meta::attr(content)", ["http://site.test/a.png", "40"]),
    ],
)
def test_selectors(selector, expected):
    page = Page("http://site.test/", HTML, "", "", {}, [])
    page.dom = build_dom({}, HTML)
    Css(fields={"body": "tbody", "found": selector}).filter(page)
    assert page.metadata["found"] == expected
