"""Stands in for the network while a page is checked."""

from collections.abc import Callable, Iterable, Mapping

from hostwise_archiver.replay import Replay
from hostwise_config.settings import Settings
from hostwise_fetcher.transports.http import Session
from hostwise_fetcher.transports.http.masking import Password
from hostwise_schemas.fetching import Capture
from hostwise_schemas.seed_settings import Cookie, SeedSettings


class ReplaySession(Session):
    """It has no HTTP client, so nothing can be contacted."""

    def __init__(self, settings: Settings, replay: Replay, url: str, timestamp: str) -> None:
        self.key, self.seed_url = ("qa", ""), url
        self.seed = SeedSettings(user_agent=settings.http.user_agent, video_capture="DISABLE_YTDLP_CAPTURE")
        self.missing: dict[str, bool] = {}
        """The URLs that the archive lacks, and whether each was asked for by GET."""
        self._replay, self._timestamp, self._limit = replay, timestamp, settings.browser.max_resource_size

    @property
    def password(self) -> None:
        return None

    @property
    def secrets(self) -> Password:
        return Password(None)

    @property
    def local_storage(self) -> dict[str, list[dict[str, str]]]:
        return {}

    def cookies(self) -> list[Cookie]:
        return []

    def set_cookies(self, cookies: Iterable[Cookie]) -> None:
        pass

    async def send(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        max_bytes: int | None = None,
        wanted: Callable[[Capture], bool] | None = None,
        referrer: str | None = None,
    ) -> Capture:
        content_type = next((value for name, value in (headers or {}).items() if name.lower() == "content-type"), "")
        if capture := self._replay.reply(url, self._timestamp, self._limit, method, content_type, body or b""):
            return capture
        self.missing[url] = self.missing.get(url) or method == "GET"
        return Capture(url=url, record_id="", started_at=0, status=404, headers={})
