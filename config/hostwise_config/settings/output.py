"""Settings for what is written."""

from pydantic import Field, PositiveInt

from hostwise_core.files.object_store import ObjectStore
from hostwise_core.section import Section
from hostwise_schemas.units import Seconds, Size


class Output(Section):
    path: str = "output"
    """On Kafka, a folder or an object-store URL such as `s3://bucket/crawls`."""
    warc: bool = True
    """Whether WARC files and their indexes are written."""
    documents: bool = True
    """Whether document files are written."""
    prefix: str = Field(default="hostwise", pattern=r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$")
    """Starts the names of WARC files, unless a job sets `warc-prefix`."""
    max_file_size: Size = Field(default=1_000_000_000, gt=0)
    """A file is closed once it is this large. A record is never split."""
    max_file_age: Seconds = Field(default=600, gt=0)
    """A file is closed once it is this old."""
    max_open_files: PositiveInt = 1000
    """Files in progress per partition, one for each job and prefix. Past that the oldest is closed."""
    closed_files_move: bool = False
    """Whether you take closed files out of a crawl's folder. Otherwise the next run fetches again what they held."""
    compression_level: int = Field(default=1, ge=0, le=9)
    """For WARC records. 0 to 3 are ISA-L's levels. 4 to 9 are zlib's: smaller, and several times slower."""
    dedup: bool = True
    """Whether a repeated payload is written as a revisit record."""
    dedup_against: tuple[str, ...] = ()
    """Earlier crawls, each a folder, an object-store URL or a CDXJ file. What they hold is not stored again."""
    object_store: ObjectStore = Field(default_factory=ObjectStore)
