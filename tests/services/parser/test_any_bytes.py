"""No bytes make a reader raise or hang. Inputs are seeded mixtures of syntax and noise."""

import gzip
import random

import pytest

from hostwise_core.content.encoding import decode_body
from hostwise_core.content.script_built import looks_script_built
from hostwise_core.urls import host_of, normalize
from hostwise_fetcher.robots.rules import RobotsRules
from hostwise_parser.readers.dom import build_dom
from hostwise_parser.readers.location import redirect_target
from support.reading import SITE, read_page

pytestmark = pytest.mark.timeout(60)

ROUNDS = 600
COMMON = "<|>|</|/>|\"|'|=| |\n|\r|\0|\\|&|&amp;|&#xD800;|&#0;|#|?|%|/|..|//|http://|@|[|:|é|\ufeff|a|*|$|,|;|(|)"
TAGS = "a b p table td svg math title script style template frameset select option noscript textarea desc plaintext"
HTML = "|".join(f"<{tag}>|</{tag}>" for tag in TAGS.split()) + (
    "|<a href=|<base href=|<img srcset=|<iframe srcdoc=|<frame src=|<p style=url(|<!--|-->|<![CDATA[|<meta charset="
    "|<meta http-equiv=refresh content=0;|<link rel=canonical href=|<svg><html>|<svg><tr>|<use href=|<a href=x>"
    "|<pre>|<sup>|<sub>|1|<p hidden>|<html hidden>|<template shadowrootmode=open>|<slot>|<p onclick=location="
)
XML = "|".join(f"<{tag}>|</{tag}>" for tag in "url loc sitemap item entry link guid title content x:y".split()) + (  # noqa: SIM905
    '|<link href="|<entry xml:base="|<![CDATA[|]]>|<!--|<?|<!DOCTYPE a [|&e;|<a xmlns="|<url><loc>a|<item><link>a'
)
CSS = "url(|@import|image-set(|/*|*/|{|}|\\d800|\\0|@namespace"
SCRIPT = "import |export |from|{|}|'./a'|`|/*|*/|[|#EXT-X-A:|URI="
ROBOTS = "\nUser-agent: *\n|\nDisallow: /|\nAllow: *|\nSitemap: |\nCrawl-delay: |1|%2f|\nUser-agent:"
CHARSETS = "utf-8 x utf-16 gbk big5 euc-jp iso-2022-jp iso-2022-kr sjis x-user-defined l1 windows-874 iso-8859-8-i"
FORMATS = {
    "html": ("text/html", b"", HTML),
    "xhtml": ("application/xhtml+xml", b"", HTML),
    "svg": ("image/svg+xml", b"<svg>", HTML),
    "css": ("text/css", b"", CSS),
    "script": ("text/javascript", b"import'/';", SCRIPT),
    "playlist": ("", b"#EXTM3U\n#EXT-X-", SCRIPT),
    "sitemap": ("text/xml", b"<urlset>", XML),
    "feed": ("text/xml", b"<rss>", XML),
    "unknown": ("", b"", XML),
}


def mixture(chance, vocabulary):
    words = [word.encode() for word in f"{COMMON}|{vocabulary}".split("|")]
    count = chance.randrange(60)
    return b"".join(chance.choice(words) if chance.random() < 0.95 else chance.randbytes(2) for _ in range(count))


@pytest.mark.parametrize("name", FORMATS)
def test_read(name):
    media_type, start, vocabulary = FORMATS[name]
    chance = random.Random(name)
    for _ in range(ROUNDS):
        data = start + mixture(chance, vocabulary)
        data = chance.choice([bytes, bytes, bytes, bytes, gzip.compress])(data)
        header = mixture(chance, "0;url=|<a>;rel=next|none").decode("latin-1")
        content_type = f"{media_type};charset={chance.choice(['utf-8', chance.choice(CHARSETS.split())])}"
        headers = dict.fromkeys(("link", "refresh", "x-robots-tag", "content-language"), header)
        reading = read_page(data, content_type, headers=headers, hint=chance.choice(["page", "sitemap"]), max_links=5)
        assert len(reading.links) <= 5 and reading.nofollow_links <= set(reading.links)
        for url in filter(None, [*reading.links, *reading.embeds, *reading.sitemaps, redirect_target(SITE, header)]):
            assert normalize(url) == url and (host_of(url) or "//." in url), data
        assert "\ud800" not in reading.text + reading.title
        assert build_dom({"content-type": content_type}, data) is not None


def test_robots():
    chance = random.Random(1)
    for _ in range(ROUNDS):
        rules = RobotsRules.parse(mixture(chance, ROBOTS), frozenset({"a"}), SITE, cut=chance.random() < 0.5)
        line = rules.denies(f"{SITE}/{mixture(chance, 'a').decode('latin-1')}")
        assert line is None or line.startswith("Disallow: ")


def test_content_codings():
    chance = random.Random(2)
    for _ in range(ROUNDS):
        body = bytearray(gzip.compress(mixture(chance, HTML), mtime=0))
        body[chance.randrange(len(body))] = chance.randrange(256)
        body = chance.choice([b"", b"\x28\xb5\x2f\xfd"]) + body[chance.choice([0, 10]) :]
        names = ",".join(chance.choices(["gzip", "deflate", "br", "zstd"], k=chance.randrange(1, 3)))
        assert len(decode_body(body, names, 100).data) <= 100


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_long_repeats_finish(name, flatten):
    """Work that grew with the square of the size would take minutes for each of these."""
    media_type, start, vocabulary = FORMATS[name]
    for word in f"{COMMON}|{vocabulary}".split("|"):
        data = start + word.encode() * (300_000 // len(word))
        assert len(read_page(data, media_type, isolated=True, flatten=flatten).links) <= 1
        assert not looks_script_built(data) or b"<script" in data
