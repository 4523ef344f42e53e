"""What an HLS playlist (RFC 8216) loads: segments, other playlists, keys and initialization sections."""

import re
from collections.abc import Iterator

_START = re.compile(rb"\s*+#EXTM3U")
_REFERENCE = re.compile(r'^[ \t]*+([^#\s][^\r\n]*+)|^#EXT[^\r\n]*?[:,] ?URI="([^"\r\n]*+)"', re.M)


def is_playlist(head: bytes) -> bool:
    """Whether it is an HLS playlist. A plain M3U list of songs or radio streams is not."""
    return _START.match(head) is not None and b"#EXT-X-" in head


def playlist_references(playlist: str) -> Iterator[str]:
    return (found[1] or found[2] for found in _REFERENCE.finditer(playlist))
