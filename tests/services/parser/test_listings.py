"""Sitemaps and feeds."""

import gzip

import pytest

from support.reading import SITE, paths, read_page

NS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
ONE = f"<urlset {NS}><url><loc>{SITE}/a?b=1&amp;c=2</loc><lastmod> 2024-05-06 </lastmod></url></urlset>"


def urlset(*locations):
    return f"<urlset {NS}>{''.join(f'<url><loc>{location}</loc></url>' for location in locations)}</urlset>"


@pytest.mark.parametrize("content_type", ["text/html", "application/octet-stream", "text/plain", None])
@pytest.mark.parametrize(
    "body",
    [
        ONE.encode(),
        f'\ufeff\n\n <?xml version="1.0"?><?xml-stylesheet href="a"?><!-- <rss> -->{ONE}<!-- cached -->x'.encode(),
        f'<?xml version="1.0" encoding="UTF-16"?>{ONE}'.encode("utf-16"),
        f'<?xml version="1.0" encoding="UTF-16"?>{ONE}'.encode(),
        gzip.compress(ONE.encode(), mtime=0),
    ],
    ids=len,
)
def test_a_sitemap_is_known_by_its_bytes(body, content_type):
    reading = read_page(body, content_type)
    assert (reading.kind, paths(reading.links), reading.problem) == ("sitemap", "/a?b=1&c=2", None)
    assert reading.link_metadata == {f"{SITE}/a?b=1&c=2": {"sitemap.lastModified": "2024-05-06"}}


@pytest.mark.parametrize(
    ("body", "links"),
    [
        ('<m:urlset xmlns:m="m" xmlns:i="i"><m:url><i:loc>/i</i:loc><m:loc>/a</m:loc></m:url></m:urlset>', "/a"),
        ("<urlset><url><image:image><image:loc>/i</image:loc></image:image><loc>/a</loc></url></urlset>", "/a"),
        (urlset("\n <![CDATA[/a?b&c]]> ", "<!-- c -->/b", "", "mailto:x", "/c&#x3f;d"), "/a?b&c /b /c?d"),
        (urlset("/a?b=1&copy=2", "/b\x0b</i>", "/c?d&amp;e"), "/a?b=1&copy=2 /b /c?d&e"),
        (urlset("/a", "/b")[:-9] + "<url><loc>/cu", "/a /b"),
        ("<br />\n<b>Warning</b>: oops" + urlset("/a"), "/a"),
        (f"Notice: oops\n{urlset('/a')}", "/a"),
        (urlset("/a") + urlset("/b"), "/a /b"),
        (urlset("/a")[:-9] + "<url><loc>/b</loc><lastm", "/a /b"),
        (urlset("/a")[:-9] + "<url><loc>/b</lo", "/a"),
        ("<urlset><url><loc>/a</loc><url><loc>/b</loc></urlset>", "/b /a"),
        ("<URLSET><URL><LOC>/A</LOC></URL><Url><Loc><![CDATA[/<B]]></loc></url></URLSET>", "/A /%3CB"),
        ("<BR><B>Warning</B><UrlSet><url><loc>/a</loc></url></UrlSet>", "/a"),
        ('<SM:UrlSet xmlns:SM="m"><SM:Url><SM:Loc>/a</SM:Loc></SM:Url></SM:UrlSet>', "/a"),
        ("<sm:urlset><sm:url><image:loc>/i</image:loc><sm:loc>/a?b&amp;c</sm:loc></sm:url></sm:urlset>", "/a?b&c"),
        ("<urlset><ns1:url><ns1:loc>/a</ns1:loc></ns1:url><ns2:url><loc>/b</loc></ns2:url></urlset>", "/a /b"),
        pytest.param("\n" * 50_000 + urlset("/a"), "/a", id="long prolog"),
        (f'<?xml version="1.0"?>{urlset("/a")}'.encode("utf-16-be"), "/a"),
        (urlset("/a").encode().replace(b"<url>", b"<url>\xff"), "/a"),
        (gzip.compress(gzip.compress(ONE.encode(), mtime=0), mtime=0), "/a?b=1&c=2"),
        (f"\ufeff{SITE}/a\r\n\r\n# note\r {SITE}/b \n{SITE}/c?a=1&b=2", "/a /b /c?a=1&b=2"),
        (gzip.compress(f"{SITE}/a\n".encode(), mtime=0), "/a"),
    ],
)
def test_sitemap(body, links):
    reading = read_page(body, hint="sitemap")
    assert (reading.kind, paths(reading.links)) == ("sitemap", links)


def test_index():
    entries = "".join(f"<sitemap><loc>{path}</loc></sitemap>" for path in ("/a", "/dir/page", "/b", "/a"))
    reading = read_page(f"<sitemapindex {NS}>{entries}</sitemapindex>")
    assert (paths(reading.sitemaps), reading.links) == ("/a /b", {})


def test_an_index_and_its_dates_in_any_case():
    reading = read_page("<s:SiteMapIndex><s:SiteMap><s:Loc>/a</s:Loc><s:lastMod>2024</s:lastMod></s:SiteMap>")
    assert (paths(reading.sitemaps), reading.link_metadata) == ("/a", {f"{SITE}/a": {"sitemap.lastModified": "2024"}})


@pytest.mark.parametrize(("body", "nofollow"), [(ONE, False), (f"{SITE}/a", False), ("<rss/>", False), ("<p>", True)])
def test_nofollow_does_not_bind_a_sitemaps_entries(body, nofollow):
    assert read_page(body, headers={"x-robots-tag": "noindex, nofollow"}, hint="sitemap").nofollow is nofollow


def test_nofollow_binds_a_feed_that_is_not_a_sitemap():
    assert read_page("<rss/>", headers={"x-robots-tag": "nofollow"}).nofollow


@pytest.mark.parametrize(("entries", "problem"), [(50_000, None), (50_001, "too_many_links")])
def test_a_full_sitemap_is_whole(entries, problem):
    reading = read_page(urlset(*(f"p{n}" for n in range(entries))), isolated=True)
    assert (len(reading.links), reading.problem) == (50_000, problem)


def test_a_packed_sitemap_is_cut_at_the_size_limit():
    reading = read_page(gzip.compress(urlset("/a", " " * 10**6 + "/b").encode()), max_size=1000)
    assert (paths(reading.links), reading.problem) == ("/a", "too_large_to_parse")


def test_entities_are_neither_expanded_nor_fetched(tmp_path):
    (tmp_path / "file").write_text("fetched")
    entities = f'<!ENTITY own "expanded"><!ENTITY out SYSTEM "{(tmp_path / "file").as_uri()}">'
    assert paths(read_page(f"<!DOCTYPE urlset [{entities}]>" + urlset("/&own;", "/&out;")).links) == "/&own; /&out;"


@pytest.mark.parametrize(
    ("body", "content_type", "hint", "kind", "text"),
    [
        (f"{SITE}/a", "text/plain", "page", "text", f"{SITE}/a"),
        ("<!doctype html><p>Not found", "text/html", "sitemap", "html", "Not found"),
        ("<a href=/a>x</a>", "text/plain", "page", "text", "<a href=/a>x</a>"),
        ("<data><url><loc>/a</loc></url></data>", "text/xml", "page", "other", ""),
        (gzip.compress(b"<html><a href=/a>", mtime=0), "application/gzip", "page", "other", ""),
    ],
)
def test_what_is_no_sitemap(body, content_type, hint, kind, text):
    reading = read_page(body, content_type, hint=hint)
    assert (reading.kind, reading.text, reading.links) == (kind, text, {})


def rss(*items):
    return f"<rss><channel><title>N</title>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"


ATOM = '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/journal/">%s</feed>'
RDF = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">%s</r:RDF>'


@pytest.mark.parametrize(
    ("body", "links"),
    [
        (ATOM % '<entry xml:base="a/"><link rel="edit" href="/api"/><link href="b"/></entry>', "/journal/a/b"),
        (ATOM % '<link rel="next" href="2"/><entry><source><link href="/no"/></source></entry>', "/journal/2"),
        (ATOM % '<entry><content src="x"/><link href="/a?b&c"/><summary>a<br></summary></entry>', "/a?b&c"),
        (RDF % f'<item r:about="{SITE}/a"/><item r:about="{SITE}/id"><link>/b</link></item>', "/a /b"),
        (rss("<title>&hellip; & <</title><link>/a</link>", "<link>/b?a=1&amp;b=2</link>"), "/a /b?a=1&b=2"),
        (rss(f"<guid>{SITE}/a</guid>", f'<guid isPermaLink="false">{SITE}/id</guid>', "<guid>7</guid>"), "/a"),
        (rss(f'<guid ispermalink="False">{SITE}/id</guid>', "<link>/a</link>"), "/a"),
        (rss("<description>a<br><p>b</description><link>/a</link>", "<link>/b</link>"), "/a /b"),
        (rss("<title>a<br>b</title><link>/a</link>", "<link>/b?c&amp;d</link>"), "/a /b?c&d"),
        (rss("<description><![CDATA[</item><link>/no</link>]]></description><link>/a</link>"), "/a"),
        (rss('<link>/a</link><enclosure url="/a.mp3"/>'), "/a /a.mp3"),
        (rss("<title>The <b> tag</title><link>/a</link>", "<title>b</i></title><link>/b</link>"), "/a /b"),
        ("<RSS><Channel><Item><Description>a<P>b</Description><Link>/A</Link></Item></Channel></RSS>", "/A"),
        ('<a:feed><a:entry><a:link href="/a"/></a:entry></a:feed>', "/a"),
    ],
)
def test_feed(body, links):
    reading = read_page(body, "text/xml")
    assert (reading.kind, paths(reading.links)) == ("feed", links)


def test_feed_metadata():
    feed = rss("<title>Caf\xe9&hellip;</title><link>/a</link><pubDate>Mon, 06 May 2024 10:00:00 GMT</pubDate>")
    reading = read_page(f'<?xml version="1.0" encoding="ISO-8859-1"?>{feed}'.encode("latin-1"), "text/xml")
    assert (reading.title, reading.links) == ("N", {f"{SITE}/a": "Café…"})
    assert reading.link_metadata[f"{SITE}/a"] == {
        "feed.title": "Café…",
        "feed.publishedDate": "Mon, 06 May 2024 10:00:00 GMT",
    }


@pytest.mark.parametrize("tag", ["pubdate", "PubDate", "dc:date"])
def test_a_feeds_date_in_any_case_or_with_an_undeclared_prefix(tag):
    reading = read_page(rss(f"<link>/a</link><{tag}>2024</{tag}>"), "text/xml")
    assert reading.link_metadata == {f"{SITE}/a": {"feed.publishedDate": "2024"}}
