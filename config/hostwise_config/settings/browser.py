"""Settings for rendering."""

from pydantic import Field, PositiveInt, field_validator

from hostwise_core.section import Section
from hostwise_schemas.units import Seconds, Size


class Browser(Section):
    executable: str | None = None
    """The path or name of a Chromium. By default it is looked for on PATH, then among Playwright's own."""
    cdp_url: str | None = None
    """The DevTools address of a remote Chromium to use instead, such as `http://chromium:9222`."""
    count: PositiveInt | None = None
    """Browsers per fetcher, each rendering one page at a time. By default 2, or 1 with `cdp_url`."""
    recycle_after: PositiveInt = 200
    """Pages that a browser renders before it is replaced."""
    viewport_width: PositiveInt = 1280
    """In CSS pixels."""
    viewport_height: PositiveInt = 800
    """In CSS pixels."""
    page_timeout: Seconds = Field(default=30, gt=0)
    """A page that takes longer to load and read counts as hung. Page actions and a login get time of their own."""
    action_timeout: Seconds = Field(default=30, gt=0)
    """For each page action."""
    behavior_timeout: Seconds = Field(default=45, gt=0)
    """For scrolling one page and opening its controls. A page that needs more is reported as not whole."""
    quiet_time: Seconds = 0.2
    """A page is ready once it has loaded and has had no request open for this long."""
    timer_wait: Seconds = 1.5
    """Script timers that are due within this long of a page's load are waited for."""
    settle_timeout: Seconds = 10
    """A page that never goes quiet is read as it is after this long, or after half of `page_timeout` if less."""
    max_requests: PositiveInt = 1000
    """Sub-resources that one page may request. The rest fail."""
    connections: PositiveInt = 6
    """Requests at once for one page."""
    max_resource_size: Size = 20_000_000
    """The largest body that the browser is given, after decoding, and the largest DOM that is read."""
    max_page_size: Size = 200_000_000
    """Once a page's sub-resources add up to this, its further requests fail."""
    cache_size: Size = 64_000_000
    """Memory for the scripts, styles, images and fonts that a job's pages share. 0 fetches them for every page."""
    video_timeout: Seconds = 600
    """For all the video and audio of one page."""
    max_videos: PositiveInt = 10
    """Videos that yt-dlp takes from one page."""
    max_video_requests: PositiveInt = 5000
    """Requests for the video and audio of one page, each segment of a stream included."""
    max_video_size: Size = 2_000_000_000
    """For all the video and audio of one page."""

    @field_validator("cdp_url")
    @classmethod
    def _devtools_address(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://", "ws://", "wss://")):
            raise ValueError("expected an address that starts with http://, https://, ws:// or wss://")
        return url
