"""The API's routes. The server, the OpenAPI description and the commands all read this one table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import TypeAdapter

from hostwise_schemas.api import (
    Explanation,
    JobDetail,
    JobReport,
    Overview,
    SeedBatch,
    Submission,
    UpdateReport,
    UrlRow,
)

R = TypeVar("R")

Action = Literal["pause", "resume", "stop", "seal", "retry"]
ACTIONS = get_args(Action)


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
STEER = Endpoint("POST", "/api/jobs/{job}/{action}", "steer", "Pause, resume, stop, seal or retry a job", JobReport)
URLS = Endpoint("GET", "/api/urls", "urls", "List the URLs, as JSON lines", UrlRow, optional=("job",))
EXPLAIN = Endpoint(
    "GET",
    "/api/explain",
    "explain",
    "Say what became of a URL",
    list[Explanation],
    required=("url",),
    optional=("job",),
)
OVERVIEW = Endpoint("GET", "/api/overview", "overview", "Show jobs, replicas, busy hosts and recent errors", Overview)

ALL: tuple[Endpoint[Any], ...] = (
    JOBS,
    SUBMIT,
    JOB,
    UPDATE,
    DELETE,
    PROGRESS,
    ADD_SEEDS,
    SHARE_SCOPE,
    STEER,
    URLS,
    EXPLAIN,
    OVERVIEW,
)
