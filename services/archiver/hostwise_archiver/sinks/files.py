"""Writes captures to WARC files and documents and the crawl log to JSON-lines files."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Counter

from hostwise_archiver.sinks import warc
from hostwise_archiver.sinks.cdxj import Place, index_line
from hostwise_archiver.sinks.contents import Lost
from hostwise_archiver.sinks.crawl_log import Stored, log_line, was_requested
from hostwise_archiver.sinks.dedup import DigestIndex, Original, payload_key
from hostwise_archiver.sinks.earlier_crawls import EarlierCrawls
from hostwise_archiver.sinks.fileset import FileSet, Key, OutputFile
from hostwise_archiver.sinks.renderings import rendering_record
from hostwise_archiver.tallies import Group, Tallies
from hostwise_config.settings import Settings
from hostwise_core.files import FileStore, body_chunks
from hostwise_core.store import Store
from hostwise_core.topics import Clock
from hostwise_schemas.base import json_of
from hostwise_schemas.changes import Deletion
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Fetched
from hostwise_schemas.progress import BucketTally
from hostwise_schemas.seed_settings import ArchiveSettings, SeedSettings

_ALL_RECORDS = Counter("hostwise_archiver_records", "WARC records written.", ["type"])
_KINDS = ("warcinfo", "request", "response", "revisit", "resource", "metadata")
_RECORDS = {kind: _ALL_RECORDS.labels(kind) for kind in _KINDS}
_BYTES = Counter("hostwise_archiver_written_bytes", "Bytes added to files, after compression.", ["kind"])
_WARC_BYTES, _DOCUMENT_BYTES = _BYTES.labels("warc"), _BYTES.labels("documents")
_DOCUMENTS = Counter("hostwise_archiver_documents", "Documents written.")

_MAX_BUFFERED = 1 << 20
_MAX_UNCOMMITTED = 4096


class Prewritten(NamedTuple):
    """A huge capture's record, at the start of a new WARC file that is not yet part of the output."""

    digests: warc.Digests
    file: OutputFile
    start: int
    kind: str


class FileSink:
    """One owner's files. After an OutputError the same call can be repeated, and nothing is lost or doubled."""

    def __init__(
        self,
        settings: Settings,
        files: FileStore,
        store: Store,
        *,
        owner: str,
        partition: int,
        work_dir: Path,
        clock: Clock,
        resumable: bool,
        prefix_of: Callable[[str], str | None] = lambda _: None,
        team_of: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """`prefix_of` gives a job's own prefix for the names of its files, and `team_of` the token that started it."""
        self._prefix_of, self._team_of = prefix_of, team_of
        self._settings, self._files, self._store = settings.output, files, store
        self._clock, self._resumable = clock, resumable
        self._output = FileSet(settings.output, files, store, owner, work_dir, clock, resumable)
        self._earlier = EarlierCrawls.of(settings.output)
        self._digests = DigestIndex(store, self._output.holds)
        self._tallies = Tallies(store, partition)
        self._buffered = 0

    def recover(self) -> None:
        """At start: publishes what the last commit covers, and removes this owner's other `.open` files."""
        self._output.recover()
        if self._resumable:
            self._tallies.mark_all_changed()

    def prewrite(self, fetched: Fetched, seed: SeedSettings) -> Prewritten | None:
        """The slow part of `add_capture`, for a huge body. It shares no state, so any thread can do it."""
        if not ((capture := fetched.capture) and self._archives(fetched, seed.archive)):
            return None
        head, file = _head_of(capture), self._new_warc(self._warc_key(fetched.request.job, seed.archive), seed.archive)
        try:
            digests, start = warc.digests(head, body_chunks(capture, self._files)), file.data.length
            kind = self._write_payload(file, capture, head, digests)
            file.data.sync()
        except BaseException:
            file.data.discard()
            raise
        return Prewritten(digests, file, start, kind)

    def add_capture(
        self, fetched: Fetched, seed: SeedSettings, offset: int = -1, prewritten: Prewritten | None = None
    ) -> None:
        """`offset` is the message's, so that a replay is not counted. Raises FileNotFoundError if the body is gone."""
        capture, archive, group, stored = fetched.capture, seed.archive, None, Stored()
        if capture or fetched.failed_request:
            self._make_room()
        if capture and self._archives(fetched, archive):
            group, stored = self._write_capture(fetched, capture, archive, prewritten)
        elif capture:
            stored = Stored(warc.digests(b"", body_chunks(capture, self._files)).payload)
        if was_requested(fetched):
            self._output.add_line(self._lines_key(fetched.request.job, "log"), line := log_line(fetched, stored))
            self._buffered += len(line)
        if capture is None:
            return
        url = capture.url if capture.kind == "response" else fetched.request.url
        wire_bytes = len(capture.head) + (capture.size or len(capture.body))
        self._tallies.count(fetched.request.job, archive.buckets, url, group, wire_bytes, offset)

    def add_document(self, document: Document) -> None:
        """Raises FileNotFoundError if the file that `stored_at` names is gone."""
        if not self._settings.documents:
            return
        self._make_room()
        if document.stored_at:
            document = Document.model_validate_json(b"".join(self._files.read(document.stored_at)))
        line = json_of(document, exclude={"stored_at"}) + b"\n"
        self._output.add_line(self._lines_key(document.job, "documents"), line, document.url)
        self._buffered += len(line)
        _DOCUMENTS.inc()
        _DOCUMENT_BYTES.inc(len(line))

    def add_deletion(self, deletion: Deletion) -> None:
        if self._settings.documents:
            self.add_line(deletion.job, "deletions", deletion.model_dump_json(exclude={"type"}).encode() + b"\n")

    def add_line(self, job: str, folder: str, line: bytes) -> None:
        self._make_room()
        self._output.add_line(self._lines_key(job, folder), line)
        self._buffered += len(line)

    def take_lost(self) -> list[Lost]:
        """Some of the URLs whose files were found deleted or cut short."""
        return self._output.contents.take_lost()

    def seal(self, job: str | None = None) -> None:
        """Closes the job's files to further records, or all files if no job is given."""
        self._output.seal(job)

    def due(self) -> bool:
        """Whether a file is sealed and unpublished, or past its age."""
        return self._output.due()

    def has_files(self) -> bool:
        """Whether any file is unpublished."""
        return self._output.has_files()

    def flush(self) -> None:
        """Lets readers of the open files see all that was added."""
        self._output.flush()

    def sync(self) -> None:
        """Makes all that was added durable, and seals the files that are past their age."""
        self._output.sync()
        self._buffered = 0

    def publish(self) -> None:
        """Gives the files that are sealed and synced their final names, or uploads them."""
        self._output.publish()

    def abandon(self) -> None:
        """Drops the unpublished files of a lost partition."""
        self._output.abandon()
        self._buffered = 0

    def changed_tallies(self) -> list[BucketTally]:
        """Copies of the buckets' counters that have changed since the last call. Each holds its totals."""
        return self._tallies.take_changed()

    def restore_tally(self, tally: BucketTally) -> None:
        """Takes over a former owner's counters, in place of any in the store."""
        self._tallies.restore(tally)

    def forget(self, job: str) -> None:
        """Drops a deleted job's counters. Its files stay."""
        self._tallies.forget(job)

    def _make_room(self) -> None:
        """Flushes a full buffer. Call it before any change, so that a full disk refuses the whole call."""
        if self._buffered >= _MAX_BUFFERED:
            self._output.flush()
            # On Kafka the owner commits only as files close. An early commit is safe, and bounds the memory.
            if not self._resumable and self._store.uncommitted >= _MAX_UNCOMMITTED:
                self._store.commit()
            self._buffered = 0

    def _archives(self, fetched: Fetched, archive: ArchiveSettings) -> bool:
        return fetched.archive and self._settings.warc and archive.prefix != "-"

    def _write_capture(
        self, fetched: Fetched, capture: Capture, archive: ArchiveSettings, prewritten: Prewritten | None
    ) -> tuple[Group, Stored]:
        url, date = warc.target_of(capture.url), warc.date_of(capture.started_at)
        is_http, rendering = bool(head := _head_of(capture)), rendering_record(fetched, self._files, date)
        digests = prewritten.digests if prewritten else warc.digests(head, body_chunks(capture, self._files))
        key = payload_key(capture, digests.payload, digests.size) if is_http and self._settings.dedup else None
        if key and (team := self._team_of(fetched.request.job)):
            key = f"{team}\0{key}"  # a job's WACZ holds every file that its revisits refer to
        original = self._digests.find(key, archive.dedup_buckets) if key else None
        if original and prewritten:
            prewritten.file.data.discard()
            prewritten = None
        if original and original.record_id == capture.record_id:
            return "new", Stored(digests.payload)  # a replayed message, whose records exist
        if key and not original and self._earlier:
            original = self._earlier.find(digests.payload)

        file = prewritten.file if prewritten else self._warc_file(fetched.request.job, archive)
        assert file.index
        start = prewritten.start if prewritten else file.data.length
        shared = warc.capture_fields(capture, url, date)
        if not_modified := _not_modified_fields(fetched, capture, url) if is_http else None:
            kind = self._write_revisit(file, capture, shared + not_modified, head)
        elif original:
            fields = f"{shared}WARC-Payload-Digest: {digests.payload}\r\n"
            fields += warc.revisit_fields("identical-payload-digest", original.record_id, original.url, original.date)
            kind = self._write_revisit(file, capture, fields, head)
        else:
            kind = prewritten.kind if prewritten else self._write_payload(file, capture, head, digests)
            if key:
                self._digests.add(key, archive.dedup_buckets, Original(file.stem, capture.record_id, date, url), start)

        length = file.data.length - start
        if is_http and capture.request:
            file.data.append(warc.request_record(capture, shared))
            _RECORDS["request"].inc()
        place = Place(file.stem, start, length, file.data.length if rendering else None)
        if rendering:
            file.data.append(rendering)
            _RECORDS["metadata"].inc()
        if not not_modified:  # a 304 has nothing to replay, so lookups are left to find the capture before it
            file.index.append(index_line(fetched, url, date, digests.payload, place, original))
        request = fetched.request
        self._output.note_addition(file, None if fetched.for_robots else request.url)
        if original and self._resumable and not fetched.for_robots:
            self._output.contents.add_revisit(original.stem, request.job, request.url)
        self._buffered += file.data.length - start
        _RECORDS[kind].inc()
        _WARC_BYTES.inc(file.data.length - start)
        return "revisit" if kind == "revisit" else "new", Stored(digests.payload, f"{file.stem}.warc.gz", start)

    def _warc_key(self, job: str, archive: ArchiveSettings) -> Key:
        return Key(job, "warc", archive.prefix or self._prefix_of(job) or self._settings.prefix)

    def _lines_key(self, job: str, folder: str) -> Key:
        return Key(job, folder, self._prefix_of(job) or "")

    def _warc_file(self, job: str, archive: ArchiveSettings) -> OutputFile:
        key = self._warc_key(job, archive)
        return self._output.open.get(key) or self._new_warc(key, archive)

    def _new_warc(self, key: Key, archive: ArchiveSettings) -> OutputFile:
        file = self._output.new(key)
        file.data.append(warc.warcinfo_record(f"{file.stem}.warc.gz", key.job, archive.metadata, self._clock()))
        _RECORDS["warcinfo"].inc()
        _WARC_BYTES.inc(file.data.length)
        return file

    @staticmethod
    def _write_revisit(file: OutputFile, capture: Capture, fields: str, head: bytes) -> str:
        file.data.append(warc.small_record("revisit", capture.record_id, fields, warc.RESPONSE_TYPE, head))
        return "revisit"

    def _write_payload(self, file: OutputFile, capture: Capture, head: bytes, digests: warc.Digests) -> str:
        fields = warc.capture_fields(capture, warc.target_of(capture.url), warc.date_of(capture.started_at))
        fields += f"WARC-Payload-Digest: {digests.payload}\r\n"
        kind, content_type = ("response", warc.RESPONSE_TYPE) if head else ("resource", warc.resource_type(capture))
        if capture.truncated:
            fields += f"WARC-Truncated: {capture.truncated}\r\n"
        front = warc.header(kind, capture.record_id, fields, content_type, digests.block, len(head) + digests.size)
        level = self._settings.compression_level
        if capture.body_at is None:
            file.data.append(warc.member(front + head, capture.body, level))
            return kind
        try:
            file.data.stream(warc.streamed_member(front + head, body_chunks(capture, self._files), level))
        except Exception:
            if self._output.open.get(file.key) is not file:  # it was begun for this record
                file.data.discard()
            raise
        return kind


def _head_of(capture: Capture) -> bytes:
    """Empty for what is archived as a resource and not as an HTTP response."""
    is_http = capture.kind == "response" and capture.url.startswith(("http:", "https:"))
    return warc.http_head(capture) if is_http else b""


def _not_modified_fields(fetched: Fetched, capture: Capture, url: str) -> str | None:
    """For a 304 that confirms a capture which was archived."""
    earlier = fetched.request.validators
    if capture.status != 304 or fetched.aside or not earlier or not earlier.record_id:
        return None
    return warc.revisit_fields("server-not-modified", earlier.record_id, url, warc.date_of(earlier.captured_at))
