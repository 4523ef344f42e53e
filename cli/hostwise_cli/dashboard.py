"""`hostwise dashboard`, and the console of `hostwise crawl --dashboard`."""

import asyncio
import logging
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlencode

import uvloop

from hostwise_config.plugin_loading import closed_on_failure
from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_control.api.server import serve_backend
from hostwise_core.errors import InputError
from hostwise_runtime.embedded.folder import CRAWLS, CrawlFolder
from hostwise_runtime.embedded.folder_backend import FolderBackend
from hostwise_runtime.listening import listen
from hostwise_runtime.tuning import tune_process

log = logging.getLogger(__name__)

_LINGER = 3


def dashboard(settings: Settings, out: Path | None, job: str | None) -> None:
    if out is None and settings.api.url:
        raise InputError(f"a cluster's control serves its console: open {settings.api.url}. For a folder, give --out")
    if out:
        CrawlFolder(out).check_format()
    tune_process()
    with closed_on_failure(), console_port(settings) as listener:
        uvloop.run(_serve(settings, listener, [out] if out else _all_folders(), job))


def _all_folders() -> list[Path]:
    return sorted(path.parent.parent for path in CRAWLS.glob("*/state/format"))


async def _serve(settings: Settings, listener: socket.socket, folders: list[Path], job: str | None) -> None:
    async with console(settings, listener, folders, job) as backend:
        await backend.call(endpoints.PROGRESS, job=job) if job else await backend.call(endpoints.JOBS)
        await until_interrupted()


def console_port(settings: Settings) -> socket.socket:
    return listen("" if settings.api.token else "127.0.0.1", settings.api.port, "api.port")


@asynccontextmanager
async def console(
    settings: Settings, listener: socket.socket, folders: list[Path], job: str | None = None
) -> AsyncIterator[FolderBackend]:
    view = f"#/job?{urlencode({'job': job})}" if job else ""
    log.info("Console: http://127.0.0.1:%d/%s", listener.getsockname()[1], view)
    backend = FolderBackend(settings, folders)
    server = await serve_backend(backend, settings.api, listener)
    try:
        yield backend
    finally:
        await server.cleanup()
        await backend.close()


async def linger(backend: FolderBackend) -> None:
    """Keeps the console up after a crawl: until Ctrl-C in a terminal, or else until an open page has shown the end."""
    if sys.stderr.isatty():
        await until_interrupted()
    else:
        watched = time.monotonic() - backend.asked_at < _LINGER
        leave_at = time.monotonic() + _LINGER * watched
        await until_interrupted(lambda: backend.crawls.busy or time.monotonic() < leave_at)


async def until_interrupted(stays: Callable[[], bool] | None = None) -> None:
    interrupted = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupted.set)
    if stays is None:
        log.info("The console stays up until you press Ctrl-C.")
        await interrupted.wait()
    while stays and stays() and not interrupted.is_set():
        await asyncio.sleep(0.1)
