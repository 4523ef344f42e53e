"""What each seed captured, and why it ended."""

from collections.abc import Iterable

from hostwise_control.reports.broken_links import has_failed
from hostwise_schemas.api import SeedReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.reasons import Reason
from hostwise_schemas.report import SeedResult

_MAX_SEEDS = 10_000  # and as many dead ones


class SeedResults:
    def __init__(self, tracked: Iterable[SeedReport]) -> None:
        self._seeds = {seed.url: SeedResult(url=seed.url, reason=seed.reason) for seed in tracked}
        self._unstarted = set(self._seeds)
        self.unlisted_dead = 0

    def add_record(self, record: UrlRecord) -> None:
        # A seed that another seed had reached first may have no route of its own.
        seeds = {record.url: True} if record.url in self._seeds else {}
        for route in record.routes:
            seeds[route.seed_url] = seeds.get(route.seed_url) or (route.role == "page" and not route.hops)
        for url, is_own_page in seeds.items():
            dead = is_own_page and has_failed(record)
            if url not in self._seeds and len(self._seeds) < (2 if dead else 1) * _MAX_SEEDS:
                self._seeds[url] = SeedResult(url=url)
            if seed := self._seeds.get(url):
                self._unstarted.discard(url)
                _count(seed, record, dead=dead)
            else:
                self.unlisted_dead += dead

    def results(self) -> list[SeedResult]:
        for seed in self._seeds.values():
            if seed.url not in self._unstarted and not seed.waiting:
                seed.reason = seed.reason or Reason.FINISHED.value
            if seed.reason == Reason.FINISHED and not seed.captured:
                seed.reason, seed.message, seed.dead = Reason.REDIRECT.value, "its redirect was not followed", True
            seed.dead |= seed.reason == Reason.LOGIN_FAILED
        return sorted(self._seeds.values(), key=lambda seed: not seed.dead)


def _count(seed: SeedResult, record: UrlRecord, *, dead: bool) -> None:
    seed.captured += record.status == "FETCHED"
    seed.failed += record.status == "ERROR"
    seed.waiting += record.pending
    if dead:
        where = "" if record.url == seed.url else f"it redirects to {record.url}: "
        what = record.message or (f"HTTP {record.http_status}" if record.http_status else record.reason)
        seed.dead, seed.reason, seed.message = True, record.reason, f"{where}{what}"[:1000]
    elif record.parked and record.parked != "excluded" and not seed.dead:
        seed.reason = seed.reason or record.parked
