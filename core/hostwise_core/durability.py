"""Makes what was written outlast a power cut."""

import fcntl
import os
import sys
from pathlib import Path


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":  # there `fsync` leaves the data in the drive's own cache
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Makes the folder's new and renamed entries durable."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)
