"""A report's figures for each host, and for the requests as a whole."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Any

from hostwise_control.reports.causes import REFUSALS
from hostwise_core.urls import host_of
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.report import HostResult

_MAX_HOSTS = 10_000
_MAX_MEDIA_TYPES = 1000
_TIME_STEP = 1.05  # response times are counted in steps of 5%
_SIZE_LIMITS = (10**3, 10**4, 10**5, 10**6, 10**7)
_SIZES = ("under 1 kB", "1 to 10 kB", "10 to 100 kB", "100 kB to 1 MB", "1 to 10 MB", "over 10 MB")


@dataclass(slots=True)
class _Host:
    urls: int = 0
    captured: int = 0
    failed: int = 0
    refused: int = 0
    requests: int = 0
    bytes: int = 0
    delay: float | None = None
    delay_at: float = 0
    times: Counter[int] = field(default_factory=Counter)
    slowed_by: Counter[str] = field(default_factory=Counter)

    def quantile(self, share: float) -> float | None:
        left = share * self.times.total()
        for step, count in sorted(self.times.items()):
            if (left := left - count) <= 0:
                return round(_TIME_STEP**step, 4)
        return None


class HostFigures:
    """Add the records before the log. Among very many hosts, it keeps those with the most URLs."""

    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}
        self.count = self.requests = 0
        self.media_types = Counter[str]()
        self.sizes = dict.fromkeys(_SIZES, 0)

    def add_record(self, record: UrlRecord) -> None:
        host = self._hosts.get(name := host_of(record.url)) or self._new(name)
        host.urls += 1
        if record.status == "FETCHED":
            host.captured += 1
        elif record.status == "ERROR" and record.reason in REFUSALS:
            host.refused += 1
        elif record.status == "ERROR":
            host.failed += 1
        if record.pace and record.pace.at > host.delay_at:
            host.delay, host.delay_at = record.pace.delay, record.pace.at

    def _new(self, name: str) -> _Host:
        if len(self._hosts) >= 2 * _MAX_HOSTS:
            self._hosts = dict(self._largest())
        self.count += 1
        self._hosts[name] = _Host()
        return self._hosts[name]

    def _largest(self) -> list[tuple[str, _Host]]:
        return nlargest(_MAX_HOSTS, self._hosts.items(), key=lambda pair: (pair[1].urls, pair[1].requests))

    def add_log(self, lines: Iterable[dict[str, Any]]) -> None:
        for line in lines:
            self.requests += 1
            status, name = line["http_status"], host_of(line["url"])
            if status and 200 <= status < 300 and line["kind"] != "robots":
                kind = line["content_type"] or "not declared"
                known = kind in self.media_types or len(self.media_types) < _MAX_MEDIA_TYPES
                self.media_types[kind if known else "other"] += 1
                self.sizes[_SIZES[bisect_right(_SIZE_LIMITS, line["bytes"])]] += 1
            if name not in self._hosts and self.count >= _MAX_HOSTS:
                continue
            host = self._hosts.get(name) or self._new(name)
            host.requests += 1
            host.bytes += line["bytes"]
            if status and line["seconds"]:
                host.times[round(math.log(line["seconds"], _TIME_STEP))] += 1
            if line["slowed_by"]:
                host.slowed_by[line["slowed_by"]] += 1

    def results(self) -> list[HostResult]:
        return [
            HostResult(
                host=name,
                urls=host.urls,
                captured=host.captured,
                failed=host.failed,
                refused=host.refused,
                requests=host.requests,
                bytes=host.bytes,
                median_seconds=host.quantile(0.5),
                p95_seconds=host.quantile(0.95),
                delay=host.delay,
                slowed_by=dict(host.slowed_by.most_common()),
            )
            for name, host in self._largest()
        ]
