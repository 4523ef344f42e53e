"""Shows how a crawl is going: one live line on a terminal, and a log line now and then elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque

from hostwise_control.reports.failures import failed_urls
from hostwise_core.wording import amount, duration, plural
from hostwise_runtime.embedded.crawl import Crawl

log = logging.getLogger(__name__)

_LOG_EVERY = 5
_REFRESH_EVERY = 0.25
_RATE_OVER = 20  # samples


class _Meter:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._samples = deque([(time.monotonic(), crawl.report().counts.totals.get("replies", 0))], _RATE_OVER)

    def line(self) -> str:
        report, now = self._crawl.report(), time.monotonic()
        counts, (then, before) = report.counts, self._samples[0]
        replies = counts.totals.get("replies", 0)
        self._samples.append((now, replies))
        rate = (replies - before) / max(now - then, 0.001)
        errors = failed_urls(counts)
        note = self._crawl.engine.health.problem or (
            "paused" if report.paused else "idle" if report.state == "IDLE" else ""
        )
        return (
            f"{plural(counts.statuses.get('FETCHED', 0), 'page')}, {rate:,.1f}/s, "
            f"{counts.pending:,} waiting, {plural(errors, 'error')}, {amount(counts.totals.get('bytes', 0))}, "
            f"{duration(report.elapsed)}{f' ({note})' if note else ''}"
        )


async def show_progress(crawl: Crawl) -> None:
    """Runs until it is cancelled."""
    meter = _Meter(crawl)
    if not sys.stderr.isatty():
        while True:
            await asyncio.sleep(_LOG_EVERY)
            log.info("%s", meter.line())
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    with Live(spinner, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while True:
            spinner.update(text=Text(meter.line()))
            live.refresh()
            await asyncio.sleep(_REFRESH_EVERY)
