"""Runs yt-dlp in a thread, with the fetcher's HTTP client as its only way to the network."""

import asyncio
import io
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from yt_dlp import YoutubeDL
from yt_dlp.downloader.dash import DashSegmentsFD
from yt_dlp.downloader.hls import HlsFD
from yt_dlp.networking.common import Request, RequestHandler, Response
from yt_dlp.networking.exceptions import HTTPError, RequestError
from yt_dlp.postprocessor.ffmpeg import FFmpegPostProcessor
from yt_dlp.utils import DownloadCancelled, YoutubeDLError

from hostwise_fetcher.transports.browser.replies import Reply
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Session
from hostwise_fetcher.transports.video import EXCLUDED
from hostwise_fetcher.transports.video.cookies import SharedCookies

Fetch = Callable[[str, str, Mapping[str, str], bytes | None], Coroutine[Any, Any, tuple[str, Reply]]]

# The downloaders for other protocols are outside programs, or open sockets of their own.
_STREAM_DOWNLOADERS = {"m3u8": HlsFD, "m3u8_native": HlsFD, "http_dash_segments": DashSegmentsFD}
_SET_BY_THE_CLIENT = frozenset(("user-agent", "accept-encoding", "host", "content-length"))
_MAX_REMEMBERED = 32
_MAX_REMEMBERED_SIZE = 500_000


@dataclass(slots=True)
class Videos:
    info: dict[str, Any] | None = None
    """What yt-dlp knows about them."""
    files: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    """The URL and request headers of each that is a plain file, for the caller to fetch."""
    problem: str | None = None
    """The first error, other than that the page has no video."""


async def find_videos(
    fetch: Fetch, session: Session, page_url: str, html: str, streams: Sequence[str], limit: int
) -> Videos:
    """`html` stands for the page. `streams` are playlists that its scripts asked for."""
    page = Reply(200, (("content-type", "text/html; charset=utf-8"),), html.encode(), whole=True)
    bridge = _Bridge(fetch, SharedCookies(session), {page_url: (page_url, page)})
    try:
        bridge.cookies.copy_from_jar(page_url)
        found = await asyncio.to_thread(_run, bridge, [page_url, *streams], limit)
        bridge.cookies.take_back()  # The files are still to be fetched.
        return found
    finally:
        bridge.stop()


class _Bridge:
    """Lets the thread use the event loop. A thread cannot be cancelled, so after `stop` its requests raise."""

    def __init__(self, fetch: Fetch, cookies: SharedCookies, known: dict[str, tuple[str, Reply]]) -> None:
        self.cookies = cookies
        self.excluded = False
        """Whether the job's rules have refused a request."""
        self.failure: str | None = None
        """Of the last request that failed for another reason."""
        self._fetch = fetch
        self._known = known
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._stopped = False
        self._pending: Future[tuple[str, Reply]] | None = None

    def send(self, url: str, method: str, headers: Mapping[str, str], body: bytes | None) -> tuple[str, Reply]:
        plain = method == "GET" and "Range" not in headers
        if plain and url in self._known:  # yt-dlp reads a playlist up to three times.
            return self._known[url]
        with self._lock:
            if self._stopped:
                raise DownloadCancelled
            self._pending = asyncio.run_coroutine_threadsafe(self._exchange(url, method, headers, body), self._loop)
        try:
            final, reply = self._pending.result()
        except CancelledError:
            raise DownloadCancelled from None
        except FetchError as error:
            if error.reason in EXCLUDED:
                self.excluded = True
            else:
                self.failure = f"{url}: {error.message}"
            raise RequestError(error.message) from None
        if reply.status >= 400:
            self.failure = f"{url} was answered with status {reply.status}"
        if plain and len(self._known) < _MAX_REMEMBERED and len(reply.body) < _MAX_REMEMBERED_SIZE:
            self._known[url] = final, reply
        return final, reply

    async def _exchange(
        self, url: str, method: str, headers: Mapping[str, str], body: bytes | None
    ) -> tuple[str, Reply]:
        self.cookies.take_back()
        final, reply = await self._fetch(url, method, headers, body)
        self.cookies.copy_from_jar(final)
        return final, reply

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._pending:
                self._pending.cancel()


class _HostwiseRH(RequestHandler):  # type: ignore[misc]
    _SUPPORTED_URL_SCHEMES = ("http", "https")

    def __init__(self, bridge: _Bridge, **options: Any) -> None:
        super().__init__(**options)
        self._bridge = bridge

    def _validate(self, request: Request) -> None:
        """Proxies and timeouts are the client's business."""
        self._check_url_scheme(request)

    def _send(self, request: Request) -> Response:
        url, reply = self._bridge.send(request.url, request.method, _own(self._get_headers(request)), request.data)
        response = Response(io.BytesIO(reply.body), url, dict(reply.headers), reply.status)
        if not 200 <= reply.status < 300:
            raise HTTPError(response)
        return response


class _Downloader(YoutubeDL):  # type: ignore[misc]
    def __init__(self, bridge: _Bridge, options: dict[str, Any]) -> None:
        self._bridge = bridge
        self.cookiejar = bridge.cookies.jar
        super().__init__(options, auto_init="no_verbose_header")

    def build_request_director(self, handlers: object, preferences: object = None) -> Any:
        return super().build_request_director([lambda **options: _HostwiseRH(self._bridge, **options)])


class _Errors:
    """A logger that keeps yt-dlp's first error. Its other messages are about its own progress."""

    first: str | None = None

    def debug(self, message: str) -> None:
        pass

    warning = debug

    def error(self, message: str) -> None:
        if "Unsupported URL" not in message:  # That is how it says that a page has no video.
            self.first = self.first or f"yt-dlp: {message.removeprefix('ERROR: ').strip()}".partition("\n")[0]


def _run(bridge: _Bridge, urls: Sequence[str], limit: int) -> Videos:
    found, errors = Videos(), _Errors()
    with TemporaryDirectory(prefix="hostwise-video-") as folder:
        # ffmpeg would fetch by itself. Parts of yt-dlp look for it without the options, through this variable.
        no_ffmpeg = str(Path(folder, "no-ffmpeg"))
        FFmpegPostProcessor._ffmpeg_location.set(no_ffmpeg)
        options = {
            "ffmpeg_location": no_ffmpeg,
            "js_runtimes": {},
            "format": "bestvideo*+bestaudio/best",
            "playlist_items": f"1:{limit}",
            "noplaylist": True,
            "ignoreerrors": "only_download",
            "check_formats": False,
            "cachedir": False,
            "retries": 0,
            "extractor_retries": 0,
            "fragment_retries": 0,
            "noprogress": True,
            "logger": errors,
            "color": "never",
        }
        with _Downloader(bridge, options) as downloader:
            videos = list(islice(_extract(downloader, urls), limit))
            for number, video in enumerate(videos):
                for part in video.get("requested_formats") or [video]:
                    if part.get("protocol") in ("http", "https"):
                        found.files.append((part["url"], _own(part.get("http_headers") or {})))
                        continue
                    bridge.failure = None
                    problem = _download_stream(downloader, video | part, Path(folder, str(number)))
                    found.problem = found.problem or bridge.failure or (None if bridge.excluded else problem)
            if videos:
                info = videos[0] if len(videos) == 1 else {"_type": "playlist", "entries": videos}
                found.info = _without_cookies(downloader.sanitize_info(info))
    found.problem = found.problem or (None if bridge.excluded else errors.first)
    return found


def _extract(downloader: _Downloader, urls: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Each video once, though a script may ask for a stream that the page names, and then for its variants."""
    seen: set[str] = set()
    for url in urls:
        if url in seen:
            continue
        for video in _leaves(downloader.extract_info(url, download=False)):
            formats = video.get("formats") or [video]
            addresses = {each[key] for each in formats for key in ("url", "manifest_url") if each.get(key)}
            if not addresses <= seen:
                seen |= addresses
                yield video


def _leaves(info: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    if info and "entries" in info:
        for entry in info["entries"]:
            yield from _leaves(entry)
    elif info:
        yield info


def _download_stream(downloader: _Downloader, stream: dict[str, Any], path: Path) -> str | None:
    """Returns what went wrong. The archive gets each segment as it is fetched, so the joined file is thrown away."""
    kind = _STREAM_DOWNLOADERS.get(stream.get("protocol", ""))
    if kind is None or stream.get("is_live"):
        return f"a {'live' if kind else stream.get('protocol')} stream cannot be captured"
    stream.pop("requested_formats", None)
    try:
        succeeded, _ = kind(downloader, downloader.params).download(str(path), stream)
    except DownloadCancelled:
        raise
    except YoutubeDLError as error:
        return f"yt-dlp: {error}"
    finally:
        path.unlink(missing_ok=True)
    return None if succeeded else "yt-dlp could not download a stream"


def _without_cookies(info: Any) -> Any:
    """yt-dlp lists them with each format, and its description is archived."""
    if isinstance(info, dict):
        return {key: _without_cookies(value) for key, value in info.items() if key.lower() not in ("cookie", "cookies")}
    return list(map(_without_cookies, info)) if isinstance(info, list) else info


def _own(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _SET_BY_THE_CLIENT}
