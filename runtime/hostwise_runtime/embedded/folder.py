"""A crawl's folder: its format version, its lock and its store."""

import fcntl
import os
import re
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from hostwise_core.durability import sync_file
from hostwise_core.errors import HostwiseError, InputError, OutputError
from hostwise_schemas.base import FORMAT

if TYPE_CHECKING:
    from hostwise_config.settings import Settings
    from hostwise_core.store import Database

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
        self.began = False
        self._lock: TextIO | None = None

    def check_format(self) -> None:
        try:
            found = (self.state / "format").read_text(errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{self.path} holds no crawl") from None
        except OSError as error:
            raise OutputError(f"cannot read {self.state}: {error.strerror}") from None
        if not re.fullmatch("[0-9]{1,9}", found):
            raise self._damaged("its format file holds no version")
        if found != str(FORMAT):
            raise InputError(
                f"{self.state} has the format {found}, and this version of Hostwise reads {FORMAT}. "
                "Use the version that wrote it, or choose another folder with --out"
            )

    def _damaged(self, cause: object) -> HostwiseError:
        return HostwiseError(
            f"the state in {self.state} is damaged ({cause}). The closed files beside it can still be read. "
            "To crawl again, choose another folder with --out"
        )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder and holds its lock. What it made is removed again if the crawl never began."""
        if any(os.path.isfile(path) for path in (self.path, *self.path.parents)):  # noqa: PTH113 (it never raises)
            raise InputError(f"{self.path} is a file or lies under one, and --out needs a folder")
        made = [path for path in (self.state, *self.state.parents) if not os.path.lexists(path)]
        self._create()
        if not self.try_lock():
            raise InputError(f"another crawl is running in {self.path}. Wait for it, or choose a folder with --out")
        try:
            yield
        finally:
            if made and not self.began:
                shutil.rmtree(self.state, ignore_errors=True)
                with suppress(OSError):
                    for path in made[1:]:
                        path.rmdir()
            self.unlock()

    def _create(self) -> None:
        try:
            if not (self.state / "format").exists():
                self.state.mkdir(parents=True, exist_ok=True)
                draft = self.state / f"format.{threading.get_native_id()}"
                with draft.open("w") as file:
                    print(FORMAT, file=file, flush=True)
                    sync_file(file.fileno())
                draft.replace(self.state / "format")
        except OSError as error:
            raise OutputError(f"cannot write to {self.path}: {error.strerror}") from None
        self.check_format()

    @contextmanager
    def database(self, settings: "Settings", *, read_only: bool = False) -> Iterator["Database"]:
        from hostwise_core.store import Database

        if read_only and not self.store_path.exists():
            raise InputError(f"{self.path} holds no crawl")
        try:
            database = Database(self.store_path, cache_size=settings.state.cache_size, read_only=read_only)
            with closing(database):
                yield database
        except Exception as error:  # RocksDB may report damage at any read, and only in its message
            if not isinstance(error, InputError) and (damage := re.search("Corruption: (.*)", str(error))):
                raise self._damaged(damage[1]) from error
            raise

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
        except (OSError, ValueError):
            return None

    def is_running(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            return self.socket_path is not None and probe.connect_ex(str(self.socket_path)) == 0
        return False

    def advertise(self, socket_path: Path) -> None:
        assert self._lock
        self._lock.truncate(0)
        self._lock.write(f"{socket_path}\n")
        self._lock.flush()

    def unlock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
