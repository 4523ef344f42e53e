"""The commands and their options. Each imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from hostwise_cli.options import (
    Assignments,
    Configs,
    Confirm,
    Folder,
    JobAction,
    JobFile,
    JobId,
    SeedsFile,
    Urls,
    utf8_text,
)
from hostwise_cli.start_up import import_quickly, settings_from
from hostwise_core.version import __version__
from hostwise_schemas import descriptions


def _group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


app = _group("A polite, crash-safe web crawler: one command on a laptop, six services on Kafka.")
app.add_typer(topics := _group("Manage the Kafka topics."), name="topics")
app.add_typer(export := _group("Package a crawl's output."), name="export")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hostwise {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def crawl(
    urls: Urls = None,
    job: JobFile = None,
    seeds: SeedsFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where it all goes. By default crawls/FIRST-SEED-HOST.")
    ] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Serve the console and the API on api.port.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Check every known page for changes, once.")] = False,
    confirm: Confirm = False,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Crawl on this machine, or resume a crawl.

    It needs no broker. After Ctrl-C or a crash, the same command goes on from where it was.
    """
    import_quickly(serves_api=dashboard)
    from hostwise_cli import crawl_command as command
    from hostwise_config.jobs.job_input import JobInput

    settings = settings_from(configs, assignments)
    given = JobInput(settings, urls or (), job, seeds)
    mode: Literal["refresh", "confirm"] | None = "confirm" if confirm else "refresh" if refresh else None
    raise typer.Exit(command.crawl(settings, given, out, dashboard=dashboard, refresh=mode))


@app.command()
def reread(
    out: Folder = None,
    job: Annotated[str | None, typer.Option(metavar="ID|FILE", help="The job, or a job file to change it to.")] = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Parse the stored WARC files again, with today's settings."""
    from hostwise_cli import reread_command

    reread_command.reread(settings_from(configs, assignments), out, job)


@app.command()
def urls(out: Folder = None, job: JobId = None, configs: Configs = None, assignments: Assignments = None) -> None:
    """List every URL and its status, as JSON lines."""
    from hostwise_cli import job_commands

    job_commands.urls(settings_from(configs, assignments), job, out)


@app.command("log")
def crawl_log(out: Folder = None, job: JobId = None, configs: Configs = None, assignments: Assignments = None) -> None:
    """List every request that was made, as JSON lines."""
    from hostwise_cli import report_commands

    report_commands.crawl_log(settings_from(configs, assignments), job, out)


@app.command()
def report(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The page to write. By default report.html in the folder.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
    broken_links: Annotated[
        bool, typer.Option("--broken-links", help="Print every broken link as CSV instead.")
    ] = False,
    out: Folder = None,
    job: JobId = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Report what a crawl got and missed, as one HTML page."""
    from hostwise_cli import report_commands

    report_commands.report(settings_from(configs, assignments), file, job, out, as_json=as_json, as_csv=broken_links)


@app.command()
def dashboard(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A crawl's folder. By default all in crawls/.")
    ] = None,
    job: JobId = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Serve the console for crawls on this machine, running or finished."""
    descriptions.wanted = True  # for the OpenAPI description
    from hostwise_cli.dashboard import dashboard

    dashboard(settings_from(configs, assignments), out, job)


@app.command()
def explain(
    url: Annotated[
        str, typer.Argument(metavar="URL", callback=utf8_text, help="Any URL, whether the crawl has met it or not.")
    ],
    out: Folder = None,
    job: JobId = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Say why a URL was or was not crawled."""
    from hostwise_cli import job_commands

    job_commands.explain(settings_from(configs, assignments), url, job, out, as_json=as_json)


@app.command()
def validate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A job file. - is standard input.")],
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Check a job file."""
    from hostwise_cli import job_checks

    job_checks.validate(file, settings_from(configs, assignments))


@app.command()
def scope(
    job: Annotated[Path, typer.Option(metavar="FILE", help="A job file.")],
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Judge the links on standard input by a job's scope."""
    from hostwise_cli import job_checks

    job_checks.scope(job, settings_from(configs, assignments))


@app.command()
def config(configs: Configs = None, assignments: Assignments = None) -> None:
    """Print the effective settings, with secrets masked."""
    from hostwise_config.settings.display import settings_as_yaml

    sys.stdout.write(settings_as_yaml(settings_from(configs, assignments)))


@topics.command("create")
def create_topics(configs: Configs = None, assignments: Assignments = None) -> None:
    """Create the topics, or check them. Safe to repeat."""
    from hostwise_runtime.kafka import topics

    topics.create_topics(settings_from(configs, assignments))


@app.command()
def run(
    services: Annotated[
        list[str],
        typer.Argument(metavar="SERVICE...", help="control, status, frontier, fetcher, parser, archiver or all."),
    ],
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Run services on Kafka."""
    import_quickly(serves_api=not {"control", "all"}.isdisjoint(services))
    from hostwise_runtime.kafka.services import run_services

    run_services(services, settings_from(configs, assignments, json_logs=True))


@app.command()
def submit(
    urls: Urls = None,
    job: JobFile = None,
    seeds: SeedsFile = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return when it has finished, or has gone idle.")] = False,
    standing: Annotated[
        bool, typer.Option("--standing", help="Keep it open for seeds on the topic that name it.")
    ] = False,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Start a job on the cluster, and print its id."""
    from hostwise_cli import job_commands

    job_commands.submit(settings_from(configs, assignments), urls or [], job, seeds, wait=wait, standing=standing)


@app.command()
def jobs(
    action: Annotated[JobAction, typer.Argument(metavar="ACTION")] = "list",
    job_id: Annotated[
        str | None,
        typer.Argument(metavar="ID", callback=utf8_text, help="A folder's one job needs none. For import: the file."),
    ] = None,
    job: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The job file: for update, or for an import's credentials.")
    ] = None,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="For export: the file to write.")] = None,
    keep_running: Annotated[bool, typer.Option("--keep-running", help="For export: only make a backup.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Resume or import a job that may run elsewhere.")] = False,
    out: Folder = None,
    wait: Annotated[bool, typer.Option("--wait", help="Return when the job has finished, or has gone idle.")] = False,
    confirm: Confirm = False,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """List and steer jobs."""
    from hostwise_cli import job_commands

    options = job_commands.JobOptions(job, to, wait=wait, confirm=confirm, keep_running=keep_running, force=force)
    raise typer.Exit(job_commands.jobs(settings_from(configs, assignments), action, job_id, out, options))


@export.command()
def wacz(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="The package to write. By default named after the folder or job."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A crawl's folder. By default output.path if it is set, or else the newest in crawls/."
        ),
    ] = None,
    job: JobId = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", callback=utf8_text, help="Shown by replay tools.")
    ] = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Write the closed WARC files, their index and a list of pages as one WACZ, and print its name."""
    from hostwise_cli.export import export

    export(settings_from(configs, assignments), file, out, job, title)


@app.command()
def qa(
    patch: Annotated[bool, typer.Option("--patch", help="Fetch what is missing into the same job.")] = False,
    out: Folder = None,
    job: JobId = None,
    job_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --patch of a folder: the job file, if it has credentials.")
    ] = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Replay each archived page in the browser, and list what the archive cannot answer, as JSON lines."""
    from hostwise_cli import qa

    qa.qa(settings_from(configs, assignments), out, job, patch=patch, job_file=job_file)


@app.command()
def login(
    url: Annotated[str, typer.Argument(metavar="URL", callback=utf8_text, help="The page to start at.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What to write, for a job's browser_state.")],
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """Open a browser to log in by hand, and save its cookies and local storage."""
    from hostwise_cli import login

    login.login(settings_from(configs, assignments), url, file)


@app.command("dead-letters")
def dead_letters(
    action: Annotated[Literal["list", "replay"], typer.Argument(metavar="ACTION")] = "list",
    everything: Annotated[bool, typer.Option("--all", help="Include those that have been replayed.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A crawl's folder, in place of a cluster.")] = None,
    configs: Configs = None,
    assignments: Assignments = None,
) -> None:
    """List or replay the messages that could not be processed."""
    if out:
        from hostwise_cli.reread_command import rejected_documents

        rejected_documents(out, replay=action == "replay")
        return
    from hostwise_runtime.kafka.dead_letters import DeadLetters

    letters = DeadLetters(settings_from(configs, assignments))
    if action == "list":
        sys.stdout.buffer.writelines(letters.lines(everything=everything))
        return
    done = letters.replay(everything=everything)
    left = f" {done.left} were not kept whole, and were left." if done.left else ""
    logging.getLogger(__name__).info("Replayed %d dead letters.%s", done.replayed, left)
