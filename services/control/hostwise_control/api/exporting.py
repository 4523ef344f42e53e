"""Streams a job's whole state.

Partitions are read one after another, so a job that changed meanwhile could show a page as done and lack its links.
The job must therefore be paused, and its counters must be the same before and after the reading.
"""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from functools import partial
from itertools import chain, islice

from hostwise_config.secrets import masked
from hostwise_control.api.access import ControlAccess
from hostwise_control.api.listings import in_thread
from hostwise_control.reports.progress import TallySum
from hostwise_control.service import Control
from hostwise_core.errors import ConflictError, HostwiseError
from hostwise_core.topics import Topic
from hostwise_schemas.base import Message
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_schemas.jobs import SharedSeeds, TrackedSeed
from hostwise_schemas.moving import ExportEnd, ExportStart, Totals
from hostwise_schemas.progress import BucketTally
from hostwise_schemas.reasons import Status

_QUIET_FOR = 2
_ECHO_WITHIN = 120
_SEEDS_AT_ONCE = 500
_BYTES_AT_ONCE = 1 << 20
_FROM_RECORDS = ("parked/", "changes/", *(f"{status}/" for status in Status))


async def export(access: ControlAccess, job: str) -> AsyncIterator[bytes]:
    await access.run(partial(_check_exportable, job))
    before = await _counters(access, job)
    while await access.run(lambda control: control.supervisor.is_running):
        await asyncio.sleep(_QUIET_FOR)  # for the requests that were under way
        await _pass_barrier(access, Topic.FETCHED, job)
        if before == (before := await _counters(access, job)):
            break
    lines = 0
    async for chunk in _chunks(access, job):
        lines += chunk.count(b"\n")
        yield chunk
    yield _line(ExportEnd(lines=lines, changed=before != await _counters(access, job)))


def _check_exportable(job_id: str, control: Control) -> None:
    job = control.job(job_id)
    if job.importing or job.state == "DELETING":
        raise ConflictError(f"the job {job_id!r} is being {'imported' if job.importing else 'deleted'}")
    if job.refreshing:
        raise ConflictError(f"the job {job_id!r} is being refreshed. Let that end first")
    if not (job.paused or job.state == "FINISHED"):
        raise ConflictError(f"the job {job_id!r} is running. Pause it first")


async def _counters(access: ControlAccess, job: str) -> TallySum:
    """The job's totals, once status has handled all that has been sent to it so far."""
    await _pass_barrier(access, Topic.STATUS, None)
    return await access.run(lambda control: control.progress.total(job))


async def _pass_barrier(access: ControlAccess, topic: Topic, close_job: str | None) -> None:
    if not await access.run(lambda control: control.supervisor.is_running):
        return
    barrier = await access.run(lambda control: control.supervisor.new_barrier(topic, close_job))
    deadline = time.monotonic() + _ECHO_WITHIN
    while not await access.run(lambda control: barrier.poll(control.clock())):
        if time.monotonic() > deadline:
            raise HostwiseError(f"the service that reads the topic {topic.value} does not answer")
        await asyncio.sleep(0.05)
    await access.run(lambda _: None, durable=True)


async def _chunks(access: ControlAccess, job: str) -> AsyncIterator[bytes]:
    yield await access.run(partial(_start, job))
    after = ""
    while shared := await access.run(partial(_next_shared, job, after)):
        after = shared[0]
        yield _line(shared[1])
    after = ""
    while seeds := await access.run(partial(_next_seeds, job, after)):
        after = seeds[-1][0].seed.id
        yield b"".join(map(_line, chain.from_iterable(seeds)))
    scans = (access.scan(job, UrlRecord), access.scan(job, PageLinks), access.scan(job, IndexEntry))
    async for chunk in in_thread(_joined(chain(*scans, access.scan(job, Rejection)))):
        yield chunk


def _start(job_id: str, control: Control) -> bytes:
    job = control.job(job_id).model_copy()
    job.settings, job.elapsed = masked(job.settings), job.clock(control.clock())
    buckets = control.progress.buckets_of(job_id).items()
    tallies = (BucketTally(partition=0, job=job_id, bucket=name, counts=counts) for name, counts in buckets)
    return b"".join(map(_line, (ExportStart(token=uuid.uuid4().hex, job=job), _totals(control, job_id), *tallies)))


def _next_shared(job: str, after: str, control: Control) -> tuple[str, SharedSeeds] | None:
    return next(control.registry.shared(job, after), None)


def _next_seeds(job: str, after: str, control: Control) -> list[tuple[TrackedSeed, Totals]]:
    found = []
    for seed in islice(control.registry.seeds(job, after), _SEEDS_AT_ONCE):
        spec = seed.seed.model_copy(update={"settings": seed.seed.settings and masked(seed.seed.settings)})
        found.append((seed.model_copy(update={"seed": spec}), _totals(control, job, spec.id)))
    return found


def _totals(control: Control, job: str, seed: str = "") -> Totals:
    counts = control.progress.total(job, seed).counts.items()
    return Totals(job=job, seed=seed, counts={name: n for name, n in counts if not name.startswith(_FROM_RECORDS)})


def _joined(entries: Iterator[Message]) -> Iterator[bytes]:
    chunk = bytearray()
    for entry in entries:
        chunk += _line(entry)
        if len(chunk) > _BYTES_AT_ONCE:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _line(message: Message) -> bytes:
    return message.model_dump_json(exclude_none=True).encode() + b"\n"
