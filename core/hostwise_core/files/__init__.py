"""The output store, which is a folder or an object store, and the bodies that pass through it."""

from pathlib import Path
from typing import Protocol

from hostwise_core.files.base import FileStore, failure
from hostwise_core.files.bodies import body_chunks, read_body
from hostwise_core.files.folder import Folder
from hostwise_core.files.object_store import ObjectStore

__all__ = ["FileStore", "Folder", "body_chunks", "failure", "open_files", "read_body"]


class Location(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def object_store(self) -> ObjectStore: ...


def open_files(settings: Location, path: str | None = None) -> FileStore:
    """The store at `path`, or else at `settings.path`. Nothing is created or contacted yet."""
    path = settings.path if path is None else path
    if path.startswith("file://"):
        from urllib.parse import unquote, urlsplit

        return Folder(Path(unquote(urlsplit(path).path)))
    if "://" in path:
        from hostwise_core.files.bucket import Bucket

        return Bucket(path, settings.object_store)
    return Folder(Path(path).expanduser())
