"""The counters of `warcprox_meta` stats buckets."""

from collections.abc import Iterable
from typing import Literal

from hostwise_core.store import Store, model_codec
from hostwise_core.urls import host_of, in_domain
from hostwise_schemas.progress import BucketTally
from hostwise_schemas.seed_settings import Bucket

Group = Literal["new", "revisit"] | None
"""What a capture counts under besides `total`."""

_COUNTERS = {
    group: [(f"{name}/urls", f"{name}/wire_bytes") for name in ("total", group) if name]
    for group in ("new", "revisit", None)
}


class Tallies:
    def __init__(self, store: Store, partition: int) -> None:
        self._table = store.table("archive_tallies", model_codec(BucketTally), cached=1024)
        self._partition = partition
        self._changed: dict[str, BucketTally] = {}

    def count(self, job: str, buckets: tuple[Bucket, ...], url: str, group: Group, size: int, offset: int) -> None:
        for bucket in _bucket_names(buckets, url):
            key = _key(job, bucket)
            tally = self._table.get(key) or BucketTally(partition=self._partition, job=job, bucket=bucket, counts={})
            self._changed[key] = tally  # also on a replay, since the first count may never have been sent
            if offset != -1:
                if offset <= tally.offset:
                    continue
                tally.offset = offset
            counts = tally.counts
            for urls, wire_bytes in _COUNTERS[group]:
                counts[urls] = counts.get(urls, 0) + 1
                counts[wire_bytes] = counts.get(wire_bytes, 0) + size
            self._table.put(key, tally)

    def take_changed(self) -> list[BucketTally]:
        changed, self._changed = self._changed, {}
        return [_copy(tally) for tally in changed.values()]

    def mark_all_changed(self) -> None:
        self._changed.update(self._table.scan())

    def restore(self, tally: BucketTally) -> None:
        key = _key(tally.job, tally.bucket)
        self._table.put(key, _copy(tally))
        self._changed.pop(key, None)

    def forget(self, job: str) -> None:
        for key, _ in list(self._table.scan(_key(job, ""))):
            self._table.delete(key)
            self._changed.pop(key, None)


def _key(job: str, bucket: str) -> str:
    return f"{len(job)}:{job}:{bucket}"


def _copy(tally: BucketTally) -> BucketTally:
    return tally.model_copy(update={"counts": dict(tally.counts)})


def _bucket_names(buckets: tuple[Bucket, ...], url: str) -> Iterable[str]:
    """Each once, however often a job and its seed name it."""
    if not buckets:
        return "__all__", "__unspecified__"
    names = ["__all__"]
    for bucket in buckets:
        names.append(bucket.name)
        names += (f"{bucket.name}:{name}" for name in bucket.tally_domains if in_domain(host_of(url), name.lower()))
    return dict.fromkeys(names)
