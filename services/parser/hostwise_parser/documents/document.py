"""Makes a page's document."""

from datetime import UTC, datetime
from functools import lru_cache

from hostwise_core.document_ids import content_hash, document_id
from hostwise_parser.documents.language import language_tag
from hostwise_parser.parsed_page import ParsedPage
from hostwise_parser.readers import Reading
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture

KINDS = ("html", "text", "file")


def document_of(page: ParsedPage, capture: Capture, reading: Reading, *, archived: bool) -> Document:
    return Document.model_validate(
        {
            "id": document_id(page.request.job, page.request.url),
            "url": page.request.url,
            "job": page.request.job,
            "title": reading.title,
            "text": reading.text,
            "markdown": reading.markdown,
            "content_hash": content_hash(reading.title, reading.text),
            "author": reading.author,
            "published": reading.published,
            "language": language_tag(reading.language) or reading.detected_language,
            "description": reading.description,
            "canonical_url": reading.canonical_url,
            "outlinks": [{"url": url, "text": text} for url, text in reading.links.items()],
            "metadata": page.metadata,
            "fetched_at": _iso_time(int(capture.started_at)),
            "http_status": capture.status,
            "content_type": reading.media_type,
            "warc_record_id": capture.record_id if archived else None,
        }
    )


@lru_cache(maxsize=16)
def _iso_time(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
