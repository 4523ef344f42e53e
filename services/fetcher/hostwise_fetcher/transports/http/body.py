"""A body as it arrives: in memory while it is small, and then in a file."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

_MEMORY_LIMIT = 1_000_000
_MAX_PIECES = 1024


class Body:
    __slots__ = ("_file", "_pieces", "_spool", "path", "size")

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self._pieces: list[bytes] = []
        self._file: BinaryIO | None = None
        self.path: str | None = None
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._pieces.append(data)
        if self.size > _MEMORY_LIMIT:
            self._write()
        elif len(self._pieces) > _MAX_PIECES:
            self._pieces = [self.in_memory()]

    def in_memory(self) -> bytes:
        """All of a small body, and nothing of one that is in a file."""
        return b"".join(self._pieces)

    def start(self, size: int) -> bytes:
        if self.path is None:
            return self.in_memory()[:size]
        with Path(self.path).open("rb") as file:
            return file.read(size)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def discard(self) -> None:
        with suppress(OSError):
            self.close()
        if self.path:
            Path(self.path).unlink(missing_ok=True)

    def _write(self) -> None:
        try:
            if self._file is None:
                self._spool.mkdir(parents=True, exist_ok=True)
                descriptor, self.path = tempfile.mkstemp(".body", dir=self._spool)
                self._file = os.fdopen(descriptor, "wb")
            self._file.writelines(self._pieces)
            self._file.flush()
        except OSError as error:
            message = f"cannot write a large body to {self._spool}: {error.strerror}"
            raise FetchError(Reason.DISK_FULL, message) from error
        self._pieces.clear()
