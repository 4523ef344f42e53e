"""`hostwise crawl`."""

import asyncio
import logging
import signal
import sys
from pathlib import Path

import uvloop

from hostwise_cli.progress import show_progress
from hostwise_cli.summary import summary
from hostwise_config.jobs.job_input import JobInput
from hostwise_config.plugin_loading import closed_on_failure
from hostwise_config.settings import Settings
from hostwise_runtime.embedded.crawl import RefreshMode, default_folder, running_crawl
from hostwise_runtime.logs import printable
from hostwise_runtime.tuning import tune_process

log = logging.getLogger(__name__)


def crawl(
    settings: Settings, given: JobInput, out: Path | None, *, dashboard: bool, refresh: RefreshMode | None
) -> int:
    """Returns the exit status."""
    tune_process()
    with closed_on_failure():
        return uvloop.run(_crawl(settings, given, out, dashboard, refresh))


async def _crawl(
    settings: Settings, given: JobInput, out: Path | None, dashboard: bool, refresh: RefreshMode | None
) -> int:
    signals: list[int] = []
    if not dashboard:
        return await _run(settings, given, out, refresh, signals)
    from hostwise_cli.dashboard import console, console_port, linger

    out = out or default_folder(given)
    with console_port(settings) as listener:
        async with console(settings, listener, [out]) as backend:
            status = await _run(settings, given, out, refresh, signals)
            if not signals:
                await linger(backend)
            return status


async def _run(
    settings: Settings, given: JobInput, out: Path | None, refresh: RefreshMode | None, signals: list[int]
) -> int:
    """The signals that come are added to `signals`."""
    async with running_crawl(settings, given, out, refresh=refresh) as running:

        def on_signal(number: int) -> None:
            signals.append(number)
            running.engine.stopping = True
            if len(signals) > 1:
                running.engine.fetcher.cancel_requests()
            elif running.work.cancel():
                log.info("Stopping once the requests under way have ended. Press Ctrl-C again not to wait.")

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
        progress = asyncio.create_task(show_progress(running))
        try:
            await running.end()
        finally:
            progress.cancel()
            await asyncio.wait([progress])
        print(*map(printable, summary(running)), sep="\n", file=sys.stderr)
        if not running.completed:
            return 128 + signals[0]
        return 0 if running.any_reply() else 1
