"""What does not fit in a message passes through the output store, under `bodies/`."""

import hashlib
import uuid
from pathlib import Path

from pydantic_core import to_json

from hostwise_core.files import FileStore
from hostwise_runtime.kafka import wire
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Fetched

FOLDER = "bodies/"
DOCUMENTS = f"{FOLDER}documents/"
"""Never cleaned up: a message that names one of these files may be kept for ever."""
_NAMES_SIZE = 1000  # for the names of a document's fields, and its numbers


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


def fitted(document: Document, files: FileStore, room: int) -> Document:
    """A document that is too large is stored whole, and the message holds the start of its text."""
    if _most_bytes(document) <= room or len(value := wire.encode(document)) <= room:
        return document
    name = f"{DOCUMENTS}{hashlib.sha256(value).hexdigest()}.json"
    files.put_bytes(name, value)
    fits = room // 20  # characters, each up to six bytes as JSON
    short = document.model_copy()
    short.text, short.markdown = document.text[:fits], document.markdown and document.markdown[:fits]
    short.title, short.outlinks, short.stored_at = document.title[:1000], [], name
    if len(wire.encode(short)) > room:
        short.metadata = {}
        short.description = short.language = short.canonical_url = short.author = None
    return short


def _most_bytes(document: Document) -> int:
    """An upper limit on its JSON, which spares nearly every document from being encoded only to be measured."""
    characters = sum([len(value) for value in vars(document).values() if isinstance(value, str)])
    characters += sum([len(link.url) + len(link.text) + 4 for link in document.outlinks])
    metadata = len(to_json(document.metadata, fallback=str)) if document.metadata else 0
    return 6 * (characters + metadata) + _NAMES_SIZE


def whole_document(document: Document, files: FileStore) -> Document:
    """Raises FileNotFoundError if its file is gone. Duplicates may share a file, so the message says whose it is."""
    check_names(document)
    whole = Document.model_validate_json(b"".join(files.read(document.stored_at or "")))
    whole.id, whole.url = document.id, document.url
    return whole
