"""Builds a job's report from its records and its log, in bounded memory."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json

from hostwise_control.reports.broken_links import NOT_THERE, REFERRERS_LISTED, BrokenLinks, has_failed
from hostwise_control.reports.causes import KEPT_OUT, LIMITS, cause_of
from hostwise_control.reports.changes import held_deletions
from hostwise_control.reports.hosts import HostFigures
from hostwise_control.reports.job_reports import iso_time
from hostwise_control.reports.kept_out import KeptOutGroups
from hostwise_control.reports.seeds import SeedResults, is_start, redirect_target
from hostwise_core.wording import plural
from hostwise_schemas.api import JobDetail, JobReport
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_schemas.report import Change, CrawlReport, Example, Finding, KeptOut, Redirect, Verdict

_MAX_LISTED = 10_000
_EXAMPLES = 10
_MAX_TEXT = 2000
_NOTHING_MISSING = ("ok", "not_modified", "redirect", "soft_404")
_REPLAY_DIFFERENCE = 0.2
_FOLLOWED_ANYWAY = ("session_id", "tracking_parameter")
_LISTED_FIRST = {"script_built": -2, "dead_seed": -1}


def build_report(
    job: JobDetail,
    records: Iterable[UrlRecord],
    pages: Iterable[PageLinks],
    rejections: Iterable[Rejection],
    log: Iterable[bytes],
    replay_checks: Iterable[bytes],
) -> CrawlReport:
    """Reads each source once, in this order."""
    seeds, hosts, broken, urls = SeedResults(job.seeds), HostFigures(), BrokenLinks(), _UrlFigures()
    for record in records:
        for part in (seeds, hosts, broken, urls):
            part.add_record(record)
    broken.add_pages(pages)
    for link in (rejection.link for rejection in rejections):
        urls.kept_out.add_link(link.reason, link.url, link.rule, link.parent)
        seeds.add_rejection(link)
    hosts.add_log(broken.watch_log(map(from_json, log)))
    missing, seed_results, totals = urls.missing, seeds.results(), job.counts.totals
    for seed in seed_results:
        if seed.dead:
            missing.add("dead_seed", seed.url, seed.message or seed.reason)
    for lost in broken.missed_by_browser():
        missing.add("browser_request", lost.url, lost.message)
    missing.counts.update(dead_seed=seeds.unlisted_dead)
    missing.counts.update({name: totals.get(name, 0) for name in ("script_built", "dropped_routes")})
    for check in map(from_json, replay_checks):
        if problem := _replay_problem(check):
            missing.add("replay", check["url"], problem)
    kept_out = urls.kept_out.results(job.counts.links_not_followed)
    return CrawlReport(
        job=JobReport(**dict(job)),
        generated_at=iso_time(time.time()) or "",
        verdict=_verdict(job, missing.findings(), broken.count, kept_out),
        seeds=seed_results,
        seed_count=max(len(seed_results), totals.get("seeds", 0) - totals.get("repeated_seeds", 0)),
        hosts=hosts.results(),
        host_count=hosts.count,
        requests=hosts.requests,
        status_codes=dict(sorted(urls.status_codes.items())),
        media_types=dict(hosts.media_types.most_common()),
        sizes=hosts.sizes,
        broken_links=broken.results(),
        broken_link_count=broken.count,
        referrers_listed=REFERRERS_LISTED,
        redirects=urls.redirects,
        redirect_count=urls.redirect_count,
        kept_out=kept_out,
        changes=urls.changes if job.refreshes else {},
    )


class _Missing:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self._examples: dict[str, list[Example]] = {}

    def add(self, reason: str, url: str, detail: str | None) -> None:
        self.counts[reason] += 1
        if len(examples := self._examples.setdefault(reason, [])) < _EXAMPLES:
            examples.append(Example(url=url[:_MAX_TEXT], detail=detail and detail[:_MAX_TEXT]))

    def findings(self) -> list[Finding]:
        ordered = sorted((+self.counts).most_common(), key=lambda pair: _LISTED_FIRST.get(pair[0], 0))
        return [
            Finding(reason=reason, count=count, examples=self._examples.get(reason, []), **cause_of(reason)._asdict())
            for reason, count in ordered
        ]


class _UrlFigures:
    def __init__(self) -> None:
        self.missing, self.kept_out, self.status_codes = _Missing(), KeptOutGroups(), Counter[str]()
        self.redirects: list[Redirect] = []
        self.redirect_count = 0
        self.changes = {name: Change() for name in ("new", "changed", "gone")}

    def add_record(self, record: UrlRecord) -> None:
        if record.http_status:
            self.status_codes[str(record.http_status)] += 1
        if record.status == "REDIRECTION":
            self._add_redirect(record)
        if record.change:
            change = self.changes[record.change]
            change.count += 1
            if len(change.urls) < _MAX_LISTED:
                change.urls.append(record.url[:_MAX_TEXT])
        if (reason := _shortfall(record)) is None:
            return
        route = record.routes[0]
        if reason in KEPT_OUT or reason in LIMITS:
            self.kept_out.add_url(reason, record.url, None if record.parked else record.message, route.parent)
        is_dead_seed = has_failed(record) and any(map(is_start, record.routes))  # listed under dead_seed
        if reason not in KEPT_OUT and not is_dead_seed:
            self.missing.add(reason, record.url, record.message)

    def _add_redirect(self, record: UrlRecord) -> None:
        self.redirect_count += 1
        if len(self.redirects) < _MAX_LISTED:
            url, to = record.url[:_MAX_TEXT], redirect_target(record)
            self.redirects.append(Redirect(url=url, http_status=record.http_status, to=to, reason=record.reason))


def _shortfall(record: UrlRecord) -> str | None:
    """Why the crawl lacks all or part of what is at this URL."""
    if record.pending:
        return "waiting"
    if record.parked and record.status in ("DISCOVERED", "FETCH_ERROR"):
        return record.parked
    if record.reason in _NOTHING_MISSING or record.http_status in NOT_THERE:
        return None
    return record.reason


def _replay_problem(check: dict[str, Any]) -> str | None:
    if check.get("missing"):
        return f"lacks {plural(len(check['missing']), 'resource')}, such as {check['missing'][0]}"
    if (difference := check.get("text_difference") or 0) > _REPLAY_DIFFERENCE:
        return f"{difference:.0%} of its text differs"
    return check.get("error")


def _verdict(job: JobDetail, missing: list[Finding], broken: int, kept_out: list[KeptOut]) -> Verdict:
    ended, captured = job.state in ("FINISHED", "IDLE"), plural(job.counts.statuses.get("FETCHED", 0), "URL")
    unstarted = sum(
        seed.state != "ACTIVE" and not seed.counts.statuses and seed.reason != "finished" for seed in job.seeds
    )
    if unstarted and ended:
        missing.append(Finding(reason="unstarted_seed", count=unstarted, text="Seeds that never started"))
    if not ended:
        waiting = sum(finding.count for finding in missing if finding.reason == "waiting")
        text = f"Not finished: {captured} captured so far, and {waiting:,} waiting."
    elif missing:
        text = f"Incomplete: {captured} captured, and what is listed below is missing."
    else:
        text = f"Complete: {captured} captured, which is all that the job's rules allow."
    if broken:
        text += f" {plural(broken, 'link')} {'is' if broken == 1 else 'are'} broken."
    if left_out := sum(each.count for each in kept_out if each.reason not in (*LIMITS, *_FOLLOWED_ANYWAY)):
        text += f" Scope, robots.txt and traps kept out {plural(left_out, 'URL')}."
    # Until a refresh ends, all of its deletions wait.
    if ended and (held := held_deletions(job.counts, "refresh the job with --confirm-deletions")):
        text += f" Warning: {held}"
    return Verdict(complete=ended and not missing, text=text, missing=missing)
