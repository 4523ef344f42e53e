"""Captures the video and audio of a rendered page, within bounds on time, requests and bytes."""

import asyncio
import json
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from hostwise_config.settings.browser import Browser
from hostwise_core.urls import normalize, origin_of, resolve
from hostwise_fetcher.transports.browser.relay import is_stream_list
from hostwise_fetcher.transports.browser.replies import Reply
from hostwise_fetcher.transports.browser.visit import Visit, resource
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request
from hostwise_fetcher.transports.video import EXCLUDED
from hostwise_schemas.fetching import Capture
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

# yt-dlp takes seconds to warm up and tens of milliseconds a page, so it sees only pages with some sign of video.
_SIGNS = re.compile(
    r"<(?:video|audio|embed|object)[\s>]|og:video|twitter:player|videoobject|jwplayer|\.(?:m3u8|mpd|mp4|webm)\b"
    r"|<iframe\s[^>]{0,1000}(?:embed|player|video)"
)
_MAX_REDIRECTS = 10
_MAX_READ = 64_000_000
"""Of one reply, by yt-dlp. The archive still gets all of it."""


@cache
def _has_ytdlp() -> bool:
    if find_spec("yt_dlp") is None:
        log.warning("Video streams are not captured without yt-dlp: run `pip install '.[video]'` in the checkout")
        return False
    return True


class VideoCapture:
    def __init__(self, settings: Browser, visit: Visit, page_url: str, loaded: Collection[str]) -> None:
        self.page_url = page_url
        self.problem: str | None = None
        """The first thing that kept a video from being captured whole."""
        self._settings = settings
        self._visit = visit
        self._secrets = visit.session.identity.secrets
        self._loaded_by_page = loaded
        self._fetched: dict[str, None] = {}
        self._requests_left = settings.max_video_requests
        self._bytes_left = settings.max_video_size

    async def run(self, html: str, media: Sequence[str]) -> list[str]:
        """`media` is what the browser asked for. Returns the URLs fetched. A failure here does not fail the page."""
        seed = self._visit.session.seed
        if seed.pdfs_only:
            return []
        try:
            async with asyncio.timeout(self._settings.video_timeout):
                streams = [url for url in media if is_stream_list(url)]
                for url in media:
                    if url not in streams:
                        await self._save(url)
                allowed = seed.video_capture in ("ENABLE_VIDEO_CAPTURE", "BLOCK_VIDEO_MIME_TYPES")
                if allowed and (streams or _SIGNS.search(html.lower())) and _has_ytdlp():
                    await self._run_ytdlp(html, streams)
                for url in streams:  # those that yt-dlp has not fetched
                    await self._save(url)
        except TimeoutError:
            self._note("it was cut short by browser.video_timeout")
        return list(self._fetched)

    def _note(self, problem: str) -> None:
        if self.problem is None:
            self.problem = self._secrets.mask(problem)[:500]
            log.warning("A video of %s was not captured whole: %s", self.page_url, self.problem)

    async def fetch(self, url: str, method: str, headers: Mapping[str, str], body: bytes | None) -> tuple[str, Reply]:
        """Follows redirects, and returns the last URL with its reply."""
        return await self._follow(url, method, dict(headers), body, _MAX_READ)

    async def _run_ytdlp(self, html: str, streams: Sequence[str]) -> None:
        await asyncio.to_thread(import_module, "hostwise_fetcher.transports.video.ytdlp")  # A slow import.
        from hostwise_fetcher.transports.video.ytdlp import find_videos

        try:
            found = await find_videos(
                self.fetch, self._visit.session, self.page_url, html, streams, self._settings.max_videos
            )
        except Exception as error:
            self._note(f"yt-dlp failed: {error}")
            return
        if found.problem:
            self._note(found.problem)
        for url, headers in found.files:
            await self._save(url, headers)
        if found.info:
            text = json.dumps(self._secrets.mask_json(found.info), indent=2)
            media_type = "application/vnd.youtube-dl_formats+json;charset=utf-8"
            self._visit.keep(resource(f"youtube-dl:{self.page_url}", media_type, text.encode()))

    async def _save(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        if (known := normalize(url)) in self._fetched or known in self._loaded_by_page:
            return
        try:
            _, reply = await self._follow(url, "GET", dict(headers or {"Referer": self.page_url}), None, read=0)
        except FetchError as error:
            if error.reason not in EXCLUDED:
                self._note(f"{url}: {error.message}")
        else:
            if reply.status >= 400:
                self._note(f"{url} was answered with status {reply.status}")

    async def _follow(
        self, url: str, method: str, headers: dict[str, str], body: bytes | None, read: int
    ) -> tuple[str, Reply]:
        target = normalize(url)
        for _ in range(_MAX_REDIRECTS + 1):
            if target is None or not target.startswith(("http://", "https://")):
                raise FetchError(Reason.UNSUPPORTED_SCHEME, "only http and https are fetched")
            reply = await self._send(target, method, headers, body, read)
            if reply.status not in (301, 302, 303, 307, 308) or not reply.header("location"):
                return target, reply
            previous, target = target, resolve(target, reply.header("location"))
            if reply.status < 307 and method != "HEAD":
                method, body = "GET", None
            if target and origin_of(target) != origin_of(previous):
                headers = {
                    name: value for name, value in headers.items() if name.lower() not in ("authorization", "cookie")
                }
        raise FetchError(Reason.TOO_MANY_REDIRECTS, "too many redirects")

    async def _send(self, url: str, method: str, headers: dict[str, str], body: bytes | None, read: int) -> Reply:
        if self._requests_left <= 0 or self._bytes_left <= 0:
            raise FetchError(Reason.SIZE_LIMIT, "browser.max_video_requests or browser.max_video_size is reached")
        self._requests_left -= 1
        if why := await self._visit.refusal(url, False):
            raise FetchError(Reason.BLOCKED, why)
        try:
            request = Request(url, method, headers, body, self._bytes_left, self._wanted)
            capture, reply = await self._visit.fetch(request, read)
        except FetchError as error:
            self._bytes_left -= error.capture.size if error.capture else 0
            raise
        self._bytes_left -= capture.size
        if capture.truncated and self._wanted(capture):
            self._note(f"{url} was cut short ({capture.truncated})")
        if method == "GET":
            self._fetched[url] = None
        if not self._wanted(capture):
            raise FetchError(Reason.TYPE_NOT_CAPTURED, f"the job does not capture {capture.media_type}")
        return reply

    def _wanted(self, head: Capture) -> bool:
        return 300 <= head.status < 400 or self._visit.wanted(head)
