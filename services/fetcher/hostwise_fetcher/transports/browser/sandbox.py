"""Lets root run Chromium in its sandbox. Chromium refuses that for root itself, so it is started as `nobody`."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

_NOBODY = 65534


class NoBrowserError(FetchError):
    """Chromium cannot be started on this machine, as opposed to a page that made it fail."""

    def __init__(self, problem: str) -> None:
        super().__init__(Reason.RENDER_FAILED, f"Chromium did not start: {problem}")


def is_root() -> bool:
    return os.geteuid() == 0


@contextmanager
def unprivileged(executable: str) -> Iterator[str]:
    """The path of a program that starts `executable` as `nobody`, with a home and a profile that it can write."""
    if not (setpriv := shutil.which("setpriv")):
        raise NoBrowserError("for root, its sandbox needs the program setpriv, from util-linux")
    with TemporaryDirectory(prefix="hostwise-browser-", ignore_cleanup_errors=True) as name:
        folder, home, launcher = Path(name), Path(name, "home"), Path(name, "chromium")
        command = [setpriv, f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", executable]
        quoted = shlex.quote(str(home))
        try:
            folder.chmod(0o711)
            home.mkdir(0o700)
            os.chown(home, _NOBODY, _NOBODY)
            launcher.write_text(
                f"#!/bin/sh\nunset XDG_CONFIG_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR\nexport HOME={quoted}\n"
                f'exec {shlex.join(command)} "$@" --user-data-dir={quoted}/profile\n'
            )
            launcher.chmod(0o700)
        except OSError as error:
            raise NoBrowserError(f"it cannot be run as another user than root: {error.strerror}") from None
        yield str(launcher)
