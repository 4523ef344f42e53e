"""Rendering and video in whole crawls."""

import subprocess
from itertools import pairwise

import pytest

from devtools.crawlers import Embedded, until
from devtools.programs import require
from devtools.web import Reply, Web, page
from support.access import certified, tinyproxy
from support.rendering import patient_browser

pytestmark = [pytest.mark.programs, pytest.mark.slow]

APP = "<div id=app></div><script src=/app.js></script>"
APP_FILES = {
    "/app.js": Reply(
        "fetch('/data.json').then(r => r.json()).then(d => app.innerHTML = `Made by script <a href=${d}>more</a>`)",
        type="text/javascript",
    ),
    "/data.json": Reply('"article"', type="application/json"),
}


@pytest.fixture
def browser():
    return patient_browser() | {"browser.timer_wait": 0}


def script(code):
    return page(extra=f"<script>{code}</script>")


def test_a_rendered_site_over_https_and_a_proxy(crawler, browser, tmp_path):
    tls, trust = certified(tmp_path, "127.1.0.1")
    site = APP_FILES | {
        "/robots.txt": Reply("User-agent: *\nDisallow: /denied", type="text/plain"),
        "/": page(extra=f"{APP}<img src=/logo.png><img src=/denied.png><img src=/blocked.png>"),
        "/article": page(extra="<img src=/logo.png>"),
        "/logo.png": Reply(b"\x89PNG\r\n\x1a\n", type="image/png"),
    }
    with tinyproxy(tmp_path) as proxy, Web(site, tls=tls) as web:
        it, origin = (
            crawler(browser | trust | {"proxy.url": proxy, "plugins.page_actions": ["screenshot"]}),
            web.origins[0],
        )
        it.crawl(origin, job={"render": "always", "warcprox_meta": {"blocks": [{"substring": "blocked"}]}})
    assert sorted(web.targets()) == sorted(site)
    assert (tmp_path / "proxy.log").read_text().count("): CONNECT ") == len({each.connection for each in web.log})
    records = {record.url: record.payload for record in it.records() if record.type in ("response", "resource")}
    assert records[f"{origin}/"] == site["/"].body.encode()
    assert it.archived() == {origin + target for target in site}
    document = it.documents()[f"{origin}/"]
    assert "Made by script" in document["text"]
    assert records[document["metadata"]["screenshot"]].startswith(b"\x89PNG")


def test_auto_and_script_redirects_keep_each_hosts_delay(crawler, browser):
    article = page(extra="<script>fetch('/ran')</script>" + "<p>A long, ordinary paragraph of an article. " * 60)
    it, delay = crawler(browser | {"politeness.delay": 1}), 1
    with Web({}, hosts=2) as web:
        own, other = web.origins
        web.site = APP_FILES | {
            "/old/": Reply("<div id=app></div><script>location.replace('/hop')</script>"),
            "/hop": Reply(status=302, headers={"Location": "/new/"}),
            "/new/": Reply(f"<div id=app></div><script>location.replace('{other}/moved/')</script>"),
            "/moved/": Reply(APP),
            "/moved/article": article,
        }
        it.crawl(f"{own}/old/", job={"render": "auto"})
    assert web.targets(0) == ["/robots.txt", "/old/", "/hop", "/new/"]
    assert web.targets(1) == ["/robots.txt", "/moved/", "/app.js", "/data.json", "/moved/article"]
    for address in web.addresses:
        pages = [each for each in web.log if each.address == address and each.target not in APP_FILES]
        assert min(later.start - earlier.end for earlier, later in pairwise(pages)) >= delay - 0.01


def test_a_hung_page_costs_one_attempt(crawler, browser):
    replies = [script("while (true);")]
    it = crawler(browser | {"browser.page_timeout": 6, "retry.max_attempts": 5})
    with Web({"/": lambda _: replies.pop() if replies else page(extra="Well again")}) as web:
        it.crawl(web.origins[0], job={"render": "always"})
    assert "Well again" in it.documents()[f"{web.origins[0]}/"]["text"]
    assert it.urls()[f"{web.origins[0]}/"]["attempts"] == web.targets().count("/") >= 2


def test_pages_that_wait_for_a_browser_leave_room(browser, tmp_path):
    """The rendered pages cannot end before the plain crawl has."""

    def site(request):
        if request.address == web.addresses[0]:
            return page(f"/{len(web.targets())}") if len(web.targets()) < 20 else page()
        return Reply(wait=600) if request.target == "/slow" else page(extra="<img src=/slow>")

    settings = {
        "fetcher.concurrency": 2,
        "browser.settle_timeout": 100,
        "browser.page_timeout": 200,
        "http.timeout": 100,
    }
    with Web(site, hosts=4) as web, Embedded(tmp_path, browser | settings) as it:
        seeds = [{"url": origin, "render": "always"} for origin in web.origins[1:]] + [{"url": web.origins[0]}]
        running = it.start(job={"seeds": seeds, "ignore_robots": True})
        until(lambda: len(web.targets()) == 20, "the plain site is crawled")
        until(lambda: "/slow" in [each.target for each in web.log], "a page is rendered")
        assert [each.target for each in web.log if each.address != web.addresses[0]] == ["/", "/slow"]
        running.terminate()
        web.site = {}
        web.hang_up()
        running.wait(60)


@pytest.mark.parametrize("job", [{"render": "auto"}, {"seeds": [{"url": "SEED", "username": "a", "password": "b"}]}])
def test_a_missing_browser_stops_start_up(job, tmp_path):
    with Web({}) as web, Embedded(tmp_path, {"browser.executable": "no-such-browser"}) as it:
        seeds = [seed | {"url": web.origins[0]} for seed in job.get("seeds", [{}])]
        assert "apt install chromium" in it.crawl(job=job | {"seeds": seeds}, status=2).said
    assert web.log == []


def test_the_four_kinds_of_video_capture(crawler, browser, tmp_path_factory):
    folder, segments = tmp_path_factory.mktemp("video"), {"/stream0.ts", "/stream1.ts"}
    source = [require("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "testsrc=duration=2:size=64x64:rate=5", "-g", "5"]
    subprocess.run([*source, "clip.mp4", "-g", "5", "-hls_time", "1", "stream.m3u8"], cwd=folder, check=True)
    types = {".mp4": "video/mp4", ".ts": "video/mp2t", ".m3u8": "application/vnd.apple.mpegurl"}
    site = {f"/{path.name}": Reply(path.read_bytes(), type=types[path.suffix]) for path in folder.iterdir()}
    site["/"] = page(extra="<video src=/clip.mp4></video><video><source src=/stream.m3u8></video>")
    expected = {
        "ENABLE_VIDEO_CAPTURE": {"/clip.mp4", *segments, "youtube-dl:/"},
        "DISABLE_YTDLP_CAPTURE": {"/clip.mp4"},
        "BLOCK_VIDEO_MIME_TYPES": {"youtube-dl:/"},
        "DISABLE_VIDEO_CAPTURE": set(),
    }
    it = crawler(browser)
    with Web(site, hosts=4) as web:
        modes = dict(zip(web.origins, expected, strict=True))
        seeds = [{"url": origin, "video_capture": mode} for origin, mode in modes.items()]
        it.crawl(job={"render": "always", "seeds": seeds})
    urls = [record.url for record in it.records() if record.type in ("response", "revisit", "resource")]
    found = {mode: {url.replace(origin, "") for url in urls if origin in url} for origin, mode in modes.items()}
    assert {mode: names - {"/", "/robots.txt", "/stream.m3u8"} for mode, names in found.items()} == expected
    assert [web.targets(host).count("/clip.mp4") for host in range(4)] == [1] * 4
