import gzip
import random
import sys
import zlib

import brotli
import pytest

from hostwise_core.content.agents import product_tokens
from hostwise_core.content.encoding import decode_body
from hostwise_core.content.script_built import looks_script_built
from hostwise_core.content.sniffing import sniff
from support.reading import paths, read_page

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE = b"<p>" + random.Random(1).randbytes(150_000).hex().encode()
CODINGS = [
    ("gzip", gzip.compress),
    ("X-Gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=2)),
    ("zstd", zstd.compress),
]


@pytest.mark.parametrize(("name", "compress"), CODINGS)
def test_each_coding(name, compress):
    body = compress(PAGE)
    assert decode_body(body, name, len(PAGE)) == (PAGE, None)
    assert decode_body(body + b"\n<!-- cached -->", name, 10**6) == (PAGE, None)
    assert decode_body(compress(b"<p>" * 10**5) + b"\n", name, 10**6) == (b"<p>" * 10**5, None)
    assert decode_body(PAGE, name, 10**6) == (PAGE, None)
    assert decode_body(b"", name, 10) == (b"", None)
    assert decode_body(compress(bytes(10**7)), name, 1000) == (bytes(1000), "too_large_to_parse")
    data, problem = decode_body(body[:-2000], name, 10**6)
    assert data and PAGE.startswith(data) and problem == "bad_content_encoding"


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("", bytes),
        ("UTF-8, identity", bytes),
        ("gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
        ("zstd", lambda data: zstd.compress(data[:9]) + zstd.compress(data[9:])),
        ("deflate, gzip", lambda data: gzip.compress(zlib.compress(data))),
        ("zstd\ngzip", lambda data: gzip.compress(zstd.compress(data))),
        ("gzip\ngzip", gzip.compress),
        ("gzip", zlib.compress),
        ("deflate", gzip.compress),
    ],
)
def test_odd_codings(name, encode):
    assert decode_body(encode(PAGE), name, 10**6) == (PAGE, None)
    assert decode_body(encode(PAGE), name, 200_000) == (PAGE[:200_000], "too_large_to_parse")


def test_a_wrong_checksum_keeps_the_content():
    assert decode_body(gzip.compress(b"<p>short")[:-8] + bytes(8), "gzip", 100) == (b"<p>short", "bad_content_encoding")


@pytest.mark.parametrize(
    ("header", "data", "media_type"),
    [
        (None, b"\n<!DOCTYPE html>", "text/html"),
        ("*/*", b"\xef\xbb\xbf<HTML>", "text/html"),
        ("nonsense", b"<p>x", "text/html"),
        ("unknown/unknown", b"<?xml ?>", "text/xml"),
        ("", b"%PDF-1.7", "application/pdf"),
        (None, b"<pretend", "text/plain"),
        (None, b"a\0b", "application/octet-stream"),
        ("text/plain", b"<html>", "text/plain"),
        ("text/plain", b"\x89PNG\r\n\x1a\n", "image/png"),
        ("application/octet-stream", b"<html>", "application/octet-stream"),
        ("Text/HTML ; charset=x", b"", "text/html"),
        ("text/html charset=utf-8", b"<meta>", "text/html"),
        ("text/css\tcharset=utf-8", b"", "text/css"),
        ("text/html(generated)", b"", "text/html"),
        ("text/plain\ntext/html\n*/*", b"", "text/html"),
        ('text/plain, text/html; a="b, c/d"', b"", "text/html"),
    ],
)
def test_sniff(header, data, media_type):
    assert sniff(header, data) == media_type


RUSSIAN = "Сегодня в городе открылась новая библиотека, и жители очень рады этому событию"


@pytest.mark.parametrize(
    ("parameters", "head", "codec", "title"),
    [
        ("; charset=iso-8859-2", "\ufeff", "utf-8", "Żółw"),
        ("; charset=utf-8", "\ufeff", "utf-16be", "Żółw"),
        ("; charset=ISO-8859-1", "<meta charset=utf-8>", "cp1252", "Tea – 3 €"),
        ('; x="charset=koi8-r"; Charset="cp1250"', "", "cp1250", "Řeka"),
        ("; charset=cp1250\ntext/html", "", "cp1250", "Řeka"),
        (" charset=cp1250", "", "cp1250", "Řeka"),
        (", charset=cp1250", "", "cp1250", "Řeka"),
        ("; charset: 'cp1250'", "", "cp1250", "Řeka"),
        (" charset=latin1", "<meta charset=cp1250>", "cp1250", "Řeka"),
        (" charset=latin1", "", "utf-8", "Řeka"),
        ("; charset=site-default", "<meta charset='windows-1250'/>", "cp1250", "Řeka"),
        ("", '<!-- <meta charset=utf-8> --><meta content="a;charset=cp1253" http-equiv=Content-Type>', "cp1253", "Ά"),
        ("", '<meta content="charset=koi8-r"><a b="<meta charset=gbk>"></a><meta charset=latin2>', "latin2", "Ř"),
        ("", f"<script>'<meta charset=gbk>{' ' * 3000}'</script><META CHARSET=KOI8-R>", "koi8-r", "Да"),
        ("", "<meta charset=utf-16>", "utf-8", "Smörgås"),
        ("", "<meta charset=x-user-defined>", "cp1252", "€"),
        ("", '<?xml version="1.0" encoding="iso-8859-2"?>', "latin2", "Řeka"),
        ("; charset=gb2312", "", "gb18030", "镕𠀀"),
        ("; charset=shift_jis", "", "cp932", "①髙"),
        ("; charset=euc-jp", "", "euc_jis_2004", "①日本"),
        ("; charset=iso-2022-jp", "", "iso2022_jp", "日本"),
        ("; charset=euc-kr", "", "cp949", "똠"),
        ("; charset=latin1", "", "latin-1", "a\x81b"),
        ("", "", "utf-8", "Señal"),
        ("", "", "cp1252", "Señal “débil”"),
        ("", "", "cp1251", RUSSIAN),
        ("", "", "cp1252", "Größe"),
        ("", "", "cp1252", "Informação"),
        ("; charset=big5", "", "cp950", "5€台"),
    ],
)
def test_charset(parameters, head, codec, title):
    assert read_page(f"{head}<title>{title}</title>".encode(codec), f"text/html{parameters}").title == title


@pytest.mark.parametrize(
    ("label", "octets", "text"),
    [
        ("euc-jp", b"\xfc\xe2\xb6\xb6\xf9\xf5\xad\xe2", "髙橋﨑№"),
        ("euc-jp", b"\xa1\xc1\xa1\xdd\xa1\xf1\xa1\xc0~\\", "～－￠＼~\\"),
        ("euc-jp", b"\x8e\xb1\x8f\xb0\xa1", "ｱ丂"),
        ("euc-jp", b"\xa9\xa1\xc6\xfc\x8f\xa1\xa1\xcb\xdc\xc6a", "\ufffd日\ufffd本\ufffda"),
        ("euc-kr", b"\xca\x8a\xc7\xd1\xb1\xdb", "\ufffd한글"),
        ("shift_jis", b"\x86\xc6\x93\xfa\x86a", "\ufffd日\ufffda"),
        ("big5", b"\xa1\x45\x81\xa1\xa5\x78", "\u2027\ufffd台"),
        ("koi8-u", b"\xae\xbe", "ўЎ"),
        ("iso-2022-jp", b"\x1b$B-!|b!A\x1b(Ba", "①髙～a"),
    ],
)
def test_characters_are_those_of_the_webs_index(label, octets, text):
    assert read_page(octets, f"text/plain; charset={label}").text == text


def test_a_large_page_keeps_its_vendor_characters():
    assert read_page(b" " * 2**21 + b"\xfc\xe2", "text/plain; charset=euc-jp").text.strip() == "髙"


def test_a_query_keeps_its_vendor_characters():
    reading = read_page(b"<a href=/?\xad\xa1\xfc\xe2\xa1\xc1\xc6\xfc&#19970;>", "text/html; charset=euc-jp")
    assert paths(reading.links) == "/?%AD%A1%FC%E2%A1%C1%C6%FC%26%2319970%3B"


def test_gbk_has_a_euro_sign():
    assert read_page(b"<title>5\x80 \xcc\xa8\xff</title>", "text/html; charset=gb2312").title == "5€ 台\ufffd"


@pytest.mark.parametrize("content_type", ["text/html", "text/html; charset=utf-8"])
def test_a_stray_byte_spoils_only_itself(content_type):
    reading = read_page(b"<title>Caf\xc3\xa9</title>\xff cr\xc3\xa8me <a href=/a>\xe2</a>", content_type)
    assert (reading.title, reading.text, len(reading.links)) == ("Café", "\ufffd crème \ufffd", 1)


@pytest.mark.parametrize(
    ("html", "built"),
    [
        ("<div id=app></div><script>" + "render();" * 500 + "</script>", True),
        ("<noscript>" + "Turn scripts on. " * 30 + "</noscript><SCRIPT src=a.js></SCRIPT>", True),
        ("<a href=/a>Menu</a>" * 9 + '<div id="root"> </div><script src=a.js></script>', True),
        ("<a href=/a>Menu</a>" * 9 + "<app-root></app-root><script src=a.js></script>", True),
        ("<a href=/a>Menu</a>" * 9 + "<main>Loading…</main><script src=a.js></script>", True),
        ('<a href="#/guide">Menu</a>' * 9 + "<script src=a.js></script>", True),
        ("<script></script>" + "<p>A long introduction. " * 999 + '<a href="#!/guide">Guide</a>', True),
        ("<script></script>" + "<p>A long tutorial. " * 999 + '<code>&lt;a href="#/guide"&gt;</code>', False),
        ("<a href=/a>Menu</a>" * 9 + '<div id=root><div class="spinner"></div></div><script></script>', True),
        ("<a href=/a>Menu</a>" * 9 + "<ul id=products><li>Loading...</li></ul><script></script>", True),
        ("<a href=/a>Menu</a>" * 9 + "<button>Load more</button><script></script>", True),
        ("<a href=/a>Menu</a>" * 9 + "<button>Show more</button><script></script>", True),
        ("<a href=/a>Menu</a>" * 9 + "<div ng-view></div><script></script>", True),
        ("<a href=#main>Menu</a>" * 9 + "<a id=main></a><script src=a.js></script>", False),
        ("<a href=/a>Menu</a>" * 9 + "<script src=a.js></script>", False),
        ("<script>count()</script>" + "<p>An ordinary paragraph. " * 20, False),
        ("<script></script><div id=app></div>" + "<p>An article beside a widget. " * 99, False),
        ('<p>Short<script type="application/ld+json">{}</script>', False),
        ("<div id=app></div>", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_script_built(html, built):
    assert looks_script_built(html.encode()) == read_page(html).script_built == built


@pytest.mark.parametrize(
    ("ending", "built"),
    [
        ("<a href=#>LOAD MORE...</a>", True),
        ("<button class=wide><span>Show more stories</span></button>", True),
        ("<ul class=cards id=feed>\n</ul>", True),
        ("<div hx-get=/page/2 hx-trigger=revealed></div>", True),
        ('<div class="grid infinite-scroll"><p>First</div>', True),
        ("<script>fetch('/items').then(r => r.text()).then(t => list.innerHTML += t)</script>", True),
        ("<script>fetch('/count')</script><script>year.innerHTML = 2026</script>", False),
        ("<pre>fetch('/items').then(t => list.innerHTML = t)</pre>", False),
        ("<p>Load more coal than you need. It keeps.</p><p>Show more</p>", False),
        ("<button>Show more</button>", True),
        ('<button class="js-load-more"><svg></svg></button>', True),
        ("<div class=spinner>Loading more…</div>", True),
        ('<ul><li>First</ul><div class="sentinel"></div>', True),
        ("<ul data-next-page=2><li>First</ul>", True),
        ("<button data-url=/reviews>Reviews</button>", True),
        ("<div><button role=tab>A</button><button role=tab>B</button></div><div role=tabpanel>A</div>", True),
        ("<div><button role=tab>A</button></div><div role=tabpanel>A</div><div role=tabpanel>B</div>", False),
        ('<div class="tab-pane active">A</div><div class="tab-pane"></div>', True),
        ('<div><button data-tab="a">A</button></div><div id=panel></div>', True),
        ("<h3><button aria-expanded=false>Hours</button></h3><div hidden></div>", True),
        ("<h3><button aria-expanded=false>Hours</button></h3><div hidden>Nine to five</div>", False),
        ("<details><summary>Sizes</summary><div></div></details>", True),
        ("<details><summary>Sizes</summary><div>Small</div></details>", False),
        ("<div class=carousel><img src=1.png><button>Next</button></div>", True),
        ("<div class=carousel><img src=1.png><img src=2.png><button>Next</button></div>", False),
        ('<a href="#guide/intro">Intro</a>', True),
        ('<a href="#input/output">I/O</a><h2 id="input/output">I/O</h2>', False),
        ("<ul id=feed><li>First</ul><div id=feedback></div>", False),
    ],
)
def test_a_long_page_needs_a_browser_if_it_loads_more(ending, built):
    html = "<script src=a.js></script>" + "<p>An ordinary paragraph. " * 200 + ending
    assert looks_script_built(html.encode()) == read_page(html).script_built == built


CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36"


@pytest.mark.parametrize(
    ("user_agent", "tokens"),
    [
        ("hostwise/1.0", {"hostwise"}),
        ("City_Bot2 (+https://city.test/bot) aiohttp/3", {"city_bot2"}),
        ("Mozilla/5.0 (compatible; CityArchiveBot/2.1; +https://city.test)", {"cityarchivebot"}),
        ("Mozilla/5.0 (X11; CityBot/2.1)", {"citybot"}),
        (f"{CHROME} CityBot/1", {"citybot"}),
        (CHROME, {"mozilla"}),
        ("", set()),
    ],
)
def test_product_tokens(user_agent, tokens):
    assert product_tokens(user_agent) == tokens
