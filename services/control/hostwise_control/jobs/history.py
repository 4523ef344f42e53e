"""Each job's totals over time, for the console's chart and for an estimate of the time left."""

from pydantic import TypeAdapter

from hostwise_control.reports.causes import refusals_in
from hostwise_control.reports.progress import ProgressStore
from hostwise_core.store import Codec, Store
from hostwise_schemas.api import Sample
from hostwise_schemas.jobs import Job

_MAX_SAMPLES = 200
_SHORTEST_STEP = 2.0
_RATE_OVER = 10  # samples
_SAMPLES = TypeAdapter(list[Sample])


class History:
    """A job keeps a fixed number of samples over its whole run, so they lie further apart as it goes on."""

    def __init__(self, store: Store) -> None:
        self._table = store.table("history", Codec(_SAMPLES.dump_json, _SAMPLES.validate_json), cached=64)
        self._due: dict[str, float] = {}
        self._rates: dict[str, float] = {}

    def samples(self, job: str) -> list[Sample]:
        return self._table.get(job) or []

    def note(self, job: Job, now: float, progress: ProgressStore) -> None:
        """Takes a sample if one is due, or the job has just finished."""
        if (elapsed := round(job.clock(now), 3)) < self._due.get(job.id, 0) and job.state != "FINISHED":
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
        self._add(job.id, sample)

    def _add(self, job: str, sample: Sample) -> None:
        samples = [*(each for each in self.samples(job) if each.elapsed < sample.elapsed), sample]
        if len(samples) > _MAX_SAMPLES:
            samples = samples[::2]
        self._table.put(job, samples)
        self._due[job] = sample.elapsed + max(_SHORTEST_STEP, 2 * sample.elapsed / _MAX_SAMPLES)
        if (earlier := samples[-_RATE_OVER:][0]) is not sample:
            self._rates[job] = (sample.done - earlier.done) / (sample.elapsed - earlier.elapsed)

    def seconds_left(self, job: str, pending: int) -> float | None:
        rate = self._rates.get(job, 0)
        return round(pending / rate, 1) if pending and rate > 0 else None

    def forget(self, job: str) -> None:
        self._table.delete(job)
        self._due.pop(job, None)
        self._rates.pop(job, None)
