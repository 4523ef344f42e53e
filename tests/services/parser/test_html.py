import pickle
import re
from random import Random

import pytest

from hostwise_parser.readers.dom import build_dom
from hostwise_parser.readers.location import redirect_target
from hostwise_parser.readers.tangles import flatten, is_tangled
from support.reading import SITE, paths, read_page

LINKS = [
    ('<a href="\n\t /trimmed\n "></a><a href="/wrap\nped"></a><a href="/a b"></a>', "/trimmed /wrapped /a%20b"),
    ('<a href="../../top"></a><a href="/a/./../top#end"></a><a href="/b/%2e%2e/top"></a>', "/top"),
    ('<a href="/on%252Foff"><a href="/a%2Cb"><a href="/a//b"><a href="c//d">', "/on%252Foff /a%2Cb /a//b /dir/c//d"),
    ('<a href="/v?id=7:i&amp;b=&amp;a"><a href="/v?f[s]=m|l&copy=1">', "/v?id=7:i&b=&a /v?f[s]=m|l&copy=1"),
    ('<a href="http://[x/"><a href=" JavaScript:f()"><a href="mailto:a@b"><a><a href="file:///a"><a href=/z>', "/z"),
    ('<a href="#top"><a href=""><a href><a href="page#x"><a href="?q"><a href="http:?r">', "/dir/page?q /dir/page?r"),
    ('<a href="a #b"><a href="\\b\\c"><a href="."><a href="x/..">', "/dir/a%20 /b/c /dir/"),
    ('<a href="http://u:p@site.test/in"><a href="ftp://files.test/f">', "/in ftp://files.test/f"),
    ('<a href="HTTP://BÜCHER.test:80">', "http://xn--bcher-kva.test/"),
    ('<base target=_top><base href="../help/"><base href="/2/"><a href=faq><a href="?p">', "/help/faq /help/?p"),
    ('<a href=x></a><base href="/b/"><a href="#top">', "/b/x /b/"),
    ('<svg><g><base href="/svg/"/></g></svg><math><base href="/math/"/></math><a href=x>', "/dir/x"),
    ('<svg><base href="/svg/"></base></svg><base href="/b/"><a href=x>', "/b/x"),
    ('<svg><foreignObject><base href="/b/"></foreignObject></svg><a href=x>', "/b/x"),
    ('<svg><p>The icon was left open<base href="/b/"><a href=x>', "/b/x"),
    ('<base href="javascript:0"><a href=x>', "/dir/x"),
    ('<!--><A HREF=/bare/>1</A><a/href="/slash"><a href="/first" href="/dup">', "/bare/ /slash /first"),
    ('<!-- <a href=/c> --!><textarea><a href=/t></textarea><a title="a>b"href="/tight">', "/tight"),
    ("<script>'<a href=/s>'</script><style><a href=/y></style><title><a href=/t></title><a href=/a>", "/a"),
    ("<html><body></body></html><a href=/late></a><html><body><a href=/later>", "/late /later"),
    ("<map><area href=/area></map><iframe src=/frame></iframe>", "/area /frame"),
    ("<frameset><frame src=/a><frame src=/b><noframes><a href=/c>c</a></noframes></frameset>", "/a /b /c"),
    ("<head><noscript><a href=/a>a</a></noscript></head><noscript><a href=/b>b</a></noscript>", "/a /b"),
    ("<template><a href=/a></a><a href='/{{id}}'></a><template><a href=/b></a></template></template>", "/a /b"),
    ('<iframe srcdoc="<a href=/inner>x</a>"></iframe>', "/inner"),
    ('<svg><title/><a xlink:href="/s"><text>s</text></a></svg><a href=/after>', "/s /after"),
    ("<table><a href=/fostered>x</a><tr><td><a href=/cell></table>", "/fostered /cell"),
    ("<link rel=canonical href=/c><link rel='ALTERNATE' href=/f><link rel=next href=/n>", "/c /f /n"),
    ("<link rel=preconnect href=//cdn.test><link rel='alternate stylesheet' href=/s><form action=/f>", ""),
    ("<META CONTENT=\"0 ; URL = '/landing'\" HTTP-EQUIV=Refresh>", "/landing"),
    ('<meta http-equiv=refresh content="1.5,/a;b"><meta http-equiv=refresh content="30">', "/a;b"),
]

EMBEDS = [
    ('<img srcset="/w_4,h_3/a 40w,/w_8,h_6/a 80w"><img srcset="/b, /c 2x,, /d">', "/w_4,h_3/a /w_8,h_6/a /b /c /d"),
    ('<img src=""><img src="data:,x"><img src=" DATA:,x"><img src=/a><img src="/a#b">', "/a"),
    ("<video src=/v poster=/p><source src=/s><track src=/t></video><audio src=/a></audio>", "/v /p /s /t /a"),
    ("<object data=/o></object><embed src=/e><input type=IMAGE src=/i><input src=/no>", "/o /e /i"),
    ("<link rel='shortcut icon' href=/i><link rel=preload imagesrcset='/a 1x, /b 2x'>", "/i /a /b"),
    ("<script src=/s></script><iframe src=/f></iframe><link rel=StyleSheet href=/c>", "/s /f /c"),
    ('<body background=/b><p style="background:URL(&quot;/p&quot;)"><style>@import "/i";</style>', "/b /i /p"),
    ('<svg><image href="/i"/><use xlink:href="/u#a"/><use href="#b"/><feImage href="/f"/></svg>', "/i /u /f"),
    ("<noscript><img src=/n></noscript><template><img src=/t><img src='${x}'></template>", "/n /t"),
]

TEXTS = [
    ("<title>T</title><h2>Hours</h2><span>un<b>bro</b>ken</span>", "Hours unbroken"),
    ("<p>Seen<script>var x</script> too<style>p{}</style><!-- no --></p>after", "Seen too after"),
    ("a<br>b<hr>c<ul><li>d<li>e</li>f</ul>g", "a b c d e f g"),
    ("a<table><caption>b<tr><th>c<td>d<tr><td>e</table>f", "a b c d e f"),
    ("<select><option>a<option>b</select><button>c</button>d", "a b c d"),
    ("a <template>no</template><iframe>no</iframe><svg><title>no</title><desc>no</desc></svg>b", "a b"),
    ("  a \t\r\n b   c    d&nbsp;e &lt;f&gt; 1 < 2 ", "a b c d\xa0e <f> 1 < 2"),
    ("", ""),
    ("<svg><text>a</text><text>b</text></svg>", "a b"),
    (" a\tb \n c   d\xa0" * 30, " ".join(["a b c d\xa0"] * 30)),
]


@pytest.fixture(params=["as written", "flattened"])
def read_html(request):
    return lambda html: read_page(html if request.param == "as written" else flatten(html.encode()))


@pytest.mark.parametrize(("html", "links"), LINKS)
def test_links(read_html, html, links):
    assert paths(read_html(html).links) == links


@pytest.mark.parametrize(("html", "embeds"), EMBEDS)
def test_embeds(read_html, html, embeds):
    assert paths(read_html(html).embeds) == embeds


@pytest.mark.parametrize(("html", "text"), TEXTS)
def test_text(read_html, html, text):
    assert read_html(html).text == text


@pytest.mark.parametrize(
    ("html", "field", "value"),
    [
        ("<svg><title>Icon</title></svg><title> A &amp;\n B </title><title>2</title>", "title", "A & B"),
        ("<svg><title>Icon</title></svg>", "title", ""),
        ("<html lang=fr-CA><meta http-equiv=content-language content=de>", "language", "fr-CA"),
        ("<meta http-equiv=Content-Language content='de, en'>", "language", "de"),
        ("<meta property=og:description content=b><meta name=Description content=' a '>", "description", "a"),
        ("<link rel=canonical href=page><link rel=canonical href=/2>", "canonical_url", f"{SITE}/dir/page"),
        ("<meta http-equiv=refresh content='0;url=/to'>", "refresh", f"{SITE}/to"),
        ("<meta http-equiv=refresh content='9;url=page'>", "refresh", None),
        ("<meta http-equiv=refresh content='600;url=/timed-out'>", "refresh", None),
        ("<a href=/a></a><a href=/a><div>b</div>c</a><a href=/a>d</a>", "links", {f"{SITE}/a": "b c"}),
        ("<a href=/a><img alt=Home></a>", "links", {f"{SITE}/a": "Home"}),
        ("<a rel='ugc NoFollow' href=/a>a<a rel=nofollow href=/b>b<a href=/b>", "nofollow_links", {f"{SITE}/a"}),
        ("<a href=/a>a</a><a rel=nofollow href=/a>a</a>", "nofollow_links", set()),
        ("<div id=app></div><script src=/a.js></script>", "script_built", True),
    ],
)
def test_fields(read_html, html, field, value):
    assert getattr(read_html(html), field) == value


def test_xhtml_escapes_in_code_and_text():
    style = "<style>a{background:url(/a?b&amp;c)}<![CDATA[b{background:url(/d?e&amp;f)}]]></style>"
    reading = read_page(f"<html>{style}<p><![CDATA[<b>&amp;]]></p></html>", "application/xhtml+xml")
    assert (paths(reading.embeds), reading.text) == ("/a?b&c /d?e&amp;f", "<b>&amp;")


@pytest.mark.parametrize(
    ("header", "html", "noindex", "nofollow"),
    [
        ("", '<META NAME="Robots" CONTENT="NONE">', True, True),
        ("", "<meta name=robots content=index><meta name=robots content='noindex,follow'>", True, False),
        ("", "<body><p>x<meta name=HostWise content='noarchive nofollow'>", False, True),
        ("", "<!-- <meta name=robots content=none> --><meta name=otherbot content=none>", False, False),
        ("", "<meta name=robots content='max-image-preview: none'>", False, False),
        ("", "<template><meta name=robots content=none></template>", False, False),
        ("otherbot: noindex, nofollow", "", False, False),
        ("noarchive\nHostwise: nofollow", "", False, True),
        ("otherbot: nofollow\nnoindex", "", True, False),
        ("otherbot: noindex, hostwise: nofollow", "", False, True),
        ("max-image-preview:none, max-snippet: 5, nofollow", "", False, True),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 PST, noindex", "", True, False),
    ],
)
def test_robots_directives(header, html, noindex, nofollow):
    reading = read_page(html, headers={"x-robots-tag": header})
    assert (reading.noindex, reading.nofollow) == (noindex, nofollow)
    ignored = read_page(html, headers={"x-robots-tag": header}, obey_header=False, obey_meta=False)
    assert not ignored.noindex and not ignored.nofollow


def test_headers_count_on_any_type():
    link = '</a,b>; title="x, rel=icon"; rel="next", </s>; rel=preload\n</c>; REL=canonical, </h>; rel=preconnect'
    headers = {"refresh": "0; url=/r\xe9", "link": link, "x-robots-tag": "noindex", "content-language": "sv"}
    reading = read_page("%PDF-", "application/pdf", headers=headers)
    assert (reading.kind, paths(reading.links), paths(reading.embeds)) == ("other", "/r%E9 /a,b /c", "/s")
    assert (reading.refresh, reading.canonical_url) == (f"{SITE}/r%E9", f"{SITE}/c")
    assert reading.noindex and reading.language == "sv"
    assert pickle.loads(pickle.dumps(reading)) == reading


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("/r\xe9cit", f"{SITE}/r%E9cit"),
        ("/r\xc3\xa9?q=\xc3\xa0", f"{SITE}/r%C3%A9?q=%C3%A0"),
        ("//b\xc3\xbccher.test", "http://xn--bcher-kva.test/"),
        ("/salt%26pepper#x", f"{SITE}/salt%26pepper"),
        ("/a\n/b", f"{SITE}/a"),
        ("?", f"{SITE}/page?"),
        (" ", None),
        ("http://[", None),
        ("javascript:x", None),
    ],
)
def test_redirect_target(location, target):
    assert redirect_target(f"{SITE}/page", location) == target


@pytest.mark.parametrize("media_type", ["application/xhtml+xml", "text/xml", None])
@pytest.mark.parametrize("prefix", ["", "h:"])
def test_xhtml(media_type, prefix):
    xhtml = (
        '<?xml version="1.0"?><@html xmlns%s="http://www.w3.org/1999/xhtml"><@head><@title/><@script src="/a.js"/>'
        '</@head><@body><@textarea/><@a href="/next">x&nbsp;<![CDATA[<y>]]></@a></@body></@html>'
    ) % (":h" if prefix else "")
    reading = read_page(xhtml.replace("@", prefix), media_type)
    assert (reading.kind, reading.links, paths(reading.embeds)) == ("html", {f"{SITE}/next": "x\xa0<y>"}, "/a.js")


@pytest.mark.parametrize(
    ("encoding", "href", "target"),
    [
        ("windows-1252", "/crème?goût=pêche", "/cr%C3%A8me?go%FBt=p%EAche"),
        ("windows-1252", "/?q=&#x3042;", "/?q=%26%2312354%3B"),
        ("shift_jis", "/?q=あ", "/?q=%82%A0"),
        ("utf-16le", "/?q=é", "/?q=%C3%A9"),
    ],
)
def test_a_query_is_in_the_pages_encoding(encoding, href, target):
    assert paths(read_page(f'<a href="{href}">'.encode(encoding), f"text/html;charset={encoding}").links) == target


def test_the_link_limit_is_named_only_when_passed():
    html = "<a href=/a>a</a><a href=/b>b</a><a href=/a>a</a>"
    assert read_page(html, max_links=2).problem is None
    reading = read_page(html, max_links=1)
    assert (paths(reading.links), reading.problem) == ("/a", "too_many_links")


TANGLES = {
    "unclosed": "<div>" * 20_000,
    "balanced": "<div>" * 5000 + "</div>" * 5000,
    "stray ends": "<span></x>" * 25_000,
    "formatting": "".join(f"<p><font size={n}>x</p>" for n in range(2000)),
    "attributes": "<p " + " ".join(f"a{n}" for n in range(20_000)) + ">",
}


@pytest.mark.parametrize("name", TANGLES)
def test_tangled_markup_is_flattened_and_loses_nothing(name):
    html = f"<title>T</title><a href=/before>1</a>{TANGLES[name]}<a href=/after>2</a><p>Footer".encode()
    assert is_tangled(html)
    reading = read_page(html)
    assert (reading.title, paths(reading.links), reading.text[-8:]) == ("T", "/before /after", "2 Footer")


def test_a_crowded_tag_is_found_in_a_large_page_although_brackets_are_quoted_in_it():
    attributes = " ".join(f"a{n}" if n % 100 else f"a{n}='>'" for n in range(60_000))
    assert is_tangled(f"<p {attributes}>".encode())


@pytest.mark.parametrize("seed", range(20))
def test_runs_of_ordinary_tags_are_flattened_like_any_others(seed):
    pieces = '<a href="/N">|</a>|</a id="x">|<li>|</li>|<p class="c">|<span id="N">|</span>|<b>|<i>|wN| |a > b|&amp;'
    rare = "<!-- |-->|<script>|</script>|<td>|<abbr>|<template>|</template>|< |<svg>|<img src=/N>|<link>"
    random = Random(seed)
    chosen = (random.choice((rare if random.random() < 0.03 else pieces).split("|")) for _ in range(300))
    html = "".join(piece.replace("N", str(number)) for number, piece in enumerate(chosen))
    capitals = re.sub(r"</?[a-z]+", lambda tag: tag[0].upper(), html)  # which no run matches
    assert read_page(flatten(html.encode())) == read_page(flatten(capitals.encode()))


def test_a_long_ordinary_page_is_not_tangled():
    assert not is_tangled(b'<div><p class="a">Some <b id="b">text</b></p></div>' * 3000)


@pytest.mark.parametrize(
    "html", ["<a href=/é>", "<p>x</p></body></html><a href=/é>", "<div>" * 3000 + "<a href=/é>"], ids=len
)
def test_dom(html):
    root = build_dom({"content-type": "text/html; charset=latin1"}, html.encode("latin-1"))
    assert [anchor.get("href") for anchor in root.iter("a")] == ["/é"]
