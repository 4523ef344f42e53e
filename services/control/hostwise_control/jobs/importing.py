"""Makes a job from the lines of an export. It stays paused until the last line has come."""

from collections import defaultdict
from collections.abc import Iterator

from hostwise_control.service import Control
from hostwise_core.catalog import JobView
from hostwise_core.errors import ConflictError, InputError
from hostwise_core.keys import BucketKey
from hostwise_core.topics import Topic
from hostwise_core.urls import host_of
from hostwise_schemas.crawldb import Rejection, UrlRecord
from hostwise_schemas.jobs import Job, JobSpec, SharedSeeds, TrackedSeed
from hostwise_schemas.moving import ExportEnd, ExportStart, ImportBatch, Imported, StatusEntry, Totals
from hostwise_schemas.progress import BucketTally
from hostwise_schemas.seed_settings import SeedSettings

_EARLIER_PLACE = -1  # stands for the partitions in which a bucket was counted before the move


def take_batch(control: Control, job_id: str, batch: ImportBatch) -> None:
    for line in batch.lines:
        if not isinstance(line, ExportEnd) and (line.job.id if isinstance(line, ExportStart) else line.job) != job_id:
            raise InputError(f"a line of the type {line.type} belongs to another job than {job_id!r}")
    if batch.lines and isinstance(start := batch.lines[0], ExportStart):
        _begin(control, start.job, batch.token)
    job = control.job(job_id)
    if job.submission != batch.token:
        raise ConflictError(f"the job {job_id!r} was not made from this file")
    if not job.importing:
        return  # the last batch, sent again
    control.running_job(job_id)
    by_host: dict[str, list[StatusEntry]] = defaultdict(list)
    for line in batch.lines:
        if isinstance(line, TrackedSeed):
            own = line.seed.settings and _admitted(control, job, line.seed.settings)
            control.registry.write_seed(line, seed=line.seed.model_copy(update={"settings": own}))
        elif isinstance(line, SharedSeeds):
            control.registry.write_shared(line)
        elif isinstance(line, BucketTally):
            tally = line.model_copy(update={"partition": _EARLIER_PLACE})
            control.outbox.send(Topic.PROGRESS, BucketKey.of(job_id, tally.bucket, tally.partition).on_topic, tally)
        elif not isinstance(line, ExportStart | ExportEnd):
            by_host[_host_of(line)].append(_with_new_serials(line, job) if isinstance(line, UrlRecord) else line)
    for host, entries in by_host.items():
        for some in _pieces(entries, control.settings.kafka.max_message_size // 2):
            control.outbox.send(Topic.STATUS, host, Imported(job=job_id, serial=job.born, entries=some))
    if batch.lines and isinstance(batch.lines[-1], ExportEnd):
        _finish(control, job)


def _begin(control: Control, old: Job, token: str) -> None:
    """Creates the job, unless this is the same import starting again after an interruption."""
    if (known := control.registry.jobs.get(old.id)) and known.importing and known.submission == token:
        return
    if control.hosting.one_job and control.registry.jobs:
        raise ConflictError("a job exists already in that folder. Name an empty one with --out")
    if known:
        raise ConflictError(f"a job with the id {old.id!r} exists already. To replace it, stop and delete it first")
    settings = _admitted(control, old, old.settings)
    fresh = control.create(JobSpec(id=old.id))
    # New serials, so that no service takes its requests for those of a deleted job with this id.
    job = old.model_copy()
    job.born = job.version = fresh.born
    job.settings, job.submission, job.standing = settings, token, old.standing and not control.hosting.one_job
    job.state, job.reason, job.finished_at, job.retried, job.running_since = "OPEN", None, None, None, None
    job.paused, job.stopped, job.exported = True, False, False
    job.importing = "stopped" if old.stopped else "running"
    control.registry.write_job(job)


def _finish(control: Control, job: Job) -> None:
    control.supervisor.new_version(job, importing=None, state="SEALED")
    control.stop(job.id) if job.importing == "stopped" else control.resume(job.id)


def _admitted(control: Control, job: Job, settings: SeedSettings) -> SeedSettings:
    """Imported settings bypass a job file's checks. Their rules are tried here, since a bad one would stop services."""
    try:
        rules = JobView(job.model_copy(update={"settings": settings}), control.settings.plugins.schemes).rules("")
        _ = rules.scope, rules.blocks, rules.captures("text/html")
    except Exception as error:
        raise InputError(f"the job has a rule that cannot be used: {error}") from None
    return control.admit_settings(settings)


def _host_of(entry: StatusEntry) -> str:
    url = entry.seed if isinstance(entry, Totals) else entry.link.url if isinstance(entry, Rejection) else entry.url
    if "\t" in url or (
        isinstance(entry, UrlRecord) and ("://" not in url or "\t" in entry.profile or not entry.routes)
    ):
        raise InputError(f"the entry for {url!r:.200} is not one that Hostwise wrote")
    return host_of(url) if "://" in url else ""


def _with_new_serials(record: UrlRecord, job: Job) -> UrlRecord:
    for route in record.routes:
        route.serial = job.born
    return record


def _pieces(entries: list[StatusEntry], max_size: int) -> Iterator[list[StatusEntry]]:
    piece: list[StatusEntry] = []
    size = 0
    for entry in entries:
        length = len(entry.model_dump_json(exclude_none=True).encode())
        if piece and size + length > max_size:
            yield piece
            piece, size = [], 0
        piece.append(entry)
        size += length
    yield piece
