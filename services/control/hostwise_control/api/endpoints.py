"""The API's routes. The server, the OpenAPI description and the commands all read this one table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import TypeAdapter

from hostwise_schemas.api import (
    Affected,
    Delay,
    Draft,
    Exclusion,
    Explanation,
    JobDetail,
    JobReport,
    OutputFile,
    Overview,
    Patch,
    Preview,
    Replayed,
    SeedBatch,
    Submission,
    UpdateReport,
    UrlRow,
)
from hostwise_schemas.crawl_log import LogLine
from hostwise_schemas.documents import Document
from hostwise_schemas.moving import ImportBatch, Line
from hostwise_schemas.progress import Sample
from hostwise_schemas.report import CrawlReport

R = TypeVar("R")

Action = Literal["pause", "resume", "stop", "open", "seal", "retry", "refresh", "confirm", "hand_over", "take_back"]
ACTIONS = get_args(Action)
DOWNLOADS = ("report.html", "log.jsonl", "documents.jsonl", "crawl.wacz", "urls.csv", "broken-links.csv")
LINES, FILE, IMAGE = "application/x-ndjson", "application/octet-stream", "image/*"
_ANY_LINE: Any = Line
_RULE = ("domain", "substring", "regex")


@dataclass(frozen=True)
class Endpoint(Generic[R]):
    method: str
    path: str
    operation: str
    """The method of `Operations`, which takes the path's and the query's parameters by name, and `body`."""
    summary: str
    reply: type[R]
    body: Any = None
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    streams: str | None = None
    """The media type of a reply that is sent in pieces. With `LINES`, `reply` is the type of each line."""

    @cached_property
    def reply_type(self) -> TypeAdapter[R]:
        return TypeAdapter(self.reply)

    @cached_property
    def body_type(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.body)


JOBS = Endpoint("GET", "/api/jobs", "jobs", "List the jobs", list[JobReport])
SUBMIT = Endpoint("POST", "/api/jobs", "submit", "Start a job", JobReport, Submission)
JOB = Endpoint("GET", "/api/jobs/{job}", "job", "Show a job with its seeds and stats buckets", JobDetail)
UPDATE = Endpoint(
    "PUT", "/api/jobs/{job}", "update", "Change a running job to a job file", UpdateReport, dict[str, Any]
)
DELETE = Endpoint("DELETE", "/api/jobs/{job}", "delete", "Free a finished job's state", JobReport)
PROGRESS = Endpoint("GET", "/api/jobs/{job}/progress", "progress", "Show a job's state and counts", JobReport)
ADD_SEEDS = Endpoint("POST", "/api/jobs/{job}/seeds", "add_seeds", "Add seeds to a running job", JobReport, SeedBatch)
SHARE_SCOPE = Endpoint(
    "POST",
    "/api/jobs/{job}/scope",
    "share_scope",
    "Let seeds that are yet to be added share a scope",
    JobReport,
    SeedBatch,
)
_EXCLUSIONS = "/api/jobs/{job}/exclusions"
EXCLUDE = Endpoint("POST", _EXCLUSIONS, "exclude", "Set aside the URLs that match", JobReport, Exclusion)
UNDO_EXCLUSION = Endpoint("DELETE", _EXCLUSIONS, "undo_exclusion", "Bring them back", JobReport, optional=_RULE)
AFFECTED = Endpoint("GET", f"{_EXCLUSIONS}/preview", "affected", "Count those that wait", Affected, optional=_RULE)
SET_DELAY = Endpoint("PUT", "/api/jobs/{job}/delay", "set_delay", "Change a running job's delay", JobReport, Delay)
PATCH = Endpoint("POST", "/api/jobs/{job}/patch", "patch", "Fetch what pages lack on replay", JobReport, Patch)
EXPORT: Endpoint[Any] = Endpoint(
    "GET", "/api/jobs/{job}/export", "export", "Get a paused job's whole state", _ANY_LINE, streams=LINES
)
IMPORT = Endpoint("POST", "/api/jobs/{job}/import", "take_import", "Make a job from that", JobReport, ImportBatch)
# This path also matches those of the POST routes above, so it must come after them.
STEER = Endpoint("POST", "/api/jobs/{job}/{action}", "steer", "Steer a job: pause, stop, refresh and so on", JobReport)
PREVIEW = Endpoint("POST", "/api/preview", "preview", "Check a job, and show its scope", Preview, Draft)
URLS = Endpoint(
    "GET",
    "/api/urls",
    "urls",
    "List the URLs, as JSON lines",
    UrlRow,
    optional=("job", "status", "reason", "host", "search", "after", "limit"),
    streams=LINES,
)
LOG = Endpoint("GET", "/api/log", "log", "List the requests made", LogLine, optional=("job",), streams=LINES)
REPORT = Endpoint("GET", "/api/jobs/{job}/report", "report", "Report what a job got and missed", CrawlReport)
HISTORY = Endpoint("GET", "/api/jobs/{job}/history", "history", "Show a job's totals over time", list[Sample])
DOCUMENTS = Endpoint(
    "GET",
    "/api/jobs/{job}/documents",
    "documents",
    "List a job's documents",
    Document,
    optional=("url",),
    streams=LINES,
)
SCREENSHOT = Endpoint(
    "GET",
    "/api/jobs/{job}/screenshot",
    "screenshot",
    "Get a page's screenshot",
    bytes,
    required=("url",),
    streams=IMAGE,
)
FILES = Endpoint("GET", "/api/jobs/{job}/files", "files", "List a job's closed files", list[OutputFile])
ONE_FILE = Endpoint("GET", "/api/jobs/{job}/files/{folder}/{name}", "file", "Get one of them", bytes, streams=FILE)
DOWNLOAD = Endpoint(
    "GET", "/api/jobs/{job}/downloads/{name}", "download", "Get a job's output as one file", bytes, streams=FILE
)
EXPLAIN = Endpoint(
    "GET",
    "/api/explain",
    "explain",
    "Say what became of a URL",
    list[Explanation],
    required=("url",),
    optional=("job",),
)
DEAD_LETTERS = Endpoint(
    "GET",
    "/api/dead-letters",
    "dead_letters",
    "List the messages that could not be processed",
    dict[str, Any],
    optional=("replayed",),
    streams=LINES,
)
REPLAY = Endpoint(
    "POST", "/api/dead-letters/replay", "replay_dead_letters", "Send them to their topics again", Replayed
)
OVERVIEW = Endpoint("GET", "/api/overview", "overview", "Show jobs, replicas, busy hosts and recent errors", Overview)

ALL: tuple[Endpoint[Any], ...] = tuple(each for each in globals().values() if isinstance(each, Endpoint))
"""Every route above, in the order in which the server tries them."""
