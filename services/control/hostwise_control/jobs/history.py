"""Each job's totals over time, for the console's chart and for an estimate of the time left."""

from bisect import insort

from pydantic import TypeAdapter

from hostwise_control.reports.causes import refusals_in
from hostwise_control.reports.progress import ProgressStore
from hostwise_core.keys import HistoryKey
from hostwise_core.store import Codec, Store
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.base import Message
from hostwise_schemas.jobs import Job
from hostwise_schemas.progress import HistoryEntry, Sample

_MAX_SAMPLES = 200
_SHORTEST_STEP = 2.0
_RATE_OVER = 10  # samples
_SAMPLES = TypeAdapter(list[Sample])


class History:
    """A job keeps a fixed number of samples over its whole run, so they lie further apart as it goes on."""

    def __init__(self, store: Store, outbox: Outbox | None) -> None:
        """`outbox` is None in an embedded crawl, whose store is durable and needs no copy on a topic."""
        self._outbox = outbox
        self._table = store.table("history", Codec(_SAMPLES.dump_json, _SAMPLES.validate_json), cached=64)
        self._spans: dict[str, tuple[float, float]] = {}  # by job: the time of its last sample, and of its next
        self._rates: dict[str, float] = {}

    def samples(self, job: str) -> list[Sample]:
        return self._table.get(job) or []

    def note(self, job: Job, now: float, progress: ProgressStore) -> None:
        """Takes a sample if one is due, the job has just finished, or a refresh has restarted its clock."""
        elapsed, (last, due) = round(job.clock(now), 3), self._spans.get(job.id, (0, 0))
        if last <= elapsed < due and job.state != "FINISHED":
            return
        total = progress.total(job.id)
        counts = total.counts
        by_status = [(name.partition("/")[0], number) for name, number in counts.items()]
        sample = Sample(
            elapsed=elapsed,
            replies=counts["replies"],
            bytes=counts["bytes"],
            retries=counts["retries"],
            errors=sum(number for status, number in by_status if status == "ERROR") - refusals_in(counts),
            pending=total.pending,
            done=sum(number for status, number in by_status if status in ("FETCHED", "REDIRECTION", "ERROR")),
        )
        self._spans[job.id] = elapsed, elapsed + max(_SHORTEST_STEP, 2 * elapsed / _MAX_SAMPLES)
        latest = [each.model_copy(update={"elapsed": elapsed}) for each in self.samples(job.id)[-1:]]
        if job.state != "IDLE" or latest != [sample]:  # an idle job costs no messages
            self._add(job.id, sample)

    def _add(self, job: str, sample: Sample) -> None:
        before = self.samples(job)
        samples = [*(each for each in before if each.elapsed < sample.elapsed), sample]
        if len(samples) > _MAX_SAMPLES:
            samples = samples[::2]
        self._table.put(job, samples)
        self._send(job, sample.elapsed, HistoryEntry(sample=sample))
        for elapsed in sorted({each.elapsed for each in before} - {each.elapsed for each in samples}):
            self._send(job, elapsed, None)
        if (earlier := samples[-_RATE_OVER:][0]) is not sample:
            # A URL that a refresh checks was done already, and shows only in the replies.
            answered = sample.replies - earlier.replies - (sample.retries - earlier.retries)
            self._rates[job] = max(sample.done - earlier.done, answered) / (sample.elapsed - earlier.elapsed)

    def _send(self, job: str, elapsed: float, entry: HistoryEntry | None) -> None:
        if self._outbox:
            self._outbox.send(Topic.PROGRESS, HistoryKey.of(job, elapsed).on_topic, entry)

    def restore(self, key: HistoryKey, message: Message | None) -> None:
        """Takes in an entry of the topic, which may be this replica's own."""
        elapsed = key.elapsed
        samples = [each for each in self.samples(key.job) if each.elapsed != elapsed]
        if isinstance(message, HistoryEntry):
            insort(samples, message.sample, key=lambda each: each.elapsed)
        self._table.put(key.job, samples) if samples else self._table.delete(key.job)

    def seconds_left(self, job: str, pending: int) -> float | None:
        rate = self._rates.get(job, 0)
        return round(pending / rate, 1) if pending and rate > 0 else None

    def forget(self, job: str) -> None:
        for sample in self.samples(job):
            self._send(job, sample.elapsed, None)
        self._table.delete(job)
        self._spans.pop(job, None)
        self._rates.pop(job, None)
