"""The operations that read a job's records or files. That blocks, so it is done in threads, a piece at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import chain, islice
from urllib.parse import unquote

from hostwise_control.api.access import ControlAccess, DeadLetterTopic, JobOutput
from hostwise_control.jobs.adjustments import rule_of, typed_host
from hostwise_control.reports import job_reports, spreadsheets
from hostwise_control.reports.broken_links import all_broken_links
from hostwise_control.reports.causes import REFUSALS
from hostwise_control.reports.crawl_report import build_report
from hostwise_control.service import Control
from hostwise_core.errors import InputError, NotFoundError
from hostwise_core.scope.rules import RuleSet
from hostwise_core.urls import host_of, in_domain
from hostwise_schemas.api import Affected, Exclusion, OutputFile, Replayed, UrlRow
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_schemas.reasons import Status
from hostwise_schemas.report import CrawlReport

_RECORDS_AT_ONCE = 2000
_EXAMPLES = 5
_STATES: dict[str, Callable[[UrlRecord], bool]] = {
    "waiting": lambda record: record.pending,
    "set_aside": lambda record: record.parked is not None,
    "refused": lambda record: record.status == "ERROR" and record.reason in REFUSALS,
    "failed": lambda record: record.status == "ERROR" and record.reason not in REFUSALS,
}


class Listings:
    def __init__(self, access: ControlAccess, letters: DeadLetterTopic | None = None) -> None:
        """Without `letters`, dead letters are files in the output."""
        self._access, self._letters = access, letters

    async def _job_ids(self, job: str | None) -> list[str]:
        return await self._access.run(lambda control: [control.job(job).id] if job else sorted(control.registry.jobs))

    async def _files_of(self, job: str | None) -> JobOutput:
        """Leaves out files older than the job: on a cluster they may be those of a deleted job with the same id."""

        def began(control: Control) -> float | None:
            found = control.job(job) if job else None
            if found is None or control.hosting.one_job:
                return None
            return min(found.created_at, found.born / 1e6)  # an imported job was created by another clock

        moment = await self._access.run(began)
        return self._access.files if moment is None else self._access.files.since(moment)

    async def urls(
        self, job: str | None = None, after: str = "", limit: str | None = None, **filters: str
    ) -> AsyncIterator[bytes]:
        wanted = _url_filter(**filters)
        if after and not job:
            raise InputError("`after` needs `job`, since URLs are in order only within a job")
        if limit is not None and not (limit.isascii() and limit.isdigit() and 0 < len(limit.lstrip("0")) < 19):
            raise InputError(f"limit: expected a whole number above 0, not {limit!r:.50}")
        jobs = await self._job_ids(job)
        records = chain.from_iterable(self._access.scan(each, UrlRecord, after) for each in jobs)
        async for lines in in_thread(_url_lines(records, wanted, int(limit.lstrip("0")) if limit else None)):
            yield lines

    async def log(self, job: str | None = None) -> AsyncIterator[bytes]:
        files = await self._files_of(job)
        async for lines in in_thread(files.lines(job, "log")):
            yield lines

    async def dead_letters(self, replayed: str = "false") -> AsyncIterator[bytes]:
        if replayed not in ("true", "false"):
            raise InputError(f"replayed: expected true or false, not {replayed!r:.50}")
        topic, everything = self._letters, replayed == "true"
        lines = topic.lines(everything=everything) if topic else self._access.files.lines(None, "dead-letters")
        async for line in in_thread(lines):
            yield line

    async def replay_dead_letters(self) -> Replayed:
        if self._letters is None:
            raise InputError("a folder's dead letters are documents that the index refused. Use `hostwise reread`")
        return await asyncio.to_thread(self._letters.replay, everything=False)

    async def documents(self, job: str, url: str | None = None) -> AsyncIterator[bytes]:
        files = await self._files_of(job)
        if url is None:
            async for lines in in_thread(files.lines(job, "documents")):
                yield lines
        elif line := await asyncio.to_thread(files.latest, job, "documents", url):
            yield line + b"\n"

    async def screenshot(self, job: str, url: str) -> AsyncIterator[bytes]:
        files = await self._files_of(job)
        if (image := await asyncio.to_thread(files.screenshot, job, url)) is None:
            raise NotFoundError("the job has no screenshot of that URL")
        yield image

    async def files(self, job: str) -> list[OutputFile]:
        files = await self._files_of(job)
        closed = await asyncio.to_thread(files.closed, job)
        return [OutputFile(name=name, written_at=job_reports.iso_time(at) or "") for name, at in closed]

    async def file(self, job: str, folder: str, name: str) -> AsyncIterator[bytes]:
        files = await self._files_of(job)
        try:
            async for chunk in in_thread(files.read(job, f"{folder}/{name}")):
                yield chunk
        except FileNotFoundError:
            raise NotFoundError(f"the job {job!r} has no such file") from None

    async def report(self, job: str) -> CrawlReport:
        access, files = self._access, await self._files_of(job)
        detail = await access.run(lambda control: job_reports.job_detail(control, job))
        return await asyncio.to_thread(
            build_report,
            detail,
            records=access.scan(job, UrlRecord),
            pages=access.scan(job, PageLinks),
            rejections=access.scan(job, Rejection),
            log=_split(files.lines(job, "log")),
            replay_checks=_split(files.replay_checks(job)),
        )

    async def download(self, job: str, name: str) -> AsyncIterator[bytes]:
        files = await self._files_of(job)
        chunks: Iterator[bytes]
        if name == "report.html":
            from hostwise_control.reports.page import report_page  # only this needs the template engine

            chunks = (report_page(report).encode() for report in [await self.report(job)])
        elif name == "broken-links.csv":
            scan, log = self._access.scan, _split(files.lines(job, "log"))
            links = all_broken_links(scan(job, UrlRecord), lambda: scan(job, PageLinks), log)
            chunks = spreadsheets.broken_links_csv(links)
        elif name == "urls.csv":
            chunks = spreadsheets.urls_csv(map(job_reports.url_row, self._access.scan(job, UrlRecord)))
        elif name == "crawl.wacz":
            chunks = files.wacz(job)
        elif name in ("log.jsonl", "documents.jsonl"):
            chunks = files.lines(job, name.removesuffix(".jsonl"))
        else:
            raise NotFoundError("there is no such download. /api/openapi.json lists them")
        async for chunk in in_thread(chunks):
            yield chunk

    async def affected(self, job: str, **rule: str) -> Affected:
        rules = RuleSet([rule_of(Exclusion(**rule))], forbids=True)
        await self._job_ids(job)

        def count() -> Affected:
            waiting = (record.url for record in self._access.scan(job, UrlRecord) if record.pending)
            matching = filter(rules.first_match, waiting)
            examples = list(islice(matching, _EXAMPLES))
            return Affected(waiting=len(examples) + sum(1 for _ in matching), examples=examples)

        return await asyncio.to_thread(count)


async def in_thread(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        yield chunk


def _split(blocks: Iterable[bytes]) -> Iterator[bytes]:
    return (line for block in blocks for line in block.splitlines())


def _url_filter(
    status: str = "", reason: str = "", host: str = "", search: str = ""
) -> Callable[[UrlRecord, UrlRow], bool]:
    """`status` and `reason` may list several, with commas between them."""
    statuses, reasons = set(filter(None, status.split(","))), set(filter(None, reason.split(",")))
    if unknown := statuses - {*Status, *_STATES}:
        raise InputError(f"status: expected {', '.join([*Status, *_STATES])}, not {min(unknown)!r:.50}")
    states = [_STATES[name] for name in statuses & _STATES.keys()]
    host, search = host and typed_host(host, "host"), search.casefold()

    def wanted(record: UrlRecord, row: UrlRow) -> bool:
        return (
            (not statuses or record.status in statuses or any(state(record) for state in states))
            and (not reasons or row.reason in reasons)
            and (not host or in_domain(host_of(record.url), host))
            and (not search or search in record.url.casefold() or search in unquote(record.url).casefold())
        )

    return wanted


def _url_lines(
    records: Iterator[UrlRecord], wanted: Callable[[UrlRecord, UrlRow], bool], limit: int | None
) -> Iterator[bytes]:
    """Yields chunks, some empty. `limit` never splits one URL's records, since the next page starts after that URL."""
    lines, listed, last = list[str](), 0, None
    for number, record in enumerate(records, 1):
        if limit and listed >= limit and record.url != last:
            break
        if wanted(record, row := job_reports.url_row(record)):
            lines.append(f"{row.model_dump_json()}\n")
            listed, last = listed + 1, record.url
        if number % _RECORDS_AT_ONCE == 0:
            yield "".join(lines).encode()
            lines.clear()
    yield "".join(lines).encode()
