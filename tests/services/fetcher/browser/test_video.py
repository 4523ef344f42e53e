import json
import subprocess

import pytest

from devtools.programs import require
from devtools.web import Reply, Web, page
from support.rendering import BrowserClient

pytestmark = pytest.mark.programs

TYPES = {".mp4": "video/mp4", ".ts": "video/mp2t", ".m3u8": "application/vnd.apple.mpegurl"}
SEGMENTS = ["/stream0.ts", "/stream1.ts", "/stream2.ts"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video")
    source = [require("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "testsrc=duration=3:size=64x64:rate=5", "-g", "5"]
    subprocess.run([*source, "clip.mp4", "-g", "5", "-hls_time", "1", "stream.m3u8"], cwd=folder, check=True)
    files = {f"/{path.name}": Reply(path.read_bytes(), type=TYPES[path.suffix]) for path in folder.iterdir()}
    return files | {
        "/": page(extra="<video src=/clip.mp4></video><video><source src=/stream.m3u8></video>"),
        "/player": page(extra="<script>fetch('/stream' + '.m3' + 'u8')</script>"),
    }


def captured(chromium, web):
    return {url.removeprefix(web.origins[0]): body for url, body in chromium.bodies().items() if body}


@pytest.mark.parametrize(
    ("mode", "expected", "has_record"),
    [
        ("ENABLE_VIDEO_CAPTURE", ["/clip.mp4", *SEGMENTS], True),
        ("DISABLE_YTDLP_CAPTURE", ["/clip.mp4"], False),
        ("BLOCK_VIDEO_MIME_TYPES", [], True),
        ("DISABLE_VIDEO_CAPTURE", [], False),
    ],
)
def test_the_four_modes(chromium, site, mode, expected, has_record):
    def wanted(head):
        return mode in ("ENABLE_VIDEO_CAPTURE", "DISABLE_YTDLP_CAPTURE") or "video" not in head.media_type

    with Web(site) as web:
        chromium.render(f"{web.origins[0]}/", video_capture=mode, wanted=wanted)
    bodies = captured(chromium, web)
    record = bodies.pop(f"youtube-dl:{web.origins[0]}/", None)
    assert bodies == {target: site[target].body for target in [*expected, "/stream.m3u8"]}
    assert web.targets().count("/") == web.targets().count("/clip.mp4") == 1
    assert (record is not None) == has_record
    assert not record or len(json.loads(record)["entries"]) == 2


def test_a_stream_that_only_a_script_names_and_a_refused_segment(chromium, site):
    with Web(site) as web:
        rendering = chromium.render(f"{web.origins[0]}/player", blocked=[SEGMENTS[2]])
    assert [target for target in web.targets() if target.endswith(".ts")] == SEGMENTS[:2]
    assert web.origins[0] + SEGMENTS[0] in rendering.loaded


def test_ffmpeg_is_not_used_for_a_stream_that_needs_it(chromium, site):
    playlist = site["/stream.m3u8"].body.replace(b"#EXTINF", b'#EXT-X-KEY:METHOD=SAMPLE-AES,URI="/key"\n#EXTINF', 1)
    with Web(site | {"/stream.m3u8": Reply(playlist, type=TYPES[".m3u8"])}) as web:
        chromium.render(f"{web.origins[0]}/player")
    assert set(web.targets()) == {"/player", "/stream.m3u8"}
    assert all(request.headers["User-Agent"].startswith("hostwise") for request in web.log)


def test_a_slow_video_is_cut_short_and_the_page_is_kept(tmp_path, site, caplog):
    with BrowserClient(tmp_path, video_timeout=1.5) as chromium, Web(site | {SEGMENTS[0]: Reply(wait=60)}) as web:
        assert "Text" in chromium.render(f"{web.origins[0]}/player").html
    assert "video_timeout" in caplog.text and SEGMENTS[1] not in web.targets()
