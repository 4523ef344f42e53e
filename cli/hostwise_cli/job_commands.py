"""`hostwise submit`, `jobs`, `urls` and `explain`."""

import logging
import math
import shlex
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_control.reports.changes import held_deletions
from hostwise_control.reports.failures import blocking_hosts, failed_urls, got_no_reply, missing, trap_cuts
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.wording import duration, plural, shell_word
from hostwise_runtime.api_clients import Client, HttpClient, connect
from hostwise_runtime.logs import printable
from hostwise_schemas.api import JobDetail, JobReport, SeedBatch, Submission, UrlRow
from hostwise_schemas.reasons import Reason, given_up
from hostwise_schemas.seeds import Seed

log = logging.getLogger(__name__)

_SEEDS_AT_ONCE = 2000
_BYTES_AT_ONCE = 1_000_000
_SEEDS_NAMED = 10
_POLL_EVERY = 0.2
_LOG_EVERY = 10


def submit(
    settings: Settings, urls: list[str], job: Path | None, seeds: Path | None, *, wait: bool, standing: bool
) -> None:
    from hostwise_config.jobs.job_input import JobInput

    given, client = JobInput(settings, urls, job, seeds, may_be_empty=standing), HttpClient(settings)
    if given.first_url() is None and not standing:
        raise InputError("there is nothing to submit. Give a URL, --seeds FILE or --job FILE")
    size = min(_BYTES_AT_ONCE, settings.api.max_request_size // 4)
    batches = _batches(given.seeds(), size)
    first = list(islice(batches, 2))
    is_open = len(first) > 1 or given.shares_scope
    at_once = [] if is_open or not first else first[0].seeds
    submission = Submission(job=given.document, seeds=at_once, open=is_open, standing=standing, token=uuid.uuid4().hex)
    report = client.call(endpoints.SUBMIT, body=submission)
    print(report.id, flush=True)
    client.patience = math.inf  # the job exists now, so wait for control if it restarts
    if is_open:
        for batch in _batches(given.shared_seeds(), size):
            client.call(endpoints.SHARE_SCOPE, job=report.id, body=batch)
        for batch in chain(first, batches):
            client.call(endpoints.ADD_SEEDS, job=report.id, body=batch)
        report = client.call(endpoints.STEER, job=report.id, action="seal")
    if wait:
        wait_for(client, report)


def _batches(seeds: Iterable[Seed], max_size: int) -> Iterator[SeedBatch]:
    batch: list[str | Seed] = []
    size = 0
    for seed in seeds:
        batch.append(text := seed.model_dump_json(exclude_defaults=True))
        if (size := size + len(text)) > max_size or len(batch) == _SEEDS_AT_ONCE:
            yield SeedBatch(seeds=batch)
            batch, size = [], 0
    if batch:
        yield SeedBatch(seeds=batch)


def wait_for(client: Client, report: JobReport) -> None:
    logged_at = time.monotonic()
    while report.state not in ("FINISHED", "IDLE", "DELETING"):
        time.sleep(_POLL_EVERY)
        report = client.call(endpoints.PROGRESS, job=report.id)
        if time.monotonic() - logged_at > _LOG_EVERY:
            logged_at = time.monotonic()
            log.info("%s", _in_words(report))
    _warn_of_gaps(client, report)
    detail = client.call(endpoints.JOB, job=report.id) if report.state == "FINISHED" else None
    if detail:
        _name_dead_seeds(detail)
        log.info("`hostwise report --job %s` says what it got and missed.", shlex.quote(report.id))
    log.info("%s", _in_words(report))
    if detail and got_no_reply(detail):
        raise HostwiseError(f"no seed's host gave any reply. `hostwise urls --job {report.id}` lists the causes")


def _warn_of_gaps(client: Client, report: JobReport) -> None:
    if report.state not in ("FINISHED", "IDLE"):
        return
    counts = report.counts

    def run(action: str, flags: str = "") -> str:
        folder = f" --out {shell_word(client.folder.path)}" if client.folder else ""
        return f"run `hostwise jobs {action} {shlex.quote(report.id)}{flags}{folder}`"

    if report.reason != Reason.STOPPED and given_up(counts.reasons):
        log.warning("%s", missing(counts, run("retry")))
    cuts = trap_cuts(counts, f"{run('update', ' --job FILE')} with `max_stale_pages: 200`", run("retry"))
    for line in chain(blocking_hosts(counts, _challenged(client, report.id)), cuts):
        log.warning("%s", line)
    if held := held_deletions(counts, run("refresh", " --confirm-deletions")):
        log.warning("%s", held)


def _challenged(client: Client, job: str) -> Iterator[str]:
    rest = b""
    with closing(client.stream(endpoints.URLS, job=job, reason=Reason.BOT_CHALLENGE.value)) as chunks:
        for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            yield from (UrlRow.model_validate_json(line).url for line in lines if line)


def _name_dead_seeds(job: JobDetail) -> None:
    dead = [seed for seed in job.seeds if failed_urls(seed.counts) and not seed.counts.statuses.get("FETCHED")]
    if dead:
        named = ", ".join(f"{seed.url} ({seed.reason})" for seed in dead[:_SEEDS_NAMED])
        log.warning("%s could not be fetched: %s", plural(len(dead), "seed"), named)


def _in_words(report: JobReport) -> str:
    statuses, state = report.counts.statuses, "PAUSED" if report.paused else report.state
    reason = f" ({report.reason})" if report.reason else ""
    return (
        f"{report.id}: {state}{reason}, {statuses.get('FETCHED', 0):,} fetched, "
        f"{report.counts.pending:,} waiting, {plural(statuses.get('ERROR', 0), 'error')}, {duration(report.elapsed)}"
    )


@dataclass(frozen=True)
class JobOptions:
    job_file: Path | None
    to: Path | None
    _: KW_ONLY
    wait: bool
    confirm: bool
    keep_running: bool
    force: bool

    def check(self, action: str) -> None:
        if self.job_file and action not in ("update", "import"):
            raise InputError(f"--job gives `jobs update` its job file. Name a job as in `hostwise jobs {action} ID`")
        for given, flag, actions in (
            (self.confirm, "--confirm-deletions", ["refresh"]),
            (self.to, "--to", ["export"]),
            (self.keep_running, "--keep-running", ["export"]),
            (self.force, "--force", ["resume", "import"]),
        ):
            if given and action not in actions:
                raise InputError(f"{flag} goes with {' or '.join(f'`jobs {each}`' for each in actions)}")


def jobs(settings: Settings, action: str, job: str | None, out: Path | None, options: JobOptions) -> int:
    """Returns the exit status."""
    options.check(action)
    if action not in ("export", "import"):
        _list_or_steer(settings, action, job, out, options)
        return 0
    from hostwise_cli import move_commands

    if action == "import" and job:
        return move_commands.import_job(
            settings, Path(job), options.job_file, out, wait=options.wait, force=options.force
        )
    if options.to is None:
        raise InputError("name the file, as in `hostwise jobs export ID --to FILE` or `hostwise jobs import FILE`")
    client = connect(settings, out)
    move_commands.export_job(client, job or _only_job(client), options.to, keep_running=options.keep_running)
    return 0


def _list_or_steer(settings: Settings, action: str, job: str | None, out: Path | None, options: JobOptions) -> None:
    job_file, wait, confirm = options.job_file, options.wait, options.confirm
    client = connect(settings, out)
    if action == "list":
        for report in [client.call(endpoints.PROGRESS, job=job)] if job else client.call(endpoints.JOBS):
            print(printable(_in_words(report)) if sys.stdout.isatty() else report.model_dump_json())
    elif action == "show":
        detail = client.call(endpoints.JOB, job=job or _only_job(client))
        print(detail.model_dump_json(indent=2), flush=True)
        _warn_of_gaps(client, detail)
    elif action == "update":
        log.info("%s", _in_words(_update(settings, client, job, job_file)))
    elif action == "refresh" and client.folder and not client.folder.is_running():
        from hostwise_cli.crawl_command import crawl
        from hostwise_config.jobs.job_input import JobInput

        client.call(endpoints.PROGRESS, job=job or _only_job(client))  # refuses another job's id
        given = JobInput(settings, (), None, None)
        sys.exit(
            crawl(settings, given, client.folder.path, dashboard=False, refresh="confirm" if confirm else "refresh")
        )
    elif action == "delete":
        if client.folder:
            raise InputError(f"a folder holds one job. To free its state, delete {client.folder.state}")
        _delete(client, job or _only_job(client))
    else:
        steer = partial(client.call, endpoints.STEER, job=job or _only_job(client))
        if not options.force or (report := steer(action="take_back")).state != "FINISHED":
            report = steer(action="confirm" if confirm else action)
        if wait and (client.folder is None or client.folder.is_running()):
            if isinstance(client, HttpClient):
                client.patience = math.inf
            wait_for(client, report)
        else:
            log.info("%s", _in_words(report))
    _note_if_left_unfinished(client)


def _note_if_left_unfinished(client: Client) -> None:
    """An interrupted crawl's job still shows as running, which would mislead."""
    folder = client.folder
    if folder and not folder.is_running() and any(job.state != "FINISHED" for job in client.call(endpoints.JOBS)):
        log.info("The crawl in %s is not running. The command that started it takes it up again.", folder.path)


def _only_job(client: Client) -> str:
    if client.folder and (reports := client.call(endpoints.JOBS)):
        return reports[0].id
    raise InputError("name the job by its id. `hostwise jobs` lists them")


def _update(settings: Settings, client: Client, job: str | None, job_file: Path | None) -> JobReport:
    from hostwise_config.jobs.loading import load_and_warn

    if job_file is None:
        raise InputError("`jobs update` needs --job FILE, the job file as it should now be")
    loaded = load_and_warn(job_file, settings)
    report = client.call(endpoints.UPDATE, job=job or loaded.spec.id or _only_job(client), body=loaded.document)
    for warning in report.warnings:
        log.warning("%s", warning)
    return report


def _delete(client: Client, job: str) -> None:
    client.call(endpoints.DELETE, job=job)
    while any(report.id == job and report.state == "DELETING" for report in client.call(endpoints.JOBS)):
        time.sleep(_POLL_EVERY)
    log.info("The state of %s is deleted. Its output files are kept.", job)


def urls(settings: Settings, job: str | None, out: Path | None) -> None:
    with closing(connect(settings, out).stream(endpoints.URLS, job=job)) as lines:
        sys.stdout.buffer.writelines(lines)


def explain(settings: Settings, url: str, job: str | None, out: Path | None, *, as_json: bool) -> None:
    client = connect(settings, out)
    answers = client.call(endpoints.EXPLAIN, url=url, job=job)
    for answer in answers:
        print(answer.model_dump_json() if as_json else printable(f"{answer.url} (job {answer.job})\n  {answer.text}"))
    if not answers:
        log.info("There is no job yet.")
    elif any(answer.state == "waiting" for answer in answers):
        _note_if_left_unfinished(client)
