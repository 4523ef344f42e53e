"""What each kind of token may do."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from hostwise_control.api import endpoints
from hostwise_control.api.endpoints import Endpoint
from hostwise_control.service import DEFAULT_JOB
from hostwise_core.errors import InputError
from hostwise_core.urls import host_of
from hostwise_schemas.api import JobReport, Overview, Submission

# What a job has fetched may be private to its team. That it exists, and how it is doing, is not.
_ABOUT_THE_CLUSTER = (endpoints.JOBS, endpoints.PROGRESS, endpoints.HISTORY, endpoints.OVERVIEW, endpoints.PREVIEW)


class Caller(NamedTuple):
    name: str | None
    access: Literal["admin", "read", "own"]


ADMIN = Caller(None, "admin")


class ForbiddenError(InputError):
    pass


async def authorize(
    caller: Caller, endpoint: Endpoint[Any], job: str | None, owner_of: Callable[[str], Awaitable[str | None]]
) -> None:
    if caller.access == "admin" or endpoint in _ABOUT_THE_CLUSTER:
        return
    if endpoint in (endpoints.EXPORT, endpoints.IMPORT):  # they carry sealed secrets, and records that nobody checks
        raise ForbiddenError("moving a job needs api.token")
    if caller.access == "read":
        if endpoint.method != "GET":
            raise ForbiddenError(f"the token {caller.name} may only read")
    elif job:
        if await owner_of(job) != caller.name:
            raise ForbiddenError(f"the job {job!r} was not started with the token {caller.name}")
    elif endpoint is not endpoints.SUBMIT:
        raise ForbiddenError(f"the token {caller.name} is for its own jobs, so the request must name one")


def claim(caller: Caller, submission: Submission) -> None:
    """A job that a team's token starts becomes that team's."""
    if caller.access == "own":
        if submission.job.get("id") == DEFAULT_JOB:
            raise ForbiddenError(f"the job {DEFAULT_JOB!r} takes everyone's seeds, so it needs api.token")
        submission.owner = caller.name


def shown_to(caller: Caller, endpoint: Endpoint[Any], reply: Any) -> Any:
    """A URL may hold a secret, so a team is shown only the hosts of other jobs."""
    if caller.access != "own":
        return reply
    if endpoint is endpoints.JOBS:
        return [_job_for(caller, job) for job in reply]
    if endpoint is endpoints.PROGRESS:
        return _job_for(caller, reply)
    if endpoint is endpoints.OVERVIEW:
        return _overview_for(caller, reply)
    return reply


def _job_for(caller: Caller, job: JobReport) -> JobReport:
    if job.owner == caller.name:
        return job
    return job.model_copy(update={"first_seeds": [host_of(url) for url in job.first_seeds]})


def _overview_for(caller: Caller, overview: Overview) -> Overview:
    own = {job.id for job in overview.jobs if job.owner == caller.name}
    jobs = [_job_for(caller, job) for job in overview.jobs]
    return overview.model_copy(update={"jobs": jobs, "errors": [each for each in overview.errors if each.job in own]})
