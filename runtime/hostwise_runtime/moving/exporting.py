"""Writes a job to an export file, and pauses it meanwhile."""

from contextlib import closing
from pathlib import Path

from hostwise_control.api import endpoints
from hostwise_core.errors import HostwiseError, InputError
from hostwise_runtime.api_clients import Client
from hostwise_runtime.moving import export_file
from hostwise_schemas.api import JobReport

_TRIES = 5


def write_export(client: Client, job: str, to: Path, *, keep_running: bool) -> tuple[JobReport, bool]:
    """Returns the job as it was before, and whether this has handed it over."""
    if to.exists() and not to.is_file():
        raise InputError(f"{to} is not a regular file: name the file to write, such as crawl.job")
    before = client.call(endpoints.PROGRESS, job=job)
    finished = before.state == "FINISHED"
    holds = not (before.exported or (finished and keep_running))
    if holds:
        client.call(endpoints.STEER, job=job, action="pause" if keep_running else "hand_over")
    try:
        _write(client, job, to)
    except BaseException:
        keep_running = True  # nothing has moved
        raise
    finally:
        if holds and keep_running:
            client.call(endpoints.STEER, job=job, action="take_back")
            if not (before.paused or finished):
                client.call(endpoints.STEER, job=job, action="resume")
    return before, holds and not keep_running


def _write(client: Client, job: str, to: Path) -> None:
    for _ in range(_TRIES):
        with closing(client.stream(endpoints.EXPORT, job=job)) as chunks:
            if export_file.write(to, chunks):
                return
    raise HostwiseError(f"the job {job} kept changing, so {to} was not written. Are seeds still being added?")
