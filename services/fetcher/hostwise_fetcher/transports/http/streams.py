"""Tells a live stream, which never ends, from a download."""

import re
from collections.abc import Mapping

_ALWAYS_LIVE = re.compile(r"text/event-stream|multipart/x-mixed-replace")
_MEDIA = re.compile(r"audio/|video/|application/ogg")
_SIGNS_OF_A_FILE = ("etag", "last-modified", "content-range")
_FASTEST_PLAYBACK = 2_000_000  # bytes a second
_TRICKLE = 32_000
_PATIENCE_WITH_OTHER_TYPES = 4


def is_radio(headers: Mapping[str, str]) -> bool:
    """For the sake of some players, such a server may state a huge length."""
    return "icy-name" in headers or "icy-br" in headers


def is_live(headers: Mapping[str, str], size: int, seconds: float, max_time: float) -> bool:
    """Whether to cut a body with no stated length, of which `size` bytes have come in `seconds`."""
    if seconds < max_time:
        return False
    media_type = headers.get("content-type", "").lower()
    if _ALWAYS_LIVE.match(media_type) or any(name.startswith("icy-") for name in headers):
        return True
    if any(name in headers for name in _SIGNS_OF_A_FILE) or "attachment" in headers.get("content-disposition", ""):
        return False
    if _MEDIA.match(media_type):
        return size < _FASTEST_PLAYBACK * seconds
    return seconds >= _PATIENCE_WITH_OTHER_TYPES * max_time and size < _TRICKLE * seconds
