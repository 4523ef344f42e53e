"""What is kept of a reply, to tell whether the next one differs."""

from hashlib import sha1

from pydantic_core import to_json

from hostwise_core import reserved_metadata
from hostwise_core.files import FileStore, body_chunks
from hostwise_parser.readers import Reading
from hostwise_schemas.base import Metadata
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Validators

_MAX_LENGTH = 500


def fingerprint_of(document: Document) -> str:
    """A hash of the document, without its links and without when and how it was fetched."""
    metadata = sorted(reserved_metadata.about_the_content(document.metadata).items())
    content = document.url, document.content_hash, document.markdown, document.description, document.canonical_url
    facts = document.author, document.published, document.language, document.content_type, metadata
    return sha1(to_json((content, facts), fallback=str), usedforsecurity=False).hexdigest()[:20]


def signature_of(capture: Capture, reading: Reading, metadata: Metadata, files: FileStore | None) -> str:
    """A hash of a page's text and links, which a changing token in its markup does not alter. A filter may set it."""
    if (given := reserved_metadata.signature(metadata)) is not None:
        return given[:_MAX_LENGTH]
    digest = sha1(usedforsecurity=False)
    if reading.kind in ("html", "sitemap", "feed"):
        digest.update(repr((reading.text, list(reading.links), reading.link_metadata)).encode())
    else:
        for chunk in body_chunks(capture, files):
            digest.update(chunk)
    return digest.hexdigest()


def validators_of(capture: Capture, *, archived: bool) -> Validators | None:
    etag, modified = (capture.headers.get(name, "").partition("\n")[0] for name in ("etag", "last-modified"))
    if capture.truncated or not 0 < len(etag + modified) <= _MAX_LENGTH:
        return None
    return Validators(
        etag=etag or None,
        last_modified=modified or None,
        record_id=capture.record_id if archived else None,
        captured_at=capture.started_at,
    )
