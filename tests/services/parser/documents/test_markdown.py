"""The Markdown of a page, rendered again, has the page's structure and text."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hostwise_parser.documents.main_content import main_content
from hostwise_parser.documents.main_content.blocks import Head
from hostwise_parser.readers.html.tree import build
from hostwise_parser.readers.references import absolute

RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def markdown_of(body):
    root = build(f"<main>{body}</main>")
    return main_content(root, Head(), lambda reference: absolute("http://site.test/dir/page", reference))


CASES = {
    "headings": ("<h1>A</h1><h3><b>B</b> in C#</h3>", "# A\n\n### B in C\\#"),
    "anchor after a heading": ('<h2>A<a class=headerlink href="#a">¶</a></h2>', "## A"),
    "anchor before a heading": ('<h2><a href="#a">#</a> A</h2>', "## A"),
    "anchor with words": ('<h2>Tides <a class=anchor href="#a">Permalink</a></h2>', "## Tides"),
    "heading that is its own anchor": ('<h2><a class=anchor href="#a">Tides</a></h2>', "## Tides"),
    "code of several lines": ("<div><code>if <b>a</b>:\n  b</code> </div>", "```\nif a:\n  b\n```"),
    "code that wraps in a sentence": ("<p><code>ls\n  -l</code> lists", "`ls -l` lists"),
    "emphasis": ("<p>a <b>b </b><i>c</i> <s>d</s> <b><i>e</i></b>", "a **b** *c* ~~d~~ ***e***"),
    "emphasis that would not parse": ("<p>a<b>(b)</b>c", "a(b)c"),
    "line breaks": ("<p>a<br>b<br> <br>c", "a  \nb\n\nc"),
    "links": ('<p>See <a href="../a (1)#b c">this</a>.', "See [this](http://site.test/a%20\\(1\\)#b%20c)."),
    "link within the page": ('<p>See <a href="#b">below</a>', "See [below](http://site.test/dir/page#b)"),
    "script as a link": ('<p>Do <a href=" JavaScript:go()">this</a>', "Do this"),
    "link after an exclamation": ('<p>Go!<a href="/a">now</a>', "Go\\![now](http://site.test/a)"),
    "link around blocks": (
        "<a href=/a><h2>A</h2><p>b</p></a>",
        "## [A](http://site.test/a)\n\n[b](http://site.test/a)",
    ),
    "image": ('<p>a</p><img src=i.png alt="A [b]"><p>c', "a\n\n![A \\[b\\]](http://site.test/dir/i.png)\n\nc"),
    "image alone": ("<img src=/i.png alt=A>", "![A](http://site.test/i.png)"),
    "image that a script loads": (
        '<p>a</p><img src="data:," data-src=/i.png><noscript><img src=/i.png></noscript>',
        "a\n\n![](http://site.test/i.png)",
    ),
    "tracking pixel": ("<p>a<img src=/i.gif width=1 height=1>", "a"),
    "nested lists": ("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
    "list's start": ("<ol start=9><li>a<li><p>b<p>c</ol>", "9. a\n10. b\n\n    c"),
    "sublist after its item": ("<ol><li>a</li><ul><li>b</ul><li>c</ol>", "1. a\n   - b\n2. c"),
    "items' own numbers": ("<ol><li>a<li value=7>b<li>c</ol>", "1. a\n7. b\n8. c"),
    "countdown": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "two lists": ("<ul><li>a</ul><ul><li>b</ul>", "- a\n\n* b"),
    "quotes": ("<blockquote><p>a<p>b<blockquote>c</blockquote></blockquote>", "> a\n>\n> b\n>\n> > c"),
    "code": ('<pre><code class="language-c++">a\n\n    *b*\n</code></pre>', "```c++\na\n\n    *b*\n```"),
    "code in a list": ("<ul><li>a<pre>b\n  c</pre></ul>", "- a\n\n  ```\n  b\n    c\n  ```"),
    "code with a fence": ("<pre>```\na</pre>", "````\n```\na\n````"),
    "code from Sphinx": ("<div class=highlight-sql><div><pre><span>a</span> b</pre></div></div>", "```sql\na b\n```"),
    "code with a box for each line": (
        "<pre data-lang=go><button>Copy</button><div><span class=lineno>1</span>a</div><div>\tb</div></pre>",
        "```go\na\n\tb\n```",
    ),
    "code with a span for each line": (
        "<pre><code class='hljs go'><span class=line><span class=linenumber>1</span>a</span><span class=line> b</span>"
        "\n<span class=line>c</span></code></pre>",
        "```go\na\n b\nc\n```",
    ),
    "code beside line numbers": ("<table><tr><td class=linenos><pre>1</pre><td><pre>a</pre></table>", "```\na\n```"),
    "code in a line": ("<p>a <code>`b` *c*</code>", "a `` `b` *c* ``"),
    "emphasis in code": ("<p><code>--to=<i><code>file</code></i></code>", "`--to=file`"),
    "table": (
        "<table><caption>T</caption><tr><th>a<th>b<th>c<tr><td>1|2<td><td><p>3<p>4</table>",
        "T\n\n| a | b | c |\n| --- | --- | --- |\n| 1\\|2 |  | 3 4 |",
    ),
    "table with spans and no header": (
        "<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>",
        "|  |  |  |\n| --- | --- | --- |\n| a | b |  |\n|  | c | d |",
    ),
    "table for layout": ("<table><tr><td><h1>A</h1><p>b<td>c</table>", "# A\n\nb\n\nc"),
    "superscripts": ("<p>2<sup>31</sup> 2<sup>n+1</sup> 1<sup>st</sup> H<sub>2</sub>O", "2³¹ 2^(n+1) 1st H₂O"),
    "formula": ('<p>a <math alttext="x^2"><mi>x</mi><mn>2</mn></math>', "a `x^2`"),
    "soft hyphen": ("<p>lit&shy;eral snake_case AT&amp;T rocks", "literal snake_case AT&T rocks"),
    "neighbours": ("<div><span>Price</span><span>12</span></div><p><span>T</span>ide", "Price 12\n\nTide"),
    "neighbours that are no words": ("<p><span>-h</span><span><span>,</span></span> b", "-h, b"),
    "what is not shown": ("<p>a<span hidden>b</span><script>c</script></p><p style='display: none'>d", "a"),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_markdown(body, expected):
    assert markdown_of(body) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tfoot><tr><td>c<td>d</tfoot><tbody><tr><td>a<td>b", "| a | b |\n| c | d |"),
        ("<tr><td rowspan=0>a<td>b<tr><td>c", "| a | b |\n|  | c |"),
        ("<tr><td rowspan=9>a<td>b<tbody><tr><td>c<td>d", "| a | b |\n| c | d |"),
        ("<tr><td rowspan=2>a<td rowspan=2>b<tr></tr><tr><td>c<td>d", "| a | b |\n| c | d |"),
        ("<tr><td>a<td style='display: none'>key<td>b", "| a | b |"),
        ("<tr class=cookie><td class=gutter>a<td class=share>b", "| a | b |"),
    ],
)
def test_every_value_stays_in_its_column(rows, expected):
    assert markdown_of(f"<table><tr><th>A<th>B</tr>{rows}</table>") == f"| A | B |\n| --- | --- |\n{expected}"


def test_a_header_that_ends_in_an_empty_cell():
    assert markdown_of("<table><tr><th>A<th>B<td><tr><td>a<td>b<td>c</table>").startswith("| A | B |  |\n| ---")


_BITS = [*"*_`~[]()<>!#-+=|\\&;:. a1", "1. ", "&amp;", "<b>", "---", "```", "http://a.test", "é"]
_TEXT = st.lists(st.sampled_from(_BITS), min_size=1, max_size=6).map("".join)
_INLINE = st.sampled_from(["{}", "{}", "<b>{}</b>", "<i>{}</i>", "<code>{}</code>", "<a href=/a>{}</a>", "<br>{}"])
_AROUND = {
    "<p>{}": {"p"},
    "<h2>{}</h2>": {"h2"},
    "<ul><li>{}</ul>": {"ul", "li"},
    "<blockquote>{}</blockquote>": {"blockquote", "p"},
    "<table><tr><th>{}<th></table>": {"table", "thead", "tr", "th"},
}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(list(_AROUND)), st.lists(st.tuples(_INLINE, _TEXT), min_size=1, max_size=4))
def test_text_that_looks_like_markup_stays_text(around, parts):
    parts = [(tag, text) for tag, text in parts if not ("<a" in tag and text.strip() == "#")]
    markdown = markdown_of(around.format("".join(tag.format(html.escape(text)) for tag, text in parts)))
    shown = build(RENDERER.render(markdown)).select_one("body")
    assert "".join(shown.text.split()) == "".join("".join(text for _, text in parts).split()), markdown
    assert {node.tag for node in shown.iter_elements()} <= _AROUND[around] | {"strong", "em", "code", "a", "br"}


@pytest.mark.parametrize("tag", ["<div>", "<blockquote>", "<ul><li>", "<table><tr><td>", "<span>"])
def test_deep_nesting_keeps_the_text_and_stays_short(tag):
    markdown = markdown_of(f"{tag}word " * 1500)
    assert "word" in markdown and len(markdown) < 1500 * 60


def test_spans_cannot_make_a_table_huge():
    assert len(markdown_of("<table>" + "<tr><th colspan=9999 rowspan=9999>a<td>b" * 20)) < 20 * 500
