import pickle
from random import Random

import pytest

from hostwise_parser.readers.dom import build_dom
from hostwise_parser.readers.elements import SEPARATING
from hostwise_parser.readers.html.text import mark_lines, text_of
from hostwise_parser.readers.html.tree import Elements, build
from hostwise_parser.readers.location import redirect_target
from hostwise_parser.readers.reading import Reading
from hostwise_parser.readers.references import References, absolute
from support.reading import SITE, paths, read_page

LINKS = [
    ('<frameset><frame src=/a onload="for(i=0;i<3;i++)f()"></frameset>', "/a"),
    ("<select name=jump><optgroup value=/no><option value=/a>A</select>", "/a"),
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
    ("<p onclick=\"location.href='/a'\"><b onclick='top.location = `b`; return false'>", "/a /dir/b"),
    ("<p onclick=\"window.open('a?b', 'w')\"><p onclick=\"window.location.assign('\\/c')\">", "/dir/a?b /c"),
    ("<a href=\"javascript:popUp('/a')\"></a><a href='JavaScript:void(window.open(%22b.html%22))'>", "/a /dir/b.html"),
    ("<p onclick=\"location='/a?n='+n\"><p onclick=\"location.hash='b'\"><p onclick=\"if(location=='/c')f()\">", ""),
    ("<p onclick=\"ga('/a');$.post('/b');openTab('news');xhr.open('GET','/c');map.location='/d'\">", ""),
    ("<p onclick=\"parent.main.location='/a'\"><p onclick=\"top.frames[1].location.href=('/b')\">", "/a /b"),
    ("<p onclick=\"MM_goToURL('parent','/a')\"><p onclick=\"var u='/b';window.open(u)\">", "/a /b"),
    ("<a href=\"javascript:foto(640,'/a.jpg')\"></a><p onclick=\"pageTracker._trackPageview('/b.pdf')\">", "/a.jpg"),
    ("<p onclick=\"if(confirm('Sure?'))location='/delete'\">", ""),
    ("<p onclick=\"main.location.href='/a'\"><p onclick=\"location.pathname='/b'\">", "/a /b"),
    ("<p onclick=\"location='/a'+'/b'\"><p onclick=\"location=location.origin + '/c'\">", "/a/b /c"),
    ("<p onclick=\"showPage('/a.php?n=1')\"><p onclick=\"popup('b c.pdf')\">", "/a.php?n=1 /dir/b%20c.pdf"),
    ('<p onclick="window.open(&quot;/l\'eau&quot;)">', "/l'eau"),
    ("<script>if (fi) location = '/fi/'; else location = '/en/'</script>", "/fi/ /en/"),
    ("<p>" + "Words. " * 40 + "<script>function out() { location = '/out' }</script>", ""),
]

EMBEDS = [
    ('<html style="background:url(/a.png)">', "/a.png"),
    ('<img srcset="/w_4,h_3/a 40w,/w_8,h_6/a 80w"><img srcset="/b, /c 2x,, /d">', "/w_4,h_3/a /w_8,h_6/a /b /c /d"),
    ('<img src=""><img src="data:,x"><img src=" DATA:,x"><img src=/a><img src="/a#b">', "/a"),
    ("<video src=/v poster=/p><source src=/s><track src=/t></video><audio src=/a></audio>", "/v /p /s /t /a"),
    ("<object data=/o></object><embed src=/e><input type=IMAGE src=/i><input src=/no>", "/o /e /i"),
    ("<link rel='shortcut icon' href=/i><link rel=preload imagesrcset='/a 1x, /b 2x'>", "/i /a /b"),
    ("<script src=/s></script><iframe src=/f></iframe><link rel=StyleSheet href=/c>", "/s /f /c"),
    ('<body background=/b><p style="background:URL(&quot;/p&quot;)"><style>@import "/i";</style>', "/b /i /p"),
    ('<svg><image href="/i"/><use xlink:href="/u#a"/><use href="#b"/><feImage href="/f"/></svg>', "/i /u /f"),
    ("<noscript><img src=/n></noscript><template><img src=/t><img src='${x}'></template>", "/n /t"),
    ("<img src=data:, data-src=/a><source data-srcset='/b 1x, /c 2x'><iframe data-src=/d></iframe>", "/a /b /c /d"),
    ("<img data-cfsrc=/a><img data-flickity-lazyload=/b><amp-img src=/c></amp-img>", "/a /b /c"),
    ("<img data-hi-res=/a.jpg data-name=b.jpg><img src=/c data-full=/d.jpg>", "/a.jpg /c"),
    ('<script type=importmap>{"scopes": {"/": {"a": "/a.js"}}}</script>', "/a.js"),
    ("<img data-original=true data-src='/w_{width}.png' data-lazy-src=a.png>", "/dir/a.png"),
    (
        "<script type=module>import {a} from './a.js'; import 'bare'</script><script>import './no.js'</script>",
        "/dir/a.js",
    ),
    ('<script type=importmap>{"imports": {"a": "/a.js", "b/": "/b/"}}</script>', "/a.js"),
]

TEXTS = [
    ("<title>T</title><h2>Hours</h2><span>un<b>bro</b>k&shy;en</span>", "Hours\nunbroken"),
    ("<p>Seen<script>var x</script> too<style>p{}</style><!-- no --></p>after", "Seen too\nafter"),
    ("a<br>b<hr>c<ul><li>d<li>e</li>f</ul>g", "a\nb\nc\nd\ne\nf\ng"),
    ("a<table><caption>b<tr><th>c<td>d<tr><td>e</table>f", "a\nb\nc d\ne\nf"),
    ("<select><option>a<option>b</select><button>c</button>d", "a\nb\nc d"),
    ("a <template>no</template><iframe>no</iframe><svg><title>no</title><desc>no</desc></svg>b", "a b"),
    ("  a \t\r\n b   c    d&nbsp;e &lt;f&gt; 1 < 2 ", "a b c d\xa0e <f> 1 < 2"),
    ("", ""),
    ("<svg><text>a</text><text>b</text></svg>", "a b"),
    (" a\tb \n c   d\xa0" * 30, " ".join(["a b c d\xa0"] * 30)),
    ("<x-a><template shadowrootmode=open><p>Open</p></template></x-a>", "Open"),
    ("<x-a><template shadowrootmode=open><template><slot></slot></template><slot></slot></template>Body", "Body"),
    (
        "<x-a><template shadowrootmode=open><x-b><template shadowrootmode=open><slot></slot></template>Menu</x-b>"
        "<h1>Title</h1><slot></slot></template><p>Body",
        "Menu\nTitle\nBody",
    ),
    ("<select><button><selectedcontent></selectedcontent></button><option>One</select>", "One"),
    ("<x-a><template shadowrootmode=open>First</template><template shadowrootmode=open>Second</template>", "First"),
]

STRUCTURED_TEXTS = [
    ("a<pre>\n  if <b>x</b>:\n\n\ty  z\n</pre> b  c", "a\n  if x:\n\n\ty  z\nb c"),
    ("<pre><div>a</div><div>  b</div>c<br> d<pre> e</pre>  f</pre>", "a\n  b\nc\n d\n e\n  f"),
    ("2<sup>31</sup> 10<sup><i>-3</i></sup> <b>2</b><sup>n</sup> <sup>1</sup>2020", "2^31 10^-3 2^n 1 2020"),
    ("1<sup>st</sup> fact<sup>[2]</sup> H<sub>2</sub>O 101<sub>2</sub>", "1st fact[2] H2O 101_2"),
    ("<ruby>図書<rp>(</rp><rt>としょ</rt><rp>)</rp></ruby>館", "図書館"),
    ("<math><semantics><mi>x</mi><annotation>tex</annotation><annotation-xml>y</annotation-xml></math>", "x"),
    (
        "<table><td><span style='DISPLAY: none'>007</span>7 m<td><span class=sortkey>Lee, Ann</span>Ann Lee",
        "7 m Ann Lee",
    ),
    ("<table><td><span class=d-none>007</span>7 m</table>Answer: <span hidden>42</span>", "7 m\nAnswer: 42"),
    ("<table><td><b class=sortkey>Lee</b>Ann Lee", "Ann Lee"),
    ("<table><td><span hidden><span>Lee, Ann</span></span>Ann Lee", "Ann Lee"),
    ("<table><td><span class='key hidden'>007</span>7 m<td><b style='display : none'>008</b>8 m", "7 m 8 m"),
    (
        "<table><td><span class='d-none d-md-inline'>Pier </span>7<td><span class='hidden md:inline'>B</span>8",
        "Pier 7 B8",
    ),
    ("<table><td><div hidden>b</div>B<td><div hidden>Folded</div></table>", "B\nFolded"),
    ("Free?<div hidden>Yes.</div>More<span style=display:none>on Sundays</span>", "Free?\nYes.\nMore on Sundays"),
    (
        "<x-a><template shadowrootmode=closed><slot name=t>no</slot> b <slot></slot> <slot name=u>d</slot>"
        "<x-b><template shadowrootmode=open> e</template></x-b></template>c<i slot=t>a</i></x-a>",
        "a b c d e",
    ),
]


@pytest.mark.parametrize(("html", "text"), STRUCTURED_TEXTS)
def test_text_that_depends_on_structure(html, text):
    assert read_page(html).text == text


@pytest.mark.parametrize(
    ("script", "is_instant"),
    [
        ("'use strict'; (function () { location.replace('/a') })()", True),
        ("document.addEventListener('DOMContentLoaded', () => { location.href = '/a' })", True),
        ("$(document).ready(function () { window.location = '/a' })", True),
        ("function go() { location = '/a' } setTimeout(go, 3000)", False),
        ("function go() { location = '/a' }", None),
        ("$(document).click(function () { location = '/a' })", None),
        ("if (old) location = '/a'", None),
    ],
)
def test_a_script_that_only_redirects_is_a_refresh_however_it_is_wrapped(script, is_instant):
    reading = read_page(f"<script>{script}</script>")
    assert (reading.refresh and reading.refresh_is_instant) == is_instant


def test_lazy_backgrounds():
    html = "<div data-src=/a.jpg></div><li data-bgset='/b.jpg 2x'></li><div data-src=/comments></div>"
    assert paths(read_page(html).embeds) == "/a.jpg /b.jpg"


@pytest.mark.parametrize(
    ("select", "links"),
    [
        ("<select name=s onchange='location=this.value'>", "/a /dir/b.html /dir/Europe/Oslo"),
        ("<select name=s oninput=\"location=this.value+''\">", "/a /dir/b.html"),
        ("<a href='javascript:jump(document.forms[0].to)'></a><select name=to>", "/a /dir/b.html"),
        ("<script>$('#year').change(e => location = e.target.value)</script><select id=year name=y>", "/a"),
        ("<script>$('#year').hide()</script><script>location.reload()</script><select id=year name=y>", ""),
        ("<select onchange=\"MM_jumpMenu('parent',this,0)\">", "/a /dir/b.html"),
        ("<input type=button onclick='location=form.to.value'><select name=to>", "/a /dir/b.html /dir/Europe/Oslo"),
        ("<select>", "/a"),
        ("<select name=folder>", ""),
        ("<select onchange=\"location='/in'+this.value\">", ""),
    ],
)
def test_jump_menus(select, links):
    options = "<option value=''>Choose<option value=/a>A<option value=b.html>B<option value=Europe/Oslo>C"
    assert paths(read_page(select + options).links) == links


@pytest.mark.parametrize(
    ("html", "target", "instant"),
    [
        ('<script>location.replace("/to");</script>', "/to", True),
        ('<script>var url = "/to"; location = url + location.hash</script>', "/to", True),
        ("<script><!--\n// moved\nwindow.location.href = 'http://site.test/to'\n//--></script>", "/to", True),
        ("<script>setTimeout(function () { location = '/to'; }, 3000);</script>", "/to", False),
        ("<body onload=\"document.location='/to'\">", "/to", True),
        ("<script>setTimeout(() => location = '/to', 900000)</script>", "", False),
        ("<script>if (old) location = '/to'</script>", "", False),
        ("<script type=text/template>location = '/to'</script>", "", False),
    ],
)
def test_a_script_that_only_redirects(html, target, instant):
    reading = read_page(html)
    assert (paths([reading.refresh or ""]), reading.refresh_is_instant) == (target, instant)


def test_embeds_are_left_unread_unless_they_are_wanted():
    reading = read_page("<img src=a.png><p data-bg=/b.png><style>@import '/c'</style><iframe src=/d>", embeds=False)
    assert (reading.embeds, reading.images, paths(reading.links)) == ([], ["a.png"], "/d")


def test_a_lazy_background_is_an_embed():
    assert paths(read_page("<p data-bg=/a.png><p data-bg='url(/b)'><p data-background=dark>").embeds) == "/a.png /b"


@pytest.fixture(params=["as written", "flattened"])
def read_html(request):
    return lambda html: read_page(html, flatten=request.param == "flattened")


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
    reading = read_page("GIF89a", "image/gif", headers=headers)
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


@pytest.mark.parametrize("base", ["http://a.test/", "https://a.test:8443/b/c;d?e/f"])
def test_references_are_resolved_as_the_url_parser_does(base):
    pieces = [*"1Ab///.%?#:@'^[\\ -_~é&", "http://", "https://", "a.test", "xn--a", "0x1.", "..", "%2e", "%2E", ":80"]
    references, random = References(Reading("html", ""), base, 9), Random(1)
    for _ in range(20_000):
        reference = random.choice(["", "http://a.test/", "http://"]) + "".join(random.choices(pieces, k=4))
        assert references.resolve(reference) == absolute(base, reference), reference


def test_the_link_limit_is_named_only_when_passed():
    html = "<a href=/a>a</a><a href=/b>b</a><a href=/a>a</a>"
    assert read_page(html, max_links=2).problem is None
    reading = read_page(html, max_links=1)
    assert (paths(reading.links), reading.problem) == ("/a", "too_many_links")


@pytest.mark.parametrize("tag", sorted(SEPARATING - {"br", "hr", "td", "th", "button", "text"}))
@pytest.mark.parametrize("around", ["div", "a", "x-card"])
def test_every_block_has_its_own_plain_line(tag, around):
    root = build(f"<{around}>a<span>b</span>c</{around}>")
    root.select_one("span").tag = tag
    mark_lines(page := Elements(root), [])
    assert text_of(page) == "a\nb\nc"


@pytest.mark.parametrize("left_open", ["<div>", "<font size=2>", "<table><tr><td>", "<x-row><span>"])
def test_a_page_with_hundreds_of_unclosed_elements_keeps_its_structure(left_open):
    rows = "".join(f"{left_open}<p>Row {number}</p>" for number in range(600))
    reading = read_page(f"{rows}<h2>Last</h2><script>f()</script><pre> a\n b</pre><ul><li>See <a href=/z>this</a></ul>")
    assert reading.text.endswith("Row 598\nRow 599\nLast\n a\n b\nSee this")
    assert reading.links == {f"{SITE}/z": "this"}
    assert "Row 598\n\nRow 599\n\n## Last\n\n```\n a\n b\n```" in reading.markdown


def test_what_comes_before_the_unclosed_elements_is_read_as_it_is_written():
    start = "<table><tr><th>Name<th>Age<tr><td>Ann<td>31</table>\r\n<div itemprop=author>Ann Lee</div>\r"
    reading = read_page(start + "<div><table><tr><td>x" * 130 + "<table><th>a<th>b</table>")
    assert (reading.text[:15], reading.text[-3:], reading.author) == ("Name Age\nAnn 31", "a\nb", "Ann Lee")


def test_a_second_run_of_unclosed_elements_is_mended_too():
    reading = read_page("<font>a" * 600 + "<div>b" * 600 + "<a href=/z>Last</a><script>f()</script>")
    assert (reading.links, reading.text[-5:]) == ({f"{SITE}/z": "Last"}, "bLast")


def test_a_huge_attribute_is_not_copied_into_every_block():
    root = build(f"<p><b class={'x' * 500_000}>" + "<p>word" * 5000)
    assert len(root.select("b")) < 50 and root.text == "word" * 5000


def test_small_attributes_are_copied_as_a_browser_does():
    assert len(build("<p><b class=x>" + "<p>word" * 5000).select("b")) == 5001


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/é>",
        "<p>x</p></body></html><a href=/é>",
        "<div>" * 3000 + "<a href=/é>",
        "<a href=/é " + " ".join(f"a{number}" for number in range(100_000)) + ">",
    ],
    ids=len,
)
def test_dom(html):
    root = build_dom({"content-type": "text/html; charset=latin1"}, html.encode("latin-1"))
    assert [anchor.get("href") for anchor in root.iter("a")] == ["/é"]
