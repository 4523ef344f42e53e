"""Keeps a job from crawling in two places."""

from hostwise_core.errors import ConflictError
from hostwise_schemas.jobs import Job


def check_is_here(job: Job) -> None:
    if job.importing:
        raise ConflictError(f"the import of the job {job.id!r} has not ended. Run `hostwise jobs import` again")
    check_not_exported(job)


def check_not_exported(job: Job) -> None:
    """What is given to the copy that stays behind would never reach the one that runs."""
    if job.exported:
        raise ConflictError(
            f"the job {job.id!r} was exported, and may be running elsewhere. If it is not, take it back with "
            "`hostwise jobs resume --force`"
        )
