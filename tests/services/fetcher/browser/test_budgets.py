"""The size of the window, and the limits on what one page may load."""

import pytest

from devtools.web import Reply, Web, page
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs

SIZE = 3000


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    window = {"viewport_width": 700, "viewport_height": 450}
    video = {"max_videos": 2, "max_video_requests": 4, "max_video_size": 2 * SIZE}
    with BrowserClient(
        tmp_path_factory.mktemp("spool"), max_page_size=2 * SIZE, cache_size=0, **window, **video
    ) as shared:
        yield shared


def asked(chromium, html, reply, **options):
    with Web(lambda request: page(extra=html) if request.target == "/" else reply) as web:
        chromium.render(f"{web.origins[0]}/", **options)
    return web.targets()[1:]


def test_the_viewport(chromium):
    with Web({"/": page(extra="<script>document.write(`${innerWidth} by ${innerHeight}`)</script>")}) as web:
        assert "700 by 450" in chromium.render(f"{web.origins[0]}/").html


def test_max_page_size(chromium):
    script = "for (const n of '1234') { const r = new XMLHttpRequest(); r.open('GET', n, false); r.send() }"
    assert asked(chromium, f"<script>{script}</script>", Reply(bytes(SIZE), type="text/plain")) == ["/1", "/2"]


def test_without_a_cache_each_page_fetches_its_scripts(chromium):
    with Web({"/": page(extra="<script src=/a.js></script>"), "/a.js": Reply("1", type="text/javascript")}) as web:
        for _ in range(2):
            chromium.render(f"{web.origins[0]}/", job="same")
    assert web.targets().count("/a.js") == 2


def videos(count):
    return "".join(f"<video preload=none src=/{number}.mp4></video>" for number in range(count))


def test_max_videos(chromium):
    assert asked(chromium, videos(3), Reply(b"clip", type="video/mp4"), behaviors=False) == ["/0.mp4", "/1.mp4"]


@pytest.mark.parametrize(("size", "segments"), [(1, 3), (SIZE, 2)], ids=["max_video_requests", "max_video_size"])
def test_a_streams_segments_are_bounded(chromium, size, segments):
    parts = "".join(f"#EXTINF:1,\n{number}.ts\n" for number in range(9))
    playlist = Reply(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{parts}#EXT-X-ENDLIST\n", type="application/x-mpegurl")
    site = {"/": page(extra="<video preload=none><source src=/list.m3u8></video>"), "/list.m3u8": playlist}
    with Web(lambda request: site.get(request.target) or Reply(bytes(size), type="video/mp2t")) as web:
        chromium.render(f"{web.origins[0]}/")
    assert web.targets() == ["/", "/list.m3u8", *(f"/{number}.ts" for number in range(segments))]
