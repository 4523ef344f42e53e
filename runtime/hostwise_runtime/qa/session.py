"""Stands in for the network while a page is checked."""

from collections.abc import Iterable

from hostwise_archiver.replay import Replay
from hostwise_config.settings import Settings
from hostwise_config.settings.network import Http
from hostwise_fetcher.transports.http import Request, Session
from hostwise_fetcher.transports.http.identity import Identity
from hostwise_schemas.fetching import Capture
from hostwise_schemas.seed_settings import Cookie, SeedSettings

_ANONYMOUS = Identity(Http(), SeedSettings(), str)


class ReplaySession(Session):
    """It has no HTTP client, so nothing can be contacted."""

    def __init__(self, settings: Settings, replay: Replay, url: str, timestamp: str) -> None:
        self.key, self.seed_url = ("qa", ""), url
        self.seed = SeedSettings(user_agent=settings.http.user_agent, video_capture="DISABLE_YTDLP_CAPTURE")
        self.missing: dict[str, bool] = {}
        """The URLs that the archive lacks, and whether each was asked for by GET."""
        self._replay, self._timestamp, self._limit = replay, timestamp, settings.browser.max_resource_size

    @property
    def identity(self) -> Identity:
        return _ANONYMOUS

    def cookies(self) -> list[Cookie]:
        return []

    def set_cookies(self, cookies: Iterable[Cookie]) -> None:
        pass

    async def send(self, request: Request) -> Capture:
        url, method, body = request.url, request.method, request.body or b""
        content_type = next((value for name, value in request.headers.items() if name.lower() == "content-type"), "")
        if capture := self._replay.reply(url, self._timestamp, self._limit, method, content_type, body):
            return capture
        self.missing[url] = self.missing.get(url) or method == "GET"
        return Capture(url=url, record_id="", started_at=0, status=404, headers={})
