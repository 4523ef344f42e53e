"""What scripts, playlists, SVG files and sitemap extensions refer to."""

import pytest

from support.reading import SITE, paths, read_page


@pytest.mark.parametrize(
    ("script", "embeds"),
    [
        ("import a, {b as c,\n d} from './a.js'\nimport * as e from \"../e.js\"", "/dir/a.js /e.js"),
        ('import"/a.js";import{b}from"/b.js";export*from"/c.js";export{d}from"/d.js"', "/a.js /b.js /c.js /d.js"),
        ("// import '/a.js'\n/* import '/b.js' */ x = \"import '/c.js'\"; y = `\nimport '/d.js'`", ""),
        ("open = () => import('./a.js'); import( '/b.mjs' )", "/dir/a.js /b.mjs"),
        (
            "import('/a/' + name); import('/a.js' + v); import b from 'bare'; c.import '/c.js'; export default '/d.js'",
            "",
        ),
        ("import /* a */ b from /* c */ '/b.js'", "/b.js"),
        ("a = /['`]/; export {b} from '/b.js'", "/b.js"),
    ],
)
def test_literal_imports(script, embeds):
    assert paths(read_page(script, "text/javascript", hint="embed").embeds) == embeds


@pytest.mark.parametrize("media_type", ["application/vnd.apple.mpegurl", "text/plain", "application/octet-stream"])
def test_hls_playlists(media_type):
    lines = ['#EXTM3U\r\n#EXT-X-MAP:URI="init.mp4"', '#EXT-X-MEDIA:TYPE=AUDIO,URI="/en.m3u8"', "# no.ts", "", "0.ts?a"]
    reading = read_page("\r\n".join(lines), media_type)
    assert (reading.kind, paths(reading.embeds)) == ("playlist", "/dir/init.mp4 /en.m3u8 /dir/0.ts?a")


def test_a_playlist_with_stray_spaces():
    assert paths(read_page('\n#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO, URI="/a"', "audio/mpegurl").embeds) == "/a"


def test_a_list_of_radio_streams_is_no_hls_playlist():
    assert not read_page("#EXTM3U\n#EXTINF:-1,Radio\n/live", "audio/x-mpegurl").embeds


def test_a_flood_of_one_reference_gets_its_reason():
    reading = read_page("#EXTM3U\n#EXT-X-VERSION:3\n" + "a\n" * 2_000_000, "audio/mpegurl")
    assert (paths(reading.embeds), reading.problem) == ("/dir/a", "too_many_links")


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("<urlset><url><loc>/a</loc></url><url><loc>", "&" * 2),
        ('{"items": [{"url": "/a"}, ', "{},"),
        ('{"items": [{"url": "/a"}, ', "0,"),
    ],
)
def test_a_flood_of_small_pieces_is_read_up_to_a_limit(start, piece):
    reading = read_page(start + piece * 1_100_000, "application/feed+json", isolated=True)
    assert (paths(reading.links), reading.problem) == ("/a", "too_large_to_parse")


def test_svg_links():
    reading = read_page('<svg><a xlink:href="/a"><text>A</text></a><image href="/i"/></svg>', "image/svg+xml")
    assert (reading.kind, reading.links, paths(reading.embeds)) == ("svg", {f"{SITE}/a": "A"}, "/i")


def test_a_sitemaps_alternates_come_after_its_entries_and_its_images_stay_with_them():
    extensions = "<xhtml:link rel='alternate' href='/cy'/><image:image><image:loc>/i.png</image:loc></image:image>"
    sitemap = f"<urlset><url><loc>/en</loc>{extensions}</url><url><loc>/last</loc></url></urlset>"
    reading = read_page(sitemap, "text/xml")
    assert (paths(reading.links), reading.entry_images) == ("/en /last /cy", {f"{SITE}/en": [f"{SITE}/i.png"]})
    assert paths(read_page(sitemap, "text/xml", max_links=2).links) == "/en /last"
