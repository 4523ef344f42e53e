import hashlib

import pytest
from lxml import etree

from hostwise_config.plugin_loading import load_plugins
from hostwise_config.settings.plugins import PluginEntry
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import Page, Plugin, Source

KEPT = object()
SOURCE = Source("http://www.a.co.uk/", {"tags": ["x", "Old"]}, hops=2)


def make(name, params):
    return load_plugins([PluginEntry(use=name, params=params)], Plugin, "plugins")[0]


@pytest.mark.parametrize(
    ("name", "params", "url", "expected"),
    [
        ("length", {"max_length": 10}, "http://a/b", KEPT),
        ("length", {"max_length": 10}, "http://a/bc", None),
        ("length", {"max_repeats": 2}, "http://a/a/b/a/?/a/", KEPT),
        ("length", {"max_repeats": 2}, "http://a/a/b/a/c/a", None),
        ("depth", {"max_depth": 3}, "http://a/", KEPT),
        ("depth", {"max_depth": 2}, "http://a/", None),
        ("host", {"same": "host"}, "https://www.a.co.uk:8/", KEPT),
        ("host", {"same": "host"}, "http://a.co.uk/", None),
        ("host", {"same": "domain"}, "http://b.a.co.uk/", KEPT),
        ("host", {"same": "domain"}, "http://b.co.uk/", None),
        ("host", {"allow": "Bücher.de"}, "http://www.xn--bcher-kva.de/", KEPT),
        ("host", {"allow": ["a.org"]}, "http://nota.org/", None),
        ("host", {"allow": ["a.org"], "deny": ["b.a.org"]}, "http://c.b.a.org./", None),
        ("regex", {"allow": "/docs/", "deny": [r"\.iso$"]}, "http://a/docs/b", KEPT),
        ("regex", {"allow": "/docs/", "deny": [r"\.iso$"]}, "http://a/docs/b.iso", None),
        ("regex", {"allow": "/docs/"}, "http://a/", None),
        ("regex_rules", {"rules": ["+ok", "-."]}, "http://a/ok", KEPT),
        ("regex_rules", {"rules": ["-no"]}, "http://a/", None),
        ("path_rules", {"everywhere": ["DenyPath x"]}, "http://x/?x", KEPT),
        ("path_rules", {"hosts": {"a": ["DenyPathQuery x"]}}, "http://a/?x", None),
        ("path_rules", {"metadata": {"tags=old": ["DenyPath ."]}}, "http://a/", None),
        ("rewrite", {"rules": [{"pattern": r"//m\.(\w)", "replacement": r"//\1"}]}, "http://m.a/", "http://a/"),
        ("remove_query_parameters", {"names": "utm_*"}, "http://a/?z=%2f+&utm%5Fa=1&b", "http://a/?z=%2f+&b"),
        ("remove_query_parameters", {"hashes": True}, "http://a/?a=" + "f" * 32, "http://a/"),
        ("remove_query_parameters", {"sort": True}, "http://a/?b=2&a&b=1", "http://a/?a&b=2&b=1"),
        ("source_metadata", {"deny": {"tags": "old"}}, "http://a/", None),
        ("source_metadata", {"deny": {"other": "old"}}, "http://a/", KEPT),
        ("sitemaps_only", {}, "http://a/", None),
    ],
)
def test_url_filters(name, params, url, expected):
    assert make(name, params).filter(url, SOURCE) == (url if expected is KEPT else expected)


@pytest.mark.parametrize(
    ("name", "params", "metadata", "via"),
    [
        ("depth", {"max_depth": 0}, {"max.depth": ["1"]}, "link"),
        ("depth", {"max_depth": 0}, {}, "redirect"),
        ("sitemaps_only", {}, {}, "sitemap"),
        ("sitemaps_only", {}, {"foundSitemap": False}, "link"),
    ],
)
def test_sources_that_are_exempt(name, params, metadata, via):
    assert make(name, params).filter("http://a/", Source("http://a/", metadata, 0, via)) == "http://a/"


HTML = b"""<base href="/b/"><title>A\n title</title><p class=x>one <!-- no --><b>two</b><p class=x data-to="c#d">three
<script type="application/ld+json">{broken</script>
<script type="application/ld+json">{"name": "\\ud800"}</script>
<script type="Application/LD+JSON"><!-- {"@graph": [{"a/b": 0}, {"author": [{"name": "N"}]}]} --></script>"""


def filtered(name, params, **metadata):
    page = Page("http://www.a.co.uk/", HTML, "", "text", metadata, [], etree.HTML(HTML))
    make(name, params).filter(page)
    return page


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("xpath", {"fields": {"t": ["//h1", "//title", "//p"], "none": "//h1"}}, {"t": "A title"}),
        ("xpath", {"fields": {"n": "count(//p)", "nan": "number(//p)"}}, {"n": 2}),
        ("css", {"fields": {"p": "p.x", "to": "P::attr(data-to)"}}, {"p": ["one two", "three"], "to": "c#d"}),
        ("css", {"fields": {"own": "p::text"}}, {"own": ["one", "three"]}),
        ("css", {"fields": {"t": "title", "h": "h1"}, "shape": "list"}, {"t": ["A title"], "h": []}),
        ("css", {"fields": {"p": "p.x", "h": "h1"}, "shape": "string"}, {"p": "one two\nthree", "h": ""}),
        (
            "xpath",
            {"fields": {"n": "count(//p)", "t": "//title"}, "shape": {"n": "string"}},
            {"n": "2", "t": "A title"},
        ),
        ("json_ld", {"fields": {"by": "/author/0/name", "n": "/a~1b", "no": "/name"}}, {"by": "N", "n": 0}),
        ("json_ld", {}, {"json_ld": [{"@graph": [{"a/b": 0}, {"author": [{"name": "N"}]}]}]}),
        ("signature", {}, {"signature": hashlib.md5(HTML).hexdigest()}),
        ("domain", {}, {"domain": "a.co.uk"}),
        ("domain", {"by_host": True, "key": "h"}, {"h": "www.a.co.uk"}),
        ("set_metadata", {"values": {"a": 1}}, {"a": 1}),
        (
            "collections",
            {"collections": [{"name": "a", "include": ".+"}, {"name": "b", "include": ".+", "exclude": ".+uk/"}]},
            {"collections": ["a"]},
        ),
    ],
)
def test_parse_filters(name, params, expected):
    assert filtered(name, params).metadata == expected


@pytest.mark.parametrize(
    ("html", "selector", "expected"),
    [
        ("<table><tr><th>a<th>b<tr><td>c<br>d</table>tail", "table", "a b c d"),
        ("<div><h2>a</h2>b<b>c</b><script>no</script>d<p>2<sup>31</sup></div>", "div", "a bcd 2³¹"),
        ("<base href=/b/><a href=' c#d '>", "a::attr(href)", "http://a/b/c#d"),
        ("<a href=mailto:a@b.test title=c>", "a::attr(href), a::attr(title)", ["mailto:a@b.test", "c"]),
        ("<img srcset='c.png, /d,e.png 2x'>", "img::attr(srcset)", "http://a/c.png, http://a/d,e.png 2x"),
    ],
)
def test_selected_words_stay_apart_and_urls_become_absolute(html, selector, expected):
    page = Page("http://a/", b"", "", "", {}, [], etree.HTML(html))
    make("css", {"fields": {"found": selector}}).filter(page)
    assert page.metadata == {"found": expected}


def test_a_shape_needs_its_field():
    with pytest.raises(InputError, match="'b' is not one of the fields"):
        make("css", {"fields": {"a": "p"}, "shape": {"b": "list"}})


def test_filters_that_read_metadata():
    assert filtered("split_values", {"keys": ["k", "gone"]}, k=["a, b,", "c"]).metadata == {"k": ["a", "b", "c"]}
    signed = filtered("signature", {"use_text": True, "previous_key": "old"}, signature="1").metadata
    assert signed == {"old": "1", "signature": hashlib.md5(b"text").hexdigest()}


def test_extra_links_follow_the_base_and_come_once():
    page = filtered("extra_links", {"xpath": "//@data-to", "css": "p::attr(data-to)"})
    assert [link.url for link in page.outlinks] == ["http://www.a.co.uk/b/c"]


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("regex", {"deny": "("}, "not a valid regex"),
        ("regex_rules", {"rules": ["a"]}, r"expected \+ or -"),
        ("rewrite", {"rules": [{"pattern": "a", "replacement": r"\1"}]}, "group 1"),
        ("host", {"deny": "https://a.org"}, "expected a host name"),
        ("host", {"deny": "a.org:81"}, "expected a host name"),
        ("xpath", {"fields": {"a": "//["}}, "not XPath"),
        ("css", {"fields": {"a": "p["}}, "not a CSS selector"),
        ("css", {"fields": {"a": "p::before"}}, "may end only in"),
    ],
)
def test_bad_parameters_fail_at_start_up(name, params, expected):
    with pytest.raises(InputError, match=expected):
        make(name, params)


def test_pages_do_not_share_the_values_that_are_set():
    setter, pages = make("set_metadata", {"values": {"tags": []}}), [Page("", b"", "", "", {}, []) for _ in range(2)]
    for page in pages:
        setter.filter(page)
        page.metadata["tags"].append("own")
    assert [page.metadata for page in pages] == [{"tags": ["own"]}] * 2
