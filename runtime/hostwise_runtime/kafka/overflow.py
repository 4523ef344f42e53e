"""What does not fit in a message passes through the output store, under `bodies/`."""

import hashlib
import uuid
from pathlib import Path

from hostwise_core.files import FileStore
from hostwise_runtime.kafka import wire
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Fetched

FOLDER = "bodies/"


def folder_of(job: str) -> str:
    return f"{FOLDER}{hashlib.sha256(job.encode()).hexdigest()[:16]}/"


def names_in(message: Fetched | Document) -> list[str]:
    if isinstance(message, Document):
        return [message.stored_at] if message.stored_at else []
    return [capture.body_at for capture in (message.capture, message.rendered) if capture and capture.body_at]


def check_names(message: Fetched | Document) -> None:
    """A message may point only into `bodies/`, never at a local file."""
    if not all(name.startswith(FOLDER) and ".." not in name for name in names_in(message)):
        raise wire.WireError(f"it points outside {FOLDER}")


def store_bodies(fetched: Fetched, files: FileStore) -> Fetched:
    """The same result with its bodies in the store. A spool file is deleted once all of them are."""

    def stored(capture: Capture | None) -> Capture | None:
        if capture is None or not (capture.body or capture.body_at):
            return capture
        name = folder_of(fetched.request.job) + uuid.uuid4().hex
        if capture.body_at:
            files.put_file(Path(capture.body_at), name)
        else:
            files.put_bytes(name, capture.body)
        return capture.model_copy(update={"body": b"", "body_at": name, "size": capture.size or len(capture.body)})

    light = fetched.model_copy(update={"capture": stored(fetched.capture), "rendered": stored(fetched.rendered)})
    for spooled in names_in(fetched):
        Path(spooled).unlink(missing_ok=True)
    return light


def encode_document(document: Document, files: FileStore, max_size: int) -> bytes:
    """A document that is too large is stored whole, and the message holds the start of its text."""
    value = wire.encode(document)
    if len(value) <= max_size:
        return value
    name = f"{folder_of(document.job)}{uuid.uuid4().hex}.json"
    files.put_bytes(name, value)
    fits = max_size // 10  # characters, each up to six bytes as JSON
    short = {"text": document.text[:fits], "title": document.title[:1000], "outlinks": [], "stored_at": name}
    value = wire.encode(document.model_copy(update=short))
    bare: dict[str, object] = {"metadata": {}, "description": None, "language": None, "canonical_url": None}
    return value if len(value) <= max_size else wire.encode(document.model_copy(update=short | bare))
