"""The digest index: where each payload was first written."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from hostwise_core.store import TEXT, Store
from hostwise_schemas.fetching import Capture


class Original(NamedTuple):
    stem: str
    record_id: str
    """Empty for a record of an earlier crawl, since an index does not give it."""
    date: str
    url: str


def payload_key(capture: Capture, digest: str, size: int) -> str | None:
    """None for a payload that is never shared. Equal bytes under another encoding are another payload."""
    if not size or capture.truncated or capture.status == 206 or not 200 <= capture.status < 300:
        return None
    return f"{digest} {capture.headers.get('content-encoding', '').lower()}\0"


class DigestIndex:
    """An entry counts only while its record exists, so a crash or a lost partition leaves nothing to undo."""

    def __init__(self, store: Store, exists: Callable[[str, int], bool]) -> None:
        self._table, self._exists = store.table("archive_digests", TEXT), exists

    def find(self, key: str, buckets: Mapping[str, str]) -> Original | None:
        for bucket in buckets:
            if entry := self._table.get(key + bucket):
                offset, *fields = entry.split("\n")
                if self._exists((original := Original(*fields)).stem, int(offset)):
                    return original
        return None

    def add(self, key: str, buckets: Mapping[str, str], original: Original, offset: int) -> None:
        for bucket, mode in buckets.items():
            if mode == "rw":
                self._table.put(key + bucket, "\n".join((str(offset), *original)))
