"""A capture's body, wherever it is kept."""

from collections.abc import Iterator
from pathlib import Path

from hostwise_core.files.base import FileStore, local_chunks
from hostwise_schemas.fetching import Capture


def body_chunks(capture: Capture, files: FileStore | None) -> Iterator[bytes]:
    """The body as it was received, still content-encoded. Raises FileNotFoundError if it is gone."""
    if capture.body_at is None:
        return iter((capture.body,) if capture.body else ())
    if (path := Path(capture.body_at)).is_absolute():
        return local_chunks(path)
    if files is None:
        raise FileNotFoundError(f"{capture.body_at} is in the output store, and none is open")
    return files.read(capture.body_at)


def read_body(capture: Capture, files: FileStore | None, limit: int) -> bytes:
    """The first `limit` bytes."""
    if capture.body_at is None:
        return capture.body[:limit]
    chunks = []
    for chunk in body_chunks(capture, files):
        chunks.append(chunk[:limit])
        if (limit := limit - len(chunk)) <= 0:
            break
    return b"".join(chunks)
