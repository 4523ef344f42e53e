"""A local file that only ever grows by whole records."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hostwise_core.durability import sync_file
from hostwise_core.errors import FileLostError, HostwiseError
from hostwise_core.files import failure


class Appender:
    """Holds a handle only while it writes, so any number of files can be in progress."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.length = 0
        """With what is buffered."""
        self._written = self._synced = 0
        self._buffer: list[bytes] = []

    @property
    def synced(self) -> bool:
        return self._synced == self.length

    @property
    def intact(self) -> bool:
        """Whether the file still has all that was written to it."""
        try:
            return not self._written or self.path.stat().st_size >= self._written
        except FileNotFoundError:
            return False
        except OSError as error:
            raise failure("write", self.path, error) from error

    def append(self, data: bytes) -> None:
        """Only buffers, and so cannot fail."""
        self._buffer.append(data)
        self.length += len(data)

    def stream(self, chunks: Iterable[bytes]) -> None:
        """Writes all of the chunks or, whatever goes wrong, none."""
        self.flush()
        self._write(chunks)
        self.length = self._written

    def flush(self) -> None:
        if self._buffer:
            self._write((b"".join(self._buffer),))
            self._buffer.clear()

    def sync(self) -> None:
        if self.synced:
            return
        self.flush()
        descriptor = self._open()
        try:
            sync_file(descriptor)
        except OSError as error:
            # The kernel may have dropped the data, and a second try would then report a false success.
            raise HostwiseError(f"{failure('sync', self.path, error)}. Start again to resume") from error
        finally:
            os.close(descriptor)
        self._synced = self.length

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _open(self) -> int:
        """A file that has vanished is not made again, and one that was cut is not written past its end."""
        if not self.intact:
            raise FileLostError(f"cannot write {self.path}: it was deleted or cut short")
        try:
            if self._written:
                return os.open(self.path, os.O_WRONLY)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        except OSError as error:
            raise failure("write", self.path, error) from error

    def _write(self, chunks: Iterable[bytes]) -> None:
        descriptor = self._open()
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.seek(self._written)
                file.writelines(chunks)
                file.truncate()  # in case an earlier failure could not be undone
                end = file.tell()
        except BaseException as error:
            with suppress(OSError):
                os.truncate(self.path, self._written)
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):  # that is a missing body
                raise failure("write", self.path, error) from error
            raise
        self._written = end
