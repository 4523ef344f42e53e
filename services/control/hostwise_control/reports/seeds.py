"""What each seed captured, and why it ended."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hostwise_control.reports.broken_links import has_failed
from hostwise_control.reports.causes import KEPT_OUT, REFUSALS
from hostwise_schemas.api import SeedReport
from hostwise_schemas.crawldb import RejectedLink, Rejection, UrlRecord
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason
from hostwise_schemas.report import SeedResult

_MAX_SEEDS = 10_000  # and as many dead ones
_MAX_REDIRECTS = 30


class _Answer(NamedTuple):
    """What became of a seed's own URL, or of one that it redirects to."""

    reason: str
    error: str | None = None
    target: str | None = None


def redirect_target(record: UrlRecord) -> str | None:
    message = record.message or ""
    return message.removeprefix("to ") if record.status == "REDIRECTION" and message.startswith("to ") else None


class SeedResults:
    """Add the records before the rejections."""

    def __init__(self, tracked: Iterable[SeedReport]) -> None:
        self._seeds = {seed.url: SeedResult(url=seed.url, reason=seed.reason) for seed in tracked}
        self._answers: dict[str, _Answer] = {}
        self._unfollowed: set[str] | None = None
        self.unlisted_dead = 0

    def add_record(self, record: UrlRecord) -> None:
        # A seed that another seed had reached first may have no route of its own.
        seeds = {record.url: True} if record.url in self._seeds else {}
        for route in record.routes:
            seeds[route.seed_url] = seeds.get(route.seed_url) or is_start(route)
        for url, at_start in seeds.items():
            dead = at_start and has_failed(record)
            if url not in self._seeds and len(self._seeds) < (2 if dead else 1) * _MAX_SEEDS:
                self._seeds[url] = SeedResult(url=url)
            if (seed := self._seeds.get(url)) is None:
                self.unlisted_dead += dead
                continue
            _count(seed, record)
            if at_start:
                self._answers[record.url] = answer = _answer_of(record)
                if dead:
                    _mark_dead(seed, record.url, answer)

    def add_rejection(self, link: RejectedLink) -> None:
        if self._unfollowed is None:
            targets = {answer.target for answer in self._answers.values() if answer.target}
            self._unfollowed = targets - self._answers.keys()
        if link.url in self._unfollowed and link.reason not in (Reason.OUT_OF_SCOPE, Reason.NOFOLLOW):
            self._answers[link.url] = _Answer(link.reason, link.rule)

    def results(self) -> list[SeedResult]:
        for seed in self._seeds.values():
            if seed.url in self._answers and not seed.waiting:
                seed.reason = seed.reason or Reason.FINISHED.value
            if not seed.dead and not seed.captured:
                self._follow_redirects(seed)
            if seed.reason == Reason.LOGIN_FAILED and not seed.dead:
                seed.dead, seed.message = True, "it never logged in, so only public pages were captured"
        return sorted(self._seeds.values(), key=lambda seed: not seed.dead)

    def _follow_redirects(self, seed: SeedResult) -> None:
        """For a seed with no capture: its redirect's target may count under another seed, or have been rejected."""
        url: str | None = seed.url
        for _ in range(_MAX_REDIRECTS):
            if url is None or (answer := self._answers.get(url)) is None:
                return
            if answer.error:
                _mark_dead(seed, url, answer)
                return
            seed.captured += answer.reason == Reason.OK
            url = answer.target


def dead_seeds(
    tracked: list[SeedReport], about: Callable[[str], Iterable[UrlRecord | Rejection]]
) -> Iterator[SeedResult]:
    """Looks only at these seeds and where they redirect, so it is quick however large the crawl."""
    for seed in tracked:
        results, url = SeedResults([seed]), seed.url
        for _ in range(_MAX_REDIRECTS):
            if (entry := next(iter(about(url)), None)) is None:
                break
            if isinstance(entry, Rejection):
                results.add_rejection(entry.link)
                break
            results.add_record(entry)
            if has_failed(entry) or not (url := redirect_target(entry) or ""):
                break
        yield from (each for each in results.results() if each.dead and each.url == seed.url)


def is_start(route: Route) -> bool:
    """Whether it leads to the seed's own URL, or through redirects from there."""
    return not route.parent or (route.role == "page" and not route.hops and route.redirects > 0)


def _answer_of(record: UrlRecord) -> _Answer:
    if has_failed(record):
        return _Answer(record.reason, record.message or f"HTTP {record.http_status}")
    return _Answer(record.reason, None, redirect_target(record))


def _mark_dead(seed: SeedResult, url: str, answer: _Answer) -> None:
    where = "" if url == seed.url else f"it redirects to {url}: "
    seed.dead, seed.reason, seed.message = True, answer.reason, f"{where}{answer.error}"[:1000]


def _count(seed: SeedResult, record: UrlRecord) -> None:
    seed.captured += record.status == "FETCHED"
    seed.failed += record.status == "ERROR" and record.reason not in REFUSALS
    seed.waiting += record.pending
    if record.parked and record.parked not in KEPT_OUT:
        seed.reason = seed.reason or record.parked
