"""Writes documents and metrics to OpenSearch or Elasticsearch."""

import json
import logging
import math
import os
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from opensearchpy import AuthorizationException, OpenSearch, RequestError, SSLError, TransportError
from pydantic import PrivateAttr
from pydantic_core import to_json

from hostwise_archiver.sinks.index_fields import further_fields
from hostwise_config.settings.index import Index, IndexName, SearchServer
from hostwise_config.settings.masking import without_credentials
from hostwise_core.errors import InputError, OutputError
from hostwise_core.metadata import values_of
from hostwise_core.plugins.base import MetricsSink, Sample, Sink
from hostwise_schemas.changes import Change
from hostwise_schemas.documents import Document

_TEXT = {"type": "text"}
_KEYWORD = {"type": "keyword", "ignore_above": 8000}  # a longer term would have the whole document rejected
_DATE = {"type": "date", "ignore_malformed": True}
_STORED_ONLY = {"type": "object", "enabled": False}  # keys from the web must not add fields, or clash in type
DOCUMENTS_INDEX = {
    # A deleted id's version is remembered for this long, which shuts out a delayed write.
    "settings": {"index.gc_deletes": "1h", "index.auto_expand_replicas": "0-1"},
    "mappings": {
        "properties": {
            **dict.fromkeys(("id", "url", "job", "canonical_url", "content_hash", "content_type"), _KEYWORD),
            **dict.fromkeys(("language", "warc_record_id"), _KEYWORD),
            **dict.fromkeys(("title", "author"), _TEXT | {"fields": {"keyword": _KEYWORD}}),
            **dict.fromkeys(("text", "markdown", "description"), _TEXT),
            **dict.fromkeys(("fetched_at", "published"), _DATE),
            **dict.fromkeys(("metadata", "outlinks"), _STORED_ONLY),
            "http_status": {"type": "short"},
        },
        "date_detection": False,
    },
}
METRICS_INDEX = {
    "settings": {"index.auto_expand_replicas": "0-1"},
    "mappings": {
        "properties": {"timestamp": {"type": "date"}, "value": {"type": "double"}},
        "dynamic_templates": [{"names": {"match_mapping_type": "string", "mapping": _KEYWORD}}],
        "date_detection": False,
    },
}
_SUPERSEDED, _TOO_LARGE = 409, 413
_UNFIT_INDEX = (
    "index_closed_exception",
    "no write index is defined",
    "are allowed in data streams",
    "pipeline with id",
)


def connect(server: SearchServer) -> OpenSearch:
    logging.getLogger("opensearch").setLevel(logging.ERROR)  # it logs a traceback for each failure that we report
    options: dict[str, Any] = {}
    if server.api_key:
        options["headers"] = {"authorization": f"ApiKey {server.api_key.get_secret_value().strip()}"}
    elif server.username:
        options["http_auth"] = server.username, server.password.get_secret_value() if server.password else ""
    try:
        context = ssl.create_default_context(cafile=server.ca_file)
    except OSError as error:
        raise InputError(f"ca_file: cannot read certificates from {server.ca_file}: {error.strerror}") from None
    return OpenSearch([server.url], ssl_context=context, timeout=server.timeout, max_retries=0, **options)


def create_unless_present(client: OpenSearch, name: str, definition: dict[str, Any]) -> bool | None:
    """Returns whether it was missing, or None for a user who may only write."""
    try:
        if not client.indices.exists(index=name):
            _create(client, name, definition)
            return True
    except AuthorizationException:
        return None
    except RequestError as error:
        if error.error != "resource_already_exists_exception":
            raise
    return False


def _create(client: OpenSearch, name: str, definition: dict[str, Any]) -> None:
    try:
        client.indices.create(index=name, body=definition)
    except RequestError as error:
        if error.error != "illegal_argument_exception":
            raise
        # A serverless cluster takes no such settings.
        client.indices.create(index=name, body={"mappings": definition["mappings"]})


class SearchIndex(Sink):
    """The sink that `index.url` turns on. The server compares versions, so a late or repeated write does no harm."""

    index: Index
    suffix_of: Callable[[str], str | None]
    """By job, what names its own index."""

    _client: OpenSearch
    _prepared: set[str] = PrivateAttr(default_factory=set)
    _write_only: set[str] = PrivateAttr(default_factory=set)
    _written: bool = False
    _created: bool = False

    def model_post_init(self, context: Any) -> None:
        """Refuses wrong settings at once. A server that is merely away is waited for, in `write`."""
        self._client = connect(self.index)
        try:
            self._prepare(self.index.name)
        except TransportError as error:
            if isinstance(error, SSLError) or error.status_code in (401, 404):
                raise InputError(self._describe(error)) from None

    @property
    def created(self) -> bool:
        return self._created

    def close(self) -> None:
        with suppress(TransportError):
            if self._written and self._prepared:
                self._client.indices.refresh(index=sorted(self._prepared), request_timeout=2)  # so a search sees it all
        self._client.close()

    def write(self, changes: Sequence[Change]) -> dict[str, str]:
        try:
            # Checked each time. If an index has been deleted, the server would make it anew and guess its mapping.
            for name in set(map(self._name_for, changes)) - (self._prepared & self._write_only):
                self._prepare(name)
            return self._bulk(changes)
        except TransportError as error:
            self._prepared.clear()
            raise OutputError(self._describe(error)) from None

    def _name_for(self, change: Change) -> str:
        """A job can only add to the operator's name, so it cannot write to an index that is not the crawler's."""
        return "-".join(filter(None, (self.index.name, self.suffix_of(change.job))))

    def _prepare(self, name: str) -> None:
        if (missing := create_unless_present(self._client, name, DOCUMENTS_INDEX)) is None:
            self._write_only.add(name)
        self._created |= bool(missing)
        if self.index.pipeline and name not in self._prepared:  # without it, the server would reject every document
            with suppress(AuthorizationException):
                self._client.ingest.get_pipeline(id=self.index.pipeline)
        self._prepared.add(name)

    def _bulk(self, changes: Sequence[Change]) -> dict[str, str]:
        body = b"".join(map(self._lines, changes))
        try:
            items = self._client.bulk(body=body, index=self.index.name, pipeline=self.index.pipeline)["items"]
        except TransportError as error:
            if error.status_code != _TOO_LARGE:
                raise
            if len(changes) == 1:
                return {changes[0].id: f"the server answered 413: {len(body):,} bytes are more than it takes at once"}
            return self._bulk(changes[: len(changes) // 2]) | self._bulk(changes[len(changes) // 2 :])
        self._written, rejected = True, {}
        for change, item in zip(changes, items, strict=True):
            ((action, result),) = item.items()
            status, problem = result["status"], result.get("error")
            if not problem or status == _SUPERSEDED or (action, status) == ("delete", 404):
                continue
            if not _is_documents_fault(status, problem):
                raise TransportError(status, _reason(problem))
            rejected[change.id] = _reason(problem)
        return rejected

    def _lines(self, change: Change) -> bytes:
        target = {"_id": change.id, "version": change.version, "version_type": "external"}
        if (name := self._name_for(change)) != self.index.name:  # a server may forbid naming the index in the body
            target["_index"] = name
        if change.document is None or not self._is_wanted(change.document):
            return to_json({"delete": target}) + b"\n"
        return to_json({"index": target}) + b"\n" + to_json(self._source(change.document), inf_nan_mode="null") + b"\n"

    def _is_wanted(self, document: Document) -> bool:
        only = self.index.only
        return not only or any(value in values_of(document.metadata, key) for key, value in only.items())

    def _source(self, document: Document) -> dict[str, Any]:
        source, most = document.model_dump(exclude={"v", "stored_at"}), self.index.max_text_length
        source |= {key: source[key][:most] for key in ("text", "markdown") if source[key]}
        return source | further_fields(self.index.fields, source)

    def _describe(self, error: TransportError) -> str:
        where = f"the index {self.index.name} at {without_credentials(self.index.url or '')}"
        if isinstance(error, SSLError):
            return f"{where} cannot be trusted: {error.error}. For a private authority, set index.ca_file"
        if not isinstance(error.status_code, int):
            return f"{where} does not answer: {error.info}"
        hints = {
            401: ". Check index.username and index.password, or index.api_key",
            404: f". Check index.url{' and index.pipeline' if self.index.pipeline else ''}",
        }
        return f"{where} answered {error.status_code} {error.error!s:.300}".strip() + hints.get(error.status_code, "")


def _is_documents_fault(status: int, problem: dict[str, Any]) -> bool:
    """Otherwise the server would refuse any document, and the write is tried again."""
    reason = _reason(problem)
    if status == 400:
        return not any(sign in reason for sign in _UNFIT_INDEX)
    return status == 500 and "fail_processor_exception" in reason  # how an ingest pipeline rejects one


def _reason(problem: dict[str, Any]) -> str:
    cause = f", caused by {_reason(problem['caused_by'])}" if problem.get("caused_by") else ""
    return f"{problem.get('type')}: {problem.get('reason')}{cause}"[:1000]


class OpenSearchMetrics(MetricsSink, SearchServer):
    """Adds a document for each sample to an OpenSearch or Elasticsearch index:
    `{"timestamp", "process", "name", "labels", "value"}`."""

    url: str = "http://localhost:9200"
    """The server."""
    index: IndexName = "metrics"
    """It is created unless it exists."""

    _client: OpenSearch

    def model_post_init(self, context: Any) -> None:
        self._client = connect(self)

    def write(self, at: float, samples: Sequence[Sample]) -> None:
        common = {"timestamp": int(at * 1000), "process": f"{socket.gethostname()}:{os.getpid()}"}
        rows = [
            json.dumps(common | {"name": sample.name, "labels": dict(sample.labels), "value": sample.value})
            for sample in samples
            if math.isfinite(sample.value)
        ]
        if not rows:
            return
        create_unless_present(self._client, self.index, METRICS_INDEX)
        reply = self._client.bulk(body="".join(f'{{"index":{{}}}}\n{row}\n' for row in rows), index=self.index)
        for item in reply["items"]:
            if problem := item["index"].get("error"):
                raise OutputError(f"the index {self.index} rejected a sample: {_reason(problem)}")

    def close(self) -> None:
        self._client.close()
