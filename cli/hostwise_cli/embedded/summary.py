"""What a crawl says when it ends."""

from collections.abc import Iterator, Mapping
from itertools import islice

from hostwise_cli.embedded.crawl import Crawl
from hostwise_cli.wording import amount, duration, plural
from hostwise_schemas.api import Counts, JobReport
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.reasons import Reason

_SHOWN = 3
_NEVER_REQUESTED = (Reason.ROBOTS_DENIED, Reason.CRAWL_DELAY_TOO_LONG, Reason.BLOCKED, Reason.ADDRESS_REFUSED)
_WHOLE = (Reason.OK, Reason.NOT_MODIFIED)


def any_reply(crawl: Crawl) -> bool:
    """Whether any host answered at all, if only for robots.txt. A crawl that asked none has not failed."""
    counts = crawl.report().counts
    asked = counts.statuses.get("ERROR", 0) > counts.reasons.get(f"ERROR/{Reason.BLOCKED}", 0)
    return not asked or bool(counts.statuses.get("FETCHED") or crawl.engine.control.board.bucket_totals.get("__all__"))


def summary(crawl: Crawl) -> Iterator[str]:
    report, path = crawl.report(), crawl.folder.path
    counts, finished = report.counts, report.state == "FINISHED"
    if finished and not counts.statuses.get("FETCHED") and counts.statuses.get("ERROR"):
        yield from _no_seed_fetched(crawl)
    yield _headline(crawl, report)
    fetched, totals = counts.statuses.get("FETCHED", 0), counts.totals
    captured = [
        plural(fetched - counts.reasons.get(f"FETCHED/{Reason.TYPE_NOT_CAPTURED}", 0), "URL"),
        amount(totals.get("bytes", 0)),
    ]
    captured.append(plural(totals.get("documents", 0), "document"))
    if redirects := counts.statuses.get("REDIRECTION"):
        captured.append(plural(redirects, "redirect"))
    errors = _by_reason(counts, "ERROR")
    rows = {
        "Captured": ", ".join(captured),
        "Not whole": _listed(
            {reason: n for reason, n in _by_reason(counts, "FETCHED").items() if reason not in _WHOLE}
        ),
        "Failed": _listed({reason: n for reason, n in errors.items() if reason not in _NEVER_REQUESTED}),
        "Skipped": _listed(
            {reason: n for reason, n in errors.items() if reason in _NEVER_REQUESTED} | counts.set_aside
        ),
        "Not followed": _listed(counts.links_not_followed),
        "Waiting": plural(counts.pending, "URL") if counts.pending else "",
        "Scheduled": plural(counts.scheduled, "recrawl") if counts.scheduled else "",
        "Files": ", ".join(f"{path / name}/" for name in ("warc", "index", "documents") if (path / name).is_dir()),
    }
    yield from (f"  {label:<13}{text}" for label, text in rows.items() if text)
    yield from _advice(counts)
    yield f"`hostwise urls --out {path}` lists every URL, and `hostwise explain URL --out {path}` explains one."


def _headline(crawl: Crawl, report: JobReport) -> str:
    if report.state != "FINISHED":
        return f"Interrupted after {duration(report.elapsed)}. Run the same command to resume."
    before = crawl.before
    if before and before.state == "FINISHED" and _answers(before.counts) == _answers(report.counts):
        afresh = f"To start afresh, delete {crawl.folder.path} or choose another --out."
        return f"This crawl had already ended ({report.reason}). {afresh}"
    ending = "Finished" if report.reason == Reason.FINISHED else f"Ended ({report.reason})"
    return f"{ending} after {duration(report.elapsed)}."


def _answers(counts: Counts) -> object:
    return counts.reasons, counts.totals.get("replies")


def _no_seed_fetched(crawl: Crawl) -> Iterator[str]:
    yield "No seed could be fetched:"
    records = (entry for entry in crawl.engine.entries(crawl.job, None) if isinstance(entry, UrlRecord))
    for record in islice((record for record in records if record.status == "ERROR"), _SHOWN):
        yield f"  {record.url}: {record.message or ''} ({record.reason})"


def _advice(counts: Counts) -> Iterator[str]:
    if counts.links_not_followed.get(Reason.OUT_OF_SCOPE) and not counts.totals.get("links_followed"):
        yield (
            "Warning: scope rejected every link. A seed's scope is the URLs that start with it, "
            "so try a shorter seed, or `scope.accepts` in a job file."
        )
    if count := counts.totals.get("script_built"):
        yield f"{plural(count, 'page')} looked script-built. `--set defaults.render=auto` renders them in a browser."
    if count := counts.totals.get("dropped_routes"):
        yield f"{plural(count, 'route')} to URLs that many seeds share were dropped, so links may be missing."


def _by_reason(counts: Counts, status: str) -> dict[str, int]:
    return {name.partition("/")[2]: number for name, number in counts.reasons.items() if name.startswith(f"{status}/")}


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in sorted(counts.items(), key=lambda pair: -pair[1]))
