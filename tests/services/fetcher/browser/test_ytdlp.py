"""yt-dlp's cookies and errors. It needs no browser."""

import pytest
from yt_dlp.extractor.generic import GenericIE
from yt_dlp.utils import ExtractorError

from devtools.web import Reply, Web
from hostwise_fetcher.transports.video.capture import VideoCapture
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs


@pytest.fixture
def capture(tmp_path):
    def run(url, html="<video></video>"):
        video = VideoCapture(chromium.settings.browser, chromium.visit(url), url, ())
        chromium.run(video.run(html, []))
        return video.problem, chromium.bodies()

    with BrowserClient(tmp_path) as chromium:
        yield run


def test_an_extractor_sets_and_reads_cookies(capture, monkeypatch):
    def extract(self, url):
        self._set_cookie(web.addresses[0], "age", "confirmed")
        self._download_webpage(f"{url}api", "clip")
        return {"id": "clip", "title": "Clip", "url": f"{url}{self._get_cookies(url)['ticket'].value}.mp4"}

    monkeypatch.setattr(GenericIE, "_real_extract", extract)
    site = {"/api": Reply("{}", headers={"Set-Cookie": "ticket=t1"}), "/t1.mp4": Reply(b"film", type="video/mp4")}
    with Web(site) as web:
        problem, bodies = capture(url := f"{web.origins[0]}/")
    assert [request.headers["Cookie"] for request in web.log] == ["age=confirmed", "age=confirmed; ticket=t1"]
    assert (problem, bodies[f"{url}t1.mp4"]) == (None, b"film")
    assert b"confirmed" not in bodies[f"youtube-dl:{url}"]


def test_what_goes_wrong_is_reported_and_a_page_without_video_is_not(capture, monkeypatch):
    def refuse(self, url):
        raise ExtractorError("This video is for members", expected=True)

    playlist = Reply("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ngone.ts\n#EXT-X-ENDLIST\n", type="audio/mpegurl")
    with Web({"/list.m3u8": playlist}) as web:
        url = f"{web.origins[0]}/"
        assert capture(url)[0] is None
        assert "gone.ts was answered with status 404" in capture(url, "<video src=/list.m3u8></video>")[0]
        assert "gone.mp4 was answered with status 404" in capture(url, "<video src=/gone.mp4></video>")[0]
        monkeypatch.setattr(GenericIE, "_real_extract", refuse)
        assert "This video is for members" in capture(url)[0]
