"""Faults of real sites that show only once fetching, reading and following work together. One crawl tries them all."""

import gzip
import zlib
from collections import Counter, namedtuple
from dataclasses import replace

import pytest

from devtools.crawlers import Embedded
from devtools.web import Reply, Web, page
from support.sites import in_turn, moved, pages_asked, per_host, robots

Case = namedtuple("Case", "site asked most", defaults=[None])
"""`asked` is all requests after the seed, or None if not even that is made. With `most`, it is some of so many."""

NEXT = b'<a href="/next">link</a>'


def raw(head, body=b""):
    return Reply(raw=head.encode("latin-1") + b"\r\nConnection: close\r\n\r\n" + body)


def coded(coding, body):
    return Reply(body, headers={"Content-Encoding": coding})


def listing(kind, item, *targets):
    entries = "".join(f"<{item}><loc>ORIGIN{target}</loc></{item}>" for target in targets)
    return Reply(f"<{kind}>{entries}</{kind}>", type="application/xml")


CASES = {
    "robots.txt with 503 closes the site": Case({"/robots.txt": Reply("User-agent: *\nAllow: /", 503)}, None),
    "robots.txt with 403 is not read": Case(
        {"/robots.txt": Reply("User-agent: *\nDisallow: /", 403), "/": page("/open")}, ["/open"]
    ),
    "a rule 480 kB into robots.txt": Case(
        {"/robots.txt": robots("User-agent: *\n" + "# filling\n" * 48_000 + "Disallow: /b"), "/": page("/a", "/b")},
        ["/a"],
    ),
    "robots.txt sees the query and the escapes": Case(
        {"/robots.txt": robots("User-agent: *\nDisallow: /*?\nDisallow: /x%FA"), "/": page("/q%3F", "/q?1", "/x%FA")},
        ["/q%3F"],
    ),
    "spellings of one URL": Case({"/": page("../../top", "ORIGIN/a/./../top#end", "/b/%2e%2e/top")}, ["/top"]),
    "targets are sent as written": Case(
        {"/": page(*(written := ["/a%252Fb", "/a%2Fb", "/a//b", "/v?i=7:x&b=&a", "/v?u=%2F%3F", "/v?f[s]=m|l"]))},
        written,
    ),
    "white space in links": Case({"/": page("\n /a\n", "/b\nc", "/d e")}, ["/a", "/bc", "/d%20e"]),
    "bad links spoil no others": Case(
        {"/": page("/a", "http://[x/", " JavaScript:f()", "mailto:", "/b")}, ["/a", "/b"]
    ),
    "a query in the page's encoding": Case(
        {"/": Reply('<a href="/é?é">link</a>'.encode("cp1252"), type="text/html; charset=windows-1252")},
        ["/%C3%A9?%E9"],
    ),
    "a raw byte in Location": Case({"/": raw("HTTP/1.1 302 Found\r\nLocation: /\xe9t\xe9")}, ["/%E9t%E9"]),
    "a redirect to the escaped spelling": Case({"/": page("/a&b"), "/a&b": moved("/a%26b")}, ["/a&b", "/a%26b"]),
    "a redirect into what robots.txt forbids": Case(
        {"/robots.txt": robots("User-agent: *\nDisallow: /in"), "/": moved("/hop"), "/hop": moved("/in", 307)}, ["/hop"]
    ),
    "a link and two redirects to one page": Case(
        {"/": page("/a", "/b", "/c"), "/b": moved("/a", 301), "/c": moved("ORIGIN/a")}, ["/a", "/b", "/c"]
    ),
    "a redirect to itself that sets a cookie": Case(
        {
            "/": page("/gate"),
            "/gate": lambda request: (
                page("/in")
                if request.headers["Cookie"]
                else Reply(status=302, headers={"Location": "/gate", "Set-Cookie": "seen=1"})
            ),
        },
        ["/gate", "/gate", "/in"],
    ),
    "a cycle of redirects": Case({"/": page("/a"), "/a": moved("/b"), "/b": moved("/a")}, ["/a", "/b"], 8),
    "a redirect that grows": Case({"/": page("/grow/"), "/grow/*": moved("more/")}, ["/grow/more/"], 25),
    "paths that branch for ever": Case({"/": page("/x/9/"), "/x/9/*": page("buy/", "map/")}, ["/x/9/map/"], 200),
    "Refresh as a header and an element": Case(
        {"/": Reply(headers={"Refresh": "0; url=/a"}), "/a": Reply("<meta content=\"0;URL='/b'\" http-equiv=REFRESH>")},
        ["/a", "/b"],
    ),
    "a long header": Case({"/": Reply(NEXT, headers={"X-Policy": "x" * 20_000})}, ["/next"]),
    "bare line feeds and no length": Case(
        {"/": Reply(raw=b"HTTP/1.0 200\nContent-Type: text/html\n\n" + NEXT)}, ["/next"]
    ),
    "a header with no colon": Case({"/": raw("HTTP/1.1 200 OK\r\nstray\r\nContent-Type: text/html", NEXT)}, ["/next"]),
    "bytes after the body": Case(
        {"/": raw("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0", b"Moved")}, ["/next"]
    ),
    "a body cut short is fetched again": Case(
        {"/": page("/a"), "/a": in_turn(raw("HTTP/1.1 200 OK\r\nContent-Length: 900", b"<p>Once"), Reply(NEXT))},
        ["/a", "/a", "/next"],
    ),
    "a redirect whose body is cut short": Case(
        {"/": raw("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 900", b"Moved")}, ["/next"]
    ),
    "a redirect whose chunks are malformed": Case(
        {"/": raw("HTTP/1.1 302 Found\r\nLocation: /next\r\nTransfer-Encoding: chunked", b"1\r\nMoved\r\n")}, ["/next"]
    ),
    "a missing robots.txt whose body is cut short": Case(
        {"/robots.txt": raw("HTTP/1.1 404 Not Found\r\nContent-Length: 900", b"Gone"), "/": page("/a")}, ["/a"]
    ),
    "a gzip stream cut short is fetched again": Case(
        {"/": in_turn(coded("gzip", gzip.compress(b"<p>Once upon a time")[:20]), Reply(NEXT))}, ["/", "/next"]
    ),
    "deflate without its wrapper": Case({"/": coded("deflate", zlib.compress(NEXT, wbits=-15))}, ["/next"]),
    "bytes after a gzip stream": Case({"/": coded("x-gzip", gzip.compress(NEXT) + b"<!-- cached -->")}, ["/next"]),
    "no Content-Type": Case({"/": Reply(b"<!DOCTYPE html>" + NEXT, type=None)}, ["/next"]),
    "directives for another crawler": Case(
        {
            "/": Reply(NEXT, headers={"X-Robots-Tag": "otherbot: none"}),
            "/next": Reply(page("/past").body, headers=[("X-Robots-Tag", "all"), ("X-Robots-Tag", "Hostwise: none")]),
        },
        ["/next"],
    ),
    "a sitemap index that lists itself": Case(
        {
            "/robots.txt": robots("Sitemap: ORIGIN/index"),
            "/index": listing("sitemapindex", "sitemap", "/index", "/old", "/map"),
            "/old": moved("/index", 301),
            "/map": listing("urlset", "url", "/listed"),
        },
        ["/index", "/old", "/map", "/listed"],
    ),
    "a text sitemap obeys robots.txt": Case(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /b\nSitemap: ORIGIN/urls"),
            "/urls": Reply("\ufeffORIGIN/a\r\n\r\nORIGIN/b\r\n", type="text/plain"),
        },
        ["/urls", "/a"],
    ),
    "style sheets that import each other": Case(
        {
            "/": Reply('<link rel="stylesheet" href="/css/a.css">'),
            "/css/a.css": Reply('@import"sub/b.css";', type="text/css"),
            "/css/sub/b.css": Reply('@import "../a.css"; p{background:url(../dot.png)}', type="text/css"),
        },
        ["/css/a.css", "/css/sub/b.css", "/css/dot.png"],
    ),
}


def serving(site):
    """`ORIGIN` in a reply stands for the site's own, and a key that ends in `*` is a prefix."""

    def answer(request):
        def filled(text):
            return text.replace("ORIGIN", f"http://{request.headers['Host']}") if isinstance(text, str) else text

        under = (reply for key, reply in site.items() if key.endswith("*") and request.target.startswith(key[:-1]))
        reply = site.get(request.target) or next(under, page())
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply.headers, dict):
            reply = replace(reply, headers={name: filled(value) for name, value in reply.headers.items()})
        return replace(reply, body=filled(reply.body))

    return answer


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    sites = per_host(*(serving(case.site) for case in CASES.values()))
    with Web(sites, hosts=len(CASES)) as web, Embedded(tmp_path_factory.mktemp("odd")) as it:
        it.crawl(*web.origins)
    return {name: pages_asked(web, host) for host, name in enumerate(CASES)}


@pytest.mark.parametrize("name", CASES)
def test_a_site_is_asked_for_just_what_it_links_to(asked, name):
    case = CASES[name]
    if case.most:
        assert set(case.asked) <= set(asked[name])
        assert len(asked[name]) <= case.most
    else:
        assert Counter(asked[name]) == Counter([] if case.asked is None else ["/", *case.asked])
