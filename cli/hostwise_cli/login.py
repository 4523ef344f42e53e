"""`hostwise login`."""

import asyncio
import json
import logging
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from hostwise_config.jobs.seed_urls import parse_seed_url
from hostwise_config.settings import Settings
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.wording import plural
from hostwise_fetcher.transports.browser.manual_login import state_after_login

log = logging.getLogger(__name__)


def login(settings: Settings, url: str, file: Path) -> None:
    url, _ = parse_seed_url(url, frozenset(("http", "https")))
    if file.is_dir():
        raise InputError(f"{file} is a folder: name the file to write, such as {file / 'state.json'}")
    try:  # Before the person takes the trouble to log in. Only its owner can read a temporary file.
        partial = NamedTemporaryFile("w", dir=file.parent, prefix=f".{file.name}.", delete=False)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    try:
        with partial:
            state = asyncio.run(_ask(settings, url))
            if not (state["cookies"] or state["origins"]):
                raise HostwiseError("nothing was saved: the site set neither cookies nor local storage")
            json.dump(state, partial, indent=2)
        Path(partial.name).replace(file)
    finally:
        Path(partial.name).unlink(missing_ok=True)
    saved = (
        f"{plural(len(state['cookies']), 'cookie')} and the local storage of {plural(len(state['origins']), 'site')}"
    )
    log.info("Saved %s. Name %s as a job's `browser_state`, and guard it like a password.", saved, file)


async def _ask(settings: Settings, url: str) -> Any:
    loop = asyncio.get_running_loop()
    entered = asyncio.Event()

    def wait_for_enter() -> None:
        # Unbuffered, because a thread that holds the buffer's lock would keep Python from exiting.
        with suppress(OSError, RuntimeError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keys:
            if keys.readline():
                loop.call_soon_threadsafe(entered.set)

    threading.Thread(target=wait_for_enter, daemon=True).start()
    log.info("Log in in the window that opens. Then close it, or press Enter here.")
    return await state_after_login(settings, url, entered)
