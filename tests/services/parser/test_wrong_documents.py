"""Replies that are not what their status or type says."""

import io
import random
import zipfile

import pytest

from hostwise_parser.rendered import firewall_after_rendering
from support.reading import paths, read_page


@pytest.mark.parametrize(
    ("headers", "html", "firewall"),
    [
        ({"x-amzn-waf-action": "challenge"}, "", "AWS WAF"),
        ({"cf-mitigated": "challenge"}, "<p>Wait", "Cloudflare"),
        ({}, "<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", "Cloudflare"),
        ({}, '<p>Making sure you are not a bot<script id="anubis_challenge">{}</script>', "Anubis"),
        ({}, '<link href="/.within.website/x/xess/a.css"><img src="/.within.website/x/cmd/anubis/a.webp">', "Anubis"),
        ({}, '<p>Our new mascot<img src="/.within.website/x/cmd/anubis/static/img/happy.webp">', None),
        ({}, '<iframe src="/_Incapsula_Resource?a">Request unsuccessful. Incapsula incident ID: 1</iframe>', "Imperva"),
        ({}, '<META NAME="robots" CONTENT="noindex,nofollow"><script src="/_Incapsula_Resource?a">', "Imperva"),
        ({}, "<title>Verifying you are human</title><script src=/a.js></script>", "A firewall"),
        ({}, "<h1>Please wait while your request is being verified...</h1><form></form>", "A firewall"),
        ({}, "<H2><span>Checking your browser</span></H2><SCRIPT></SCRIPT>", "A firewall"),
        ({}, "<title>Wait</title><p>Enable JavaScript and cookies to continue<script></script>", "A firewall"),
        ({}, "<form><input name=q><p>Please confirm that you are human</form><script></script>", None),
        ({}, "<p>How sites check that you are human<script></script>", None),
        ({}, "<title>Contact</title><form>Please confirm that you are not a robot.</form>", None),
        ({}, "<title>Are you human?</title><script></script>" + "<p>An essay. " * 80, None),
        ({"x-amzn-requestid": "a"}, '<p>Write to us<div class="h-captcha"></div>', None),
        ({}, '<p>Hours<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>', None),
        ({}, '<p>Hours<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>', None),
        ({}, "<title>Just a moment...</title><p>What is <code>_cf_chl_opt</code>?", None),
        ({}, "<p>An article. " * 200 + "<script>window._cf_chl_opt={}</script>", None),
    ],
)
def test_challenge_pages(headers, html, firewall):
    assert read_page(html, headers=headers).firewall == firewall


@pytest.mark.parametrize(("title", "firewall"), [("Wait", "Cloudflare"), ("The story", None)])
def test_a_rendered_challenge_is_one_unless_the_browser_passed_it(title, firewall):
    source = read_page("<title>Wait</title>", headers={"cf-mitigated": "challenge"})
    assert firewall_after_rendering(read_page(f"<title>{title}</title><p>Text"), source) == firewall


def _zip():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.html", "<html><p>Stored")
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "image/png"),
        (random.Random(1).randbytes(5000), "application/octet-stream"),
        (b"<" + random.Random(1).randbytes(5000), "application/octet-stream"),
        (b"\xff\xd8\xff\xe1\x10\0<title>Quay</title>" + b" " * 2000, "image/jpeg"),
        (_zip(), "application/zip"),
    ],
    ids=["png", "noise", "noise like a tag", "jpeg with markup", "zip"],
)
def test_binary_data_labelled_as_html_is_not_text(data, media_type):
    reading = read_page(data)
    assert (reading.kind, reading.media_type, reading.text) == ("other", media_type, "")


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        (b"\0" * 100 + b"<p>Open", "text/html"),
        (b"\x08<b>Open</b>", "text/html"),
        ("<p>Open".encode("utf-16"), "text/html"),
        ("<p>Open".encode("utf-16-be"), "text/html; charset=utf-16be"),
        (b"<html><p>Open", "application/pdf"),
        (b"<Feed><entry><p>Open</p></entry></Feed>", "text/html"),
        (b"<!DOCTYPE html><feed><entry><p>Open", "text/html"),
        (b"<Feed><p>Open</p></Feed>", "text/html"),
    ],
)
def test_an_odd_page_is_still_a_page(data, content_type):
    reading = read_page(data, content_type)
    assert reading.kind == "html" and reading.text.endswith("Open")


@pytest.mark.parametrize("content_type", ["image/svg+xml", "text/xml"])
def test_an_svg_file_is_read_whatever_its_prefixes(content_type):
    names = 'xmlns:ns0="http://www.w3.org/2000/svg" xmlns:ns1="http://www.w3.org/1999/xlink"'
    assert paths(read_page(f'<ns0:svg {names}><ns0:a ns1:href="/a"></ns0:a></ns0:svg>', content_type).links) == "/a"


@pytest.mark.parametrize(("last", "kind"), [("", "sitemap"), ("Two links", "text"), ("http://other.test/", "text")])
def test_a_text_file_of_a_sites_own_addresses_is_a_sitemap(last, kind):
    assert read_page(f"http://site.test/a\r\nhttp://www.site.test/b\r\n{last}", "text/plain").kind == kind


def test_a_feed_labelled_as_html_is_still_a_feed():
    reading = read_page("<feed><entry><link href='/a'/></entry></feed>")
    assert (reading.kind, paths(reading.links)) == ("feed", "/a")


@pytest.mark.parametrize("content_type", ["application/feed+json", "application/json"])
def test_a_json_feed_gives_its_entries(content_type):
    items = '[{"url": "/a", "title": "A", "attachments": [{"url": "/a.mp3"}]}, 3, {"url": 4}, {"url": "/b"}]'
    feed = f'{{"version": "https:\\/\\/jsonfeed.org/version/1.1", "next_url": "/2", "items": {items}}}'
    reading = read_page(feed, content_type)
    assert (reading.kind, paths(reading.links)) == ("feed", "/a /a.mp3 /b /2")
    assert list(reading.link_metadata.values()) == [{"feed.title": "A"}]
    assert not read_page(f'{{"items": {items}}}', "application/json").links
