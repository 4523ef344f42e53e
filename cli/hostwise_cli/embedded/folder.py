"""A crawl's folder: its format version, its lock and its store."""

import fcntl
import re
import socket
from pathlib import Path
from typing import TextIO

from hostwise.errors import InputError, OutputError
from hostwise_schemas.base import FORMAT

CRAWLS = Path("crawls")


def folder_for(host: str) -> Path:
    return CRAWLS / (re.sub(r"[^A-Za-z0-9.-]+", "_", host).strip("._")[:200] or "crawl")


def newest_folder() -> Path:
    locks = list(CRAWLS.glob("*/state/lock"))
    if not locks:
        raise InputError(f"there is no crawl in {CRAWLS}/. Name a folder with --out, or a cluster with api.url")
    return max(locks, key=lambda lock: lock.stat().st_mtime).parent.parent


class CrawlFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / "state"
        self.store_path = self.state / "store"
        self._lock: TextIO | None = None

    def check_format(self) -> None:
        try:
            found = (self.state / "format").read_text().strip()
        except OSError:
            raise InputError(f"{self.path} holds no crawl") from None
        if found != str(FORMAT):
            raise InputError(
                f"{self.state} has the format {found:.20}, and this version reads {FORMAT}. Upgrade Hostwise"
            )

    def create(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and --out needs a folder")
        if not (self.state / "format").exists():
            try:
                self.state.mkdir(parents=True, exist_ok=True)
                (self.state / "format.new").write_text(f"{FORMAT}\n")
                (self.state / "format.new").replace(self.state / "format")
            except OSError as error:
                raise OutputError(f"cannot write to {self.path}: {error.strerror}") from None
        self.check_format()

    def try_lock(self) -> bool:
        """The system frees it however the process ends."""
        try:
            lock = (self.state / "lock").open("a+")
        except OSError as error:
            raise OutputError(f"cannot write to {self.state}: {error.strerror}") from None
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return False
        self._lock = lock
        return True

    @property
    def socket_path(self) -> Path | None:
        """Where the crawl that is running, or that ran last, takes commands."""
        try:
            return Path(text) if (text := (self.state / "lock").read_text().strip()) else None
        except OSError:
            return None

    def is_running(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return self.socket_path is not None and probe.connect_ex(str(self.socket_path)) == 0

    def advertise(self, socket_path: Path) -> None:
        assert self._lock
        self._lock.truncate(0)
        self._lock.write(f"{socket_path}\n")
        self._lock.flush()

    def unlock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
