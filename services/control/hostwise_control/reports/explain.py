"""Says why a URL was or was not crawled."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from hostwise_config.jobs.seeds import parse_seed
from hostwise_config.queue_names import queue_name
from hostwise_control.jobs.seeding import REPORTED_SEEDS, settings_of
from hostwise_control.reports.causes import REFUSALS
from hostwise_control.reports.job_reports import iso_time, url_row
from hostwise_control.service import Control
from hostwise_core.catalog import decide_again
from hostwise_core.hash_routes import page_url
from hostwise_core.scope.automatic import seed_prefixes, with_variants
from hostwise_core.scope.rules import Decision, RuleSet, Scope
from hostwise_core.urls import host_of, resolve
from hostwise_core.wording import plural
from hostwise_schemas.api import Explanation
from hostwise_schemas.crawl_log import LogLine
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_schemas.jobs import Job
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_JOBS_FOR_A_PATH = 5
_WAITS: dict[str | None, str] = {
    Reason.ROBOTS_UNREACHABLE: "robots.txt to be reachable",
    Reason.HOST_ON_HOLD: "its host's Retry-After, back-off or Crawl-delay",
    Reason.HOST_UNREACHABLE: "its site to come back",
    Reason.DISK_FULL: "room on the disk",
    Reason.NO_RESOURCES: "this machine to have descriptors, ports or memory to spare",
    Reason.FILE_LOST: "its turn to be fetched again, since the file that held it was lost",
    Reason.QUEUE_FULL: "room in its fetcher",
    Reason.BETTER_ROUTE: "its turn to be fetched again, by a route that follows more of its links",
}
_TRAP = (
    "Not fetched (no_new_content): only a run of pages that had long brought nothing new links to it, as in an endless "
    "calendar. To fetch it, give it as a seed. To go on with all such runs, raise the job key max_stale_pages."
)


def candidate_urls(control: Control, text: str, jobs: Sequence[str]) -> list[str]:
    """The URLs that a person may mean. A bare path is on the site of a job's first seed."""
    text = text.strip()
    if text.startswith("/") and not text.startswith("//"):
        seeds = (seed for job in jobs[:_JOBS_FOR_A_PATH] for seed in islice(control.registry.seeds(job), 1))
        if urls := [url for seed in seeds if (url := resolve(seed.seed.url, text))]:
            return list(dict.fromkeys(urls))
    schemes = control.settings.plugins.schemes | {text.partition("://")[0].lower()}
    url = parse_seed(text, schemes).url
    if _SCHEME.match(text):
        return list(dict.fromkeys([page_url(text) or url, url]))
    plain = page_url(f"http://{text.removeprefix('//')}")
    return list(dict.fromkeys([url, plain or url]))


def from_log(line: LogLine) -> Explanation:
    """For a request that has no record: robots.txt, or what a browser asked for."""
    purpose = "to read the site's rules" if line.kind == "robots" else f"by the browser, for {line.parent}"
    answer = f"answered HTTP {line.http_status}" if line.http_status else f"got no reply ({line.reason})"
    status = line.http_status or 500
    state = "fetched" if status < 300 else "redirected" if status < 400 else "failed"
    text = f"Requested at {line.at[:19]}Z {purpose}, and {answer}."
    return Explanation(url=line.url, job=line.job, state=state, reason=line.reason or line.kind, text=text)


def explain(control: Control, job: Job, url: str, entries: Sequence[UrlRecord | Rejection]) -> list[Explanation]:
    """One answer for each profile that knows the URL, or else one from the record of rejections or from the rules."""
    if records := [entry for entry in entries if isinstance(entry, UrlRecord)]:
        return [_known(control, job, record) for record in records]
    for entry in entries:
        if isinstance(entry, Rejection):
            link = entry.link
            text = f"Not crawled ({link.reason}): {link.rule}. It was found on {link.parent}."
            return [Explanation(url=url, job=job.id, state="rejected", reason=link.reason, text=text)]
    state, reason, text = _by_rules(control, job, url)
    return [Explanation(url=url, job=job.id, state=state, reason=reason, text=text)]


def _known(control: Control, job: Job, record: UrlRecord) -> Explanation:
    row = url_row(record)
    cause = f"{record.reason}: {record.message}" if record.message else record.reason
    attempts = plural(record.attempts, "attempt")
    excluded = record.pending and RuleSet(job.exclusions, forbids=True).first_match(record.url)
    if excluded:
        state, text = "set_aside", f"Not going to be fetched: it matches the exclusion {excluded}."
    elif record.pending:
        state, text = "waiting", _waiting(control, job, record, cause, attempts)
    elif record.parked == Reason.NO_NEW_CONTENT:
        state, text = "set_aside", _TRAP
    elif record.status == "DISCOVERED":
        state, text = "set_aside", f"Not fetched: it was still waiting when it was set aside by {record.parked}."
    elif record.status == "FETCHED":
        state, text = "fetched", f"Fetched at {row.fetched_at} with HTTP {record.http_status} ({cause})."
    elif record.status == "REDIRECTION":
        state, text = "redirected", f"Answered HTTP {record.http_status} at {row.fetched_at} ({cause})."
    elif record.reason in REFUSALS:
        state, text = "failed", f"Not requested ({cause})."
    else:
        state, text = "failed", f"Failed after {attempts} ({cause})."
    if not record.pending and record.next_fetch:
        text += f" It is to be fetched again at {row.next_fetch}."
    text += f" {_how_reached(control, job, record.url, record.routes[0])}"
    refused = state == "failed" and record.reason in REFUSALS
    return Explanation(
        url=record.url, job=job.id, state=state, refused=refused, reason=row.reason, text=text, record=row
    )


def _waiting(control: Control, job: Job, record: UrlRecord, cause: str, attempts: str) -> str:
    cluster, due = control.registry.cluster, record.next_fetch or 0
    until = f", until {iso_time(due)}" if due > control.clock() else f". It has been due since {iso_time(due)}"
    if job.paused:
        return "Waiting for the job to be resumed."
    if cluster and cluster.hold:
        return f"Waiting for dispatch to go on: {cluster.hold}."
    if held := _queue_wait(control, record.url, max(due, control.clock())):
        until = held
    if record.waiting_for in _WAITS:
        return f"Waiting for {_WAITS[record.waiting_for]}{f' ({record.message})' if record.message else ''}{until}."
    if record.status == "FETCH_ERROR":
        return f"Waiting to be retried after {attempts} ({cause}){until}."
    return f"Waiting for its turn in its host's queue{until}."


def _queue_wait(control: Control, url: str, due: float) -> str | None:
    """A URL's record does not know of a hold that began after its last answer, but its fetcher reports it."""
    name = queue_name(host_of(url), control.settings.politeness)
    for beat in control.progress.heartbeats.values():
        for queue in beat.queues:
            if queue.queue == name and queue.until and queue.until > due + 1:
                return f". The queue waits for {queue.waiting_for}, until {iso_time(queue.until)}"
    return None


def _how_reached(control: Control, job: Job, url: str, route: Route) -> str:
    if route.redirects:
        return f"{route.parent} redirects to it, and redirects pass scope."
    if not route.parent:
        return "It is a seed."
    if route.role != "page":
        what = "an embed of" if route.role == "embed" else "a sitemap found by way of"
        return f"It is {what} {route.parent}, and needs no scope rule."
    if route.listed:
        return f"It is an entry of {route.parent}, which puts it in the scope of the seed {route.seed_url}."
    seed = control.registry.seed(job.id, route.seed)
    scope = Scope((settings_of(job, seed) if seed else job.settings).scope, control.settings.plugins.schemes)
    decision = decide_again(scope, url, route)
    hops = plural(route.hops, "hop")
    return f"It is linked from {route.parent}, {hops} from the seed {route.seed_url}. Scope: {decision.rule}."


def _by_rules(control: Control, job: Job, url: str) -> tuple[str, str, str]:
    if (seed := control.registry.seed(job.id, url)) and seed.state == "WAITING":
        return "waiting", Reason.QUEUED, "It is a seed that waits for one of the job's claims (max_claimed_sites)."
    if len(url) > (most := control.settings.traps.max_url_length):
        return (
            "rejected",
            Reason.URL_TOO_LONG,
            f"Not crawled (url_too_long): past traps.max_url_length ({most}).",
        )
    decisions = list(_decisions(control, job, url))
    if accepted := next((decision for decision in decisions if decision.in_scope and not decision.hops_off), None):
        return "not_seen", "not_linked", f"No page crawled so far links to it. It would be in scope: {accepted.rule}."
    refusals = [decision for decision in decisions if not decision.in_scope]
    if not refusals:
        return "not_seen", "not_linked", "No link to it has been followed: none was found within a seed's scope."
    refusal = next((decision for decision in refusals if decision.reason != Reason.OUT_OF_SCOPE), refusals[0])
    return "rejected", refusal.reason, f"Not crawled ({refusal.reason}): {refusal.rule}."


def _decisions(control: Control, job: Job, url: str) -> Iterator[Decision]:
    """Each seed's decision on the URL, as if the seed linked to it."""
    schemes = control.settings.plugins.schemes
    shared = Scope(job.settings.scope, schemes)
    for seed in islice(control.registry.seeds(job.id), 10 * REPORTED_SEEDS):
        spec = seed.seed
        scope = Scope(spec.settings.scope, schemes) if spec.settings else shared
        prefixes = seed_prefixes(spec.url, exact=spec.exact)
        yield scope.decide(url, prefixes if spec.exact else with_variants(prefixes), spec.url, 0, 0)
