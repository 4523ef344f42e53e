"""What a crawl says when it ends."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from hostwise_control.jobs.seeding import REPORTED_SEEDS
from hostwise_control.jobs.supervisor import LIMIT_ENDINGS
from hostwise_control.reports.causes import REFUSALS
from hostwise_control.reports.changes import changes_in_words, held_deletions
from hostwise_control.reports.failures import blocking_hosts, failed_urls, missing, trap_cuts
from hostwise_control.reports.job_reports import job_detail
from hostwise_control.reports.seeds import SeedResults, dead_seeds
from hostwise_core.wording import amount, duration, needs_browser, plural, shell_word
from hostwise_runtime.embedded.crawl import Crawl
from hostwise_schemas.api import Counts, JobReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.reasons import Reason, given_up

_SHOWN = 10
_WHOLE = (Reason.OK, Reason.NOT_MODIFIED)


def summary(crawl: Crawl) -> Iterator[str]:
    report, path = crawl.report(), crawl.folder.path
    counts = report.counts
    if report.state == "FINISHED" and report.reason != Reason.STOPPED and given_up(counts.reasons):
        yield missing(counts, "run the same command again")
    if pages := counts.totals.get("script_built"):
        yield needs_browser(pages)
    if report.state == "FINISHED":
        yield from _dead_seeds(crawl, counts)
    yield _headline(crawl, report)
    yield from (f"  {label:<13}{text}" for label, text in _rows(counts, path).items() if text)
    yield from blocking_hosts(counts, _challenged(crawl))
    yield from _about_changes(crawl, counts)
    yield from _advice(report)
    out = f"--out {shell_word(path)}"
    yield f"`hostwise report {out}` writes {path / 'report.html'}: what the crawl got and missed."
    yield f"`hostwise urls {out}` lists every URL, and `hostwise explain URL {out}` explains one."


def _rows(counts: Counts, path: Path) -> dict[str, str]:
    fetched, errors = _by_reason(counts, "FETCHED"), _by_reason(counts, "ERROR")
    skipped = Counter(counts.set_aside)
    skipped.update({reason: errors.pop(reason, 0) for reason in sorted(REFUSALS)})
    skipped[Reason.TYPE_NOT_CAPTURED] += fetched.pop(Reason.TYPE_NOT_CAPTURED, 0)
    captured = [
        plural(fetched.total(), "URL"),
        amount(counts.totals.get("bytes", 0)),
        plural(counts.totals.get("documents", 0), "document"),
    ]
    if redirects := counts.statuses.get("REDIRECTION"):
        captured.append(plural(redirects, "redirect"))
    return {
        "Captured": ", ".join(captured),
        "Not whole": _listed({reason: number for reason, number in fetched.items() if reason not in _WHOLE}),
        "Failed": _listed(errors),
        "To retry": _listed(_by_reason(counts, "FETCH_ERROR")),
        "Skipped": _listed(+skipped),
        "Not followed": _listed(counts.links_not_followed),
        "Waiting": plural(counts.pending, "URL") if counts.pending else "",
        "Scheduled": plural(counts.scheduled, "recrawl") if counts.scheduled else "",
        "Files": ", ".join(
            f"{path / name}/" for name in ("warc", "index", "documents", "deletions") if (path / name).is_dir()
        ),
    }


def _about_changes(crawl: Crawl, counts: Counts) -> Iterator[str]:
    sinks, job = crawl.engine.sinks, crawl.engine.control.job(crawl.job)
    if job.refresh:
        yield f"  {'Refreshed':<13}{changes_in_words(counts)}"
    if not job.refreshing and (held := held_deletions(counts, "run the command again with --confirm-deletions")):
        yield f"Warning: {held}"
    if sinks.rejected:
        listing = f"`hostwise dead-letters --out {shell_word(crawl.folder.path)}`"
        yield f"Warning: the index or a sink rejected {plural(sinks.rejected, 'document')}. {listing} says why."
    if sinks.waiting:
        yield f"Not yet in the index or sinks: {plural(sinks.waiting, 'change')}. The next run sends them."


def _headline(crawl: Crawl, report: JobReport) -> str:
    if not crawl.completed:
        return f"Interrupted after {duration(report.elapsed)}. Run the same command to resume."
    if crawl.had_ended() and not given_up(report.counts.reasons):
        afresh = (
            f"--refresh checks it for changes. To start afresh, delete {crawl.folder.path} or choose another --out."
        )
        return f"This crawl had already ended ({report.reason}). {afresh}"
    ending = "Finished" if report.reason in (None, Reason.FINISHED) else f"Ended ({report.reason})"
    return f"{ending} after {duration(report.elapsed)}."


def _dead_seeds(crawl: Crawl, counts: Counts) -> Iterator[str]:
    tracked = job_detail(crawl.engine.control, crawl.job).seeds
    if len(tracked) < REPORTED_SEEDS or not failed_urls(counts):
        dead, unlisted = list(dead_seeds(tracked, partial(crawl.engine.entries, crawl.job))), 0
    else:  # the untracked seeds can be found only by reading every record
        results = SeedResults(tracked)
        for entry in crawl.engine.entries(crawl.job, None):
            if isinstance(entry, UrlRecord):
                results.add_record(entry)
        dead, unlisted = [seed for seed in results.results() if seed.dead], results.unlisted_dead
    if dead:
        some = plural(len(dead) + unlisted, "seed") + " could not"
        yield f"{some if counts.statuses.get('FETCHED') else 'No seed could'} be fetched:"
        yield from (f"  {seed.url}: {seed.message or ''} ({seed.reason})" for seed in dead[:_SHOWN])
    if (more := len(dead) + unlisted - _SHOWN) > 0:
        yield f"  and {more:,} more"


def _challenged(crawl: Crawl) -> Iterator[str]:
    for entry in crawl.engine.entries(crawl.job, None):
        if isinstance(entry, UrlRecord) and entry.reason == Reason.BOT_CHALLENGE:
            yield entry.url


def _advice(report: JobReport) -> Iterator[str]:
    counts = report.counts
    if report.reason in LIMIT_ENDINGS and counts.set_aside:
        yield "To go on from here, raise the limit and run the command again."
    again = "run the command again"
    yield from trap_cuts(counts, f"{again} with `--set defaults.max_stale_pages=200`", again)
    if counts.links_not_followed.get(Reason.OUT_OF_SCOPE) and not counts.totals.get("links_followed"):
        yield (
            "Warning: scope rejected every link. A seed's scope is the URLs that start with it, "
            "so start a new crawl with a shorter seed, or with `scope.accepts` in a job file."
        )
    if count := counts.totals.get("dropped_routes"):
        yield f"{plural(count, 'route')} to URLs that many seeds share were dropped, so links may be missing."


def _by_reason(counts: Counts, status: str) -> Counter[str]:
    prefix = f"{status}/"
    return Counter({name[len(prefix) :]: number for name, number in counts.reasons.items() if name.startswith(prefix)})


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in sorted(counts.items(), key=lambda pair: -pair[1]))
