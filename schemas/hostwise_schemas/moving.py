"""A job's whole state as lines of JSON, which `hostwise jobs export` writes and `jobs import` reads."""

from typing import Annotated, Literal

from pydantic import Field

from hostwise_schemas.base import Message, Part
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_schemas.jobs import Job, SharedSeeds, TrackedSeed
from hostwise_schemas.progress import BucketTally


class ExportStart(Message):
    """The first line. Credentials are masked, here and in the seeds."""

    type: Literal["hostwise_job"] = "hostwise_job"
    token: str
    """Tells this export from any other."""
    job: Job


class Totals(Message):
    """The counters that cannot be worked out from the records, such as `bytes`."""

    type: Literal["totals"] = "totals"
    job: str
    seed: str = ""
    """Empty for the whole job."""
    counts: dict[str, int]


class ExportEnd(Message):
    """The last line. A file without it was cut short."""

    type: Literal["end"] = "end"
    lines: int
    """How many came before it."""
    changed: bool = False
    """The job changed while it was read, so the lines do not fit together."""


StatusEntry = UrlRecord | PageLinks | Rejection | IndexEntry | Totals
Line = Annotated[
    ExportStart | SharedSeeds | TrackedSeed | BucketTally | StatusEntry | ExportEnd, Field(discriminator="type")
]


class ImportBatch(Part):
    """The next lines of an export. Sending one twice does no harm."""

    token: str
    lines: list[Line]


class Imported(Message):
    """On the `status` topic: entries of one host, from an export."""

    type: Literal["imported"] = "imported"
    job: str
    serial: int
    """The job's `born`."""
    entries: list[Annotated[StatusEntry, Field(discriminator="type")]]

    def newest_serial(self) -> int:
        return self.serial
