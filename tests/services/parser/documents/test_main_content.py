"""The main content of made-up pages of each kind, small ones and those that the model judges."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

from hostwise_parser.documents.main_content import main_content
from hostwise_parser.documents.main_content.blocks import Head, lay_out
from hostwise_parser.documents.main_content.features import describe
from hostwise_parser.documents.main_content.model import Judgement, judgement
from hostwise_parser.documents.main_content.network import Surroundings
from hostwise_parser.documents.main_content.tokens import WORDS, tokenize
from hostwise_parser.documents.main_content.vocabulary import KINDS as PAGE_KINDS
from hostwise_parser.readers.html.tree import build

SENTENCES = (
    "The tide tables are worked out a year ahead, and the harbour master checks them against the gauge.",
    "When the wind has blown from the west for some days, the water stands higher than the tables say.",
    "Boats that draw more than two metres should wait outside until the flood has run for an hour.",
)


def prose(number):
    return f"{' '.join(SENTENCES[number % 3 :] + SENTENCES[: number % 3])} That was remark {number}."


def links(word, count):
    return "<ul>" + "".join(f"<li class=item><a href=/{word}{n}>{word} {n}</a>" for n in range(count)) + "</ul>"


def framed(content, menu_items):
    return f"""<div class=cookie-banner><p>FRAME We use cookies to improve your experience.<button>Accept</button></div>
    <header><a href=/>FRAME Harbour</a><div class=menu>{links("FRAME", menu_items)}</div></header>
    <nav>{links("FRAME", 3)}</nav><div class="page has-sidebar"><div id=content><h1>Tides</h1>{content}</div>
    <div class=sidebar><h3>FRAME Popular</h3>{links("FRAME", menu_items)}</div></div>
    <footer><p>FRAME © 2026 Harbour. All rights reserved.</footer>"""


KINDS = {
    "article": (
        f"<p>{prose(0)}<figure><img src=/g.png alt=Gauge></figure><h2>Springs</h2><p>{prose(1)}<p>Wait.<p>{prose(2)}",
        ["remark 0", "![Gauge]", "## Springs", "Wait.", "remark 2"],
    ),
    "refrain": (f"<p>{prose(0)}" * 12, [f"{prose(0)}\n\n" * 11]),
    "documentation": (
        f"<p>{prose(0)}<h2>Use</h2><pre>tide()</pre><ul><li>high<li>low</ul><p>{prose(1)}"
        "<table><tr><th>Key<th>Default<tr><td>port<td>1</table><h2>Limits</h2><pre>ebb()</pre>",
        ["## Use", "tide()", "- low", "| port | 1 |", "## Limits", "ebb()"],
    ),
    "forum": (
        "".join(f"<div class=post><b>user{n}</b><div class=message><p>{prose(n)}</div></div>" for n in range(4)),
        [f"remark {n}" for n in range(4)],
    ),
    "product": (
        f"<div class=product-description><p>{prose(0)}<ul><li>Brass case<li>Two dials</ul></div>",
        ["remark 0", "- Two dials"],
    ),
    "listing": (
        "".join(f"<article><h2><a href=/{n}>Notice {n}</a></h2><p>{prose(n)}</article>" for n in range(5)),
        ["[Notice 0]", "[Notice 4]", "remark 4"],
    ),
}


def content_of(page, head=None):
    head = head or Head("Tides | Harbour")
    return main_content(build(page), head, lambda path: f"http://site.test{path}")


@pytest.mark.parametrize("menu_items", [2, 30], ids=["by markup", "by the model"])
@pytest.mark.parametrize(("content", "wanted"), KINDS.values(), ids=KINDS)
def test_content_is_kept_and_the_frame_is_not(content, wanted, menu_items):
    markdown = content_of(framed(content, menu_items))
    assert [part for part in ["# Tides", *wanted] if part not in markdown] == []
    assert "FRAME" not in markdown


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("", ""),
        ("Only words", "Only words"),
        ("<nav><a href=/a>A</a></nav>", ""),
        ("<header><p>All that there is</header>", "All that there is"),
        ("<nav><a href=/a>A</a><main><p>The nav is never closed", "The nav is never closed"),
        ("<form><p>A form around the page</form><footer>c</footer>", "A form around the page"),
        ("<a href=/a>A</a> | <a href=/b>B</a><p>A menu with no name", "A menu with no name"),
        ("<dl><dt id=http.cookies.Jar>class Jar<dd>" + SENTENCES[0], f"class Jar\n\n{SENTENCES[0]}"),
        ("<ul><li><a href=/a>Only links</a></ul>", "- [Only links](http://site.test/a)"),
    ],
)
def test_small_pages(page, expected):
    assert content_of(page) == expected


@pytest.mark.parametrize("frame", ["<footer>{}</footer>", "<div role=dialog>{}</div>"])
def test_a_notice_after_the_content_goes_though_it_has_a_title(frame):
    terms = frame.format(f"<h1>Terms of service</h1>{''.join(f'<p>{prose(n)}' for n in range(30))}")
    assert content_of(f"<h1>Tides</h1><p>{SENTENCES[0]}</p>{terms}") == f"# Tides\n\n{SENTENCES[0]}"


def test_a_dialog_with_the_only_title_holds_the_content():
    page = f"<p>Harbour</p><div role=dialog><h1>Tides</h1><p>{SENTENCES[0]}</div>"
    assert SENTENCES[0] in content_of(page)


@pytest.mark.parametrize("references", ["<p>{}</p>", "<div><span>{}</span></div>"])
def test_a_manual_keeps_its_title_and_its_notes(references):
    contents = "".join(f'<dt><a href="#{n}">Section {n}</a>' for n in range(8))
    sections = "".join(f"<div class=sect2><h3>Part {n}</h3><p>{prose(n)}</div>" for n in range(24))
    ending = f"<h3>See also</h3>{references.format('<a href=/gauge>Gauges</a>')}<p class=footnote>[1] In summer."
    markdown = content_of(f"<div class=sect1><h2>Tides</h2><dl class=toc>{contents}</dl>{sections}{ending}</div>")
    assert markdown.startswith("## Tides\n\n")
    assert markdown.endswith("### See also\n\n[Gauges](http://site.test/gauge)\n\n\\[1\\] In summer.")


def test_a_manual_loses_the_tables_that_lead_to_its_other_pages():
    steps = "<table><tr><th colspan=2>Tide tables<tr><td><a href=/p>Prev</a><td><a href=/n>Next</a></table>"
    rows = "".join(f"<tr><td class=name><code>port{n}</code><td class=about><p>{prose(n)}" for n in range(12))
    content = f"<div class=sect1><h2>Tides</h2><p>{prose(0)}<table><tr><th>Column<th>Use{rows}</table></div>"
    markdown = content_of(f"<div class=navheader>{steps}</div>{content}<div class=navfooter>{steps}</div>")
    assert "`port11`" in markdown
    assert "Prev" not in markdown


def judged(page, chance_of, least=0.5, kind="documentation"):
    """The content, if the model gave each block that chance."""

    def judge(layout, head):
        return Judgement([*map(chance_of, layout.texts)], least, kind, [False] * len(layout.texts))

    return main_content(build(page), Head("Tides"), lambda _: None, SimpleNamespace(judge=judge))


def test_a_cell_is_no_label_of_the_links_beside_it():
    rows = "".join(f"<tr><td>Berth {n}<td>{links('Boat', 8)}" for n in range(4))
    markdown = judged(f"<table>{rows}</table>", lambda block: float(not block.link_length), kind="listing")
    assert markdown.split("\n\n") == [f"Berth {n}" for n in range(4)]


@pytest.mark.parametrize(("chance", "has_content"), [(0.01, False), (0.1, True)])
def test_a_page_gives_no_markdown_only_if_every_block_is_ruled_out(chance, has_content):
    def judge(layout, head):
        chances = np.full(len(layout.texts), chance)
        return judgement(describe(layout, head), head, np.zeros(len(PAGE_KINDS)), chances)

    shell = "".join(f"<div class=layout{n}>" for n in range(25)) + "<p>Opens in a new window.<p>Skip to the cart."
    assert bool(main_content(build(shell), Head(), lambda _: None, SimpleNamespace(judge=judge))) == has_content


def test_a_line_that_several_offers_have_in_common_stays_with_each():
    offers = "".join(f"<div class=room><div><h2>Room {n}</h2><p>{SENTENCES[0]}</div></div>" for n in range(25))
    assert judged(offers, lambda _: 1, kind="service").count(SENTENCES[0]) == 25


def test_a_low_threshold_does_not_let_in_all_that_is_between_the_kept_blocks():
    page = f"<p>{prose(0)}{f'<p>FRAME {SENTENCES[0]}' * 30}<p>{prose(1)}"
    markdown = judged(page, lambda block: 0.001 if "FRAME" in block.text else 0.04, 0.04, "product")
    assert markdown == f"{prose(0)}\n\n{prose(1)}"


@pytest.mark.parametrize(("forum", "kept"), [(0.35, [True] * 4), (0.1, [True, True, True, False])])
def test_a_thread_that_claims_to_be_an_article_keeps_its_nested_replies(forum, kept):
    posts = "".join(f"<div class=comment><p>{prose(n)}</p>" for n in range(4))
    head = Head("Tides", kind="article", has_date=True)
    kinds = np.array([{"article": 0.6, "forum": forum}.get(kind, 0) for kind in PAGE_KINDS])
    page = describe(lay_out(build(posts)), head)
    chances, least, kind, _ = judgement(page, head, kinds, np.array([0.9, 0.9, 0.6, 0.3]))
    assert [chance >= least for chance in chances] == kept
    assert (kind == "story") != all(kept)


@pytest.mark.parametrize("keeps_links", [False, True])
def test_the_label_of_a_list_of_links_stays_only_with_the_list(keeps_links):
    page = f"<div><h2>Tides</h2><div><p><b>Table of Contents</b></p>{links('Part', 30)}</div><p>{prose(0)}</div>"
    markdown = judged(page, lambda block: float(keeps_links or not block.link_length))
    assert ("Table of Contents" in markdown, "Part 1" in markdown) == (keeps_links, keeps_links)
    assert markdown.startswith("## Tides")


NEWS = (
    "The harbour will close for a week in May, the council said on Tuesday, after a survey found cracks in the quay.",
    "Engineers had warned last year that winter storms were washing out the stones at the foot of the northern wall.",
    "Fishermen said that they had not been consulted, and that the closure would come at their busiest time of year.",
    "A spokesman for the council told reporters that boats could land their catch at the next town in the meantime.",
    "The repairs are expected to cost about two million, of which the government has promised to pay more than half.",
    "It is the third time in a decade that the port has been shut, and some residents fear it will not be the last.",
)
HEADLINE = "Harbour to close for repairs"


def story(title):
    body = [f"<p>{paragraph}</p>" for paragraph in NEWS]
    body[1] += "<figure><img src=/q.png alt=Quay><figcaption>The quay at low water last week.</figcaption></figure>"
    body[2] += "<p>Read more: <a href=/ferry>Ferry fares will rise again next spring</a></p><h2>The cost</h2>"
    body[4] += "<figure><table><tr><th>Wall<th>Cost<tr><td>North<td>2</table></figure>"
    content = f"""<article class=post><h1>{HEADLINE}</h1><div class=entry-content><p>By Ann Marsh</p>{"".join(body)}
    </div></article><div class=comments><div class=comment><p>{prose(0)}</div></div>"""
    head = Head(title, kind="article", has_author=True, has_date=True)
    return content_of(framed(content, 30).replace("<h1>Tides</h1>", ""), head).split("\n\n")


def test_a_blog_post_keeps_the_table_and_the_code_that_it_ends_with():
    ending = "<h2>Results</h2><table><tr><th>A<th>B<tr><td>1<td>2</table><pre>ebb()</pre>"
    page = framed("".join(f"<p>{paragraph}</p>" for paragraph in NEWS) + ending, 30)
    markdown = content_of(page, Head("Tides", kind="article", has_author=True, has_date=True))
    assert markdown.endswith("## Results\n\n| A | B |\n| --- | --- |\n| 1 | 2 |\n\n```\nebb()\n```")


def test_a_story_gives_its_body_alone():
    image, table = "![Quay](http://site.test/q.png)", "| Wall | Cost |\n| --- | --- |\n| North | 2 |"
    assert story(f"{HEADLINE} | Coast News") == [*NEWS[:2], image, NEWS[2], "## The cost", *NEWS[3:5], table, NEWS[5]]


def test_a_story_keeps_a_headline_that_its_title_lacks():
    assert story("Coast News")[:2] == [f"# {HEADLINE}", NEWS[0]]


def test_a_run_of_three_words_is_a_repeat_the_second_time():
    tokens = tokenize(["high water at noon", "", "so High water at dusk"], WORDS)
    assert (tokens.counts.tolist(), tokens.sums(tokens.repeats()).tolist()) == ([4, 0, 5], [0, 0, 1])


def test_nothing_is_left_that_holds_the_tree():
    content_of(page := framed(KINDS["documentation"][0], 30))
    gc.collect()
    content_of(page)
    assert gc.collect() == 0


def test_a_page_too_large_for_the_model_is_kept_whole():
    assert content_of("<p>word" * 20_001).count("word") == 20_001


def test_a_block_hears_its_neighbours_its_boxes_the_page_and_its_like():
    page = describe(lay_out(build("<div><h2>a</h2><p>b</div><div><h2>c</h2><p>d</div>")), Head())
    means = Surroundings(page).means(np.array([[2], [4], [8], [16]], np.float32))
    assert means[[0, 3]] == pytest.approx(np.array([[0, 4, 3, 7.5, 7.5, 5], [8, 0, 12, 7.5, 7.5, 10]]))
