"""The folder in which large bodies wait for the archiver."""

import shutil
from pathlib import Path

from hostwise_core.errors import OutputError


def empty_spool(state: Path) -> Path:
    """What an earlier run left there is fetched again."""
    spool = state.absolute() / "spool"
    shutil.rmtree(spool, ignore_errors=True)
    try:
        spool.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {spool}: {error.strerror}") from None
    return spool
