"""`hostwise reread`."""

import sys
from pathlib import Path

import uvloop

from hostwise_archiver.stored_replies import RereadCounts
from hostwise_cli.job_commands import wait_for
from hostwise_config.jobs.loading import LoadedJob, load_and_warn
from hostwise_config.plugin_loading import closed_on_failure
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_core.errors import InputError
from hostwise_core.wording import plural, shell_word
from hostwise_runtime.api_clients import Client, connect
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.tuning import tune_process
from hostwise_schemas.api import JobReport


def reread(settings: Settings, out: Path | None, job: str | None) -> None:
    """`job` is an id, or a job file as it should now be."""
    tune_process()
    client, counts, loaded = connect(settings, out), RereadCounts(), None
    if job and (job.endswith((".yaml", ".yml", ".json")) or Path(job).is_file()):
        loaded = load_and_warn(Path(job), settings)
        job = loaded.spec.id
    if folder := client.folder:
        from hostwise_runtime.embedded.reread import reread_folder

        with closed_on_failure():
            before, after = uvloop.run(
                reread_folder(settings, folder.path, job, loaded.spec if loaded else None, counts)
            )
    else:
        before, after = _on_cluster(settings, client, job, loaded, counts)
    written = after.counts.totals.get("documents", 0) - before.counts.totals.get("documents", 0)
    lines = [f"Read {plural(counts.read, 'stored page')} again, and wrote {plural(written, 'document')}."]
    if counts.missing:
        lines.append(f"Warning: no closed WARC file holds the reply behind {plural(counts.missing, 'document')}.")
    if counts.unarchived:
        lines.append(f"Left as they were: {plural(counts.unarchived, 'document')} of pages that were not archived.")
    if folder and after.counts.pending:
        resume = f"`hostwise crawl` with the crawl's seeds or job file, and --out {shell_word(folder.path)}"
        lines.append(f"Queued: {plural(after.counts.pending, 'URL')}. To fetch them, run {resume}.")
    print(*lines, sep="\n", file=sys.stderr)


def _on_cluster(
    settings: Settings, client: Client, job: str | None, loaded: LoadedJob | None, counts: RereadCounts
) -> tuple[JobReport, JobReport]:
    from hostwise_runtime.kafka.reread import reread_cluster

    if job is None:
        if len(jobs := client.call(endpoints.JOBS)) != 1:
            raise InputError("name the job with --job ID. `hostwise jobs` lists them")
        job = jobs[0].id
    before = client.call(endpoints.STEER, job=job, action="open")
    try:
        if loaded:
            client.call(endpoints.UPDATE, job=job, body=loaded.document)
        reread_cluster(settings, job, counts)
    finally:
        report = client.call(endpoints.STEER, job=job, action="seal")
    wait_for(client, report)
    return before, client.call(endpoints.PROGRESS, job=job)


def rejected_documents(out: Path, *, replay: bool) -> None:
    """A folder's dead letters."""
    CrawlFolder(out).check_format()
    if replay:
        raise InputError(f"in a folder, `hostwise reread --out {shell_word(out)}` sends the documents again")
    for path in sorted(out.glob("dead-letters/*.jsonl*")):
        with path.open("rb") as lines:
            sys.stdout.buffer.writelines(lines)
