"""What a folder and an object store have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from hostwise_core.errors import InputError, OutputError

CHUNK = 1 << 20


class FileStore(ABC):
    """Files by relative name, such as `warc/a.warc.gz`.

    A failure is an OutputError, and the call may be repeated. A name that would leave the root is an InputError.
    """

    location: str
    """Where it is, for people."""

    @abstractmethod
    def put_file(self, local: Path, name: str) -> None:
        """Copies a file of any size. Readers see all of it or none."""

    @abstractmethod
    def put_bytes(self, name: str, data: bytes) -> None:
        """Readers see all of it or none."""

    @abstractmethod
    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        """The file in chunks, from that byte on. The first step raises FileNotFoundError if there is none."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """A missing file is no error."""

    @abstractmethod
    def written_at(self, name: str) -> float | None:
        """The file's modification time, or None if there is no such file."""

    @abstractmethod
    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The name and modification time of each file whose name starts with `prefix`, in any order."""


def checked(name: str) -> str:
    if "\0" in name or "\\" in name or any(part in ("", ".", "..") for part in name.split("/")):
        raise InputError(f"{name!r} is not the name of a file in the output")
    return name


def folder_of(prefix: str) -> str:
    """The deepest folder that holds every name with this prefix."""
    folder, slash, _ = prefix.rpartition("/")
    return checked(folder) if slash else ""


def failure(action: str, where: object, error: OSError) -> OutputError:
    return OutputError(f"cannot {action} {where}: {error.strerror or error}")


def local_chunks(path: Path, start: int = 0) -> Iterator[bytes]:
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            while chunk := file.read(CHUNK):
                yield chunk
    except FileNotFoundError:
        raise
    except OSError as error:
        raise failure("read", path, error) from error
