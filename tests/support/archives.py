"""Captures to archive, an archiver to take them, and readers for what it wrote."""

import gzip
import json
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

from warcio.archiveiterator import ArchiveIterator

from hostwise_archiver.sinks.files import FileSink
from hostwise_config.settings import Settings
from hostwise_core.files import open_files
from hostwise_core.store import Database, Store
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest
from hostwise_schemas.lineage import Route
from hostwise_schemas.seed_settings import SeedSettings

NOW = 1_700_000_000.25
SITE = "http://site.test"


def fetched(path="/", body=b"text", *, job="job", status=200, headers=None, validators=None, archive=True, **fields):
    url = SITE + path if path.startswith("/") else path
    headers = {"content-type": "text/html"} | (headers or {})
    lines = "".join(f"{name.title()}: {value}\r\n" for name, value in headers.items())
    usual = {
        "record_id": f"<{uuid4().urn}>",
        "started_at": NOW,
        "address": "192.0.2.1",
        "request": f"GET {path} HTTP/1.1\r\nHost: site.test\r\n\r\n",
        "head": f"HTTP/1.1 {status} Reason\r\n{lines}\r\n",
        "size": len(body),
    }
    capture = Capture(url=url, status=status, headers=headers, body=body, **usual | fields)
    request = FetchRequest(job=job, url=url, routes=(Route(seed=url),), validators=validators)
    return Fetched(request=request, capture=capture, archive=archive)


def document(path="/", job="job", **fields):
    usual = {"fetched_at": "2023-11-14T22:13:20Z", "warc_record_id": f"<{uuid4().urn}>", "title": "Title"}
    return Document(url=SITE + path, job=job, http_status=200, content_type="text/html", **usual | fields)


def seed(**archive):
    return SeedSettings(archive=archive)


@dataclass
class Record:
    file: str
    fields: dict
    http: object
    payload: bytes

    @property
    def type(self):
        return self.fields["WARC-Type"]

    @property
    def path(self):
        return self.fields["WARC-Target-URI"].removeprefix(SITE)


class ArchiveWriter:
    """An archiver with a real store and a clock that stands still."""

    def __init__(self, folder):
        self.folder, self.out, self.now = folder, folder / "out", NOW
        self.database = Database(folder / "state")

    def start(self, *, owner="0", resumable=True, teams=None, **output):
        """Again, it is a restart: whatever was not committed is gone."""
        settings = Settings(output={"path": str(self.out)} | output)
        self.files, self.store = open_files(settings.output), Store(self.database, owner)
        self.archiver = FileSink(
            settings, self.files, self.store, owner=owner, partition=3,
            work_dir=self.folder / "work", clock=lambda: self.now, resumable=resumable,
            team_of=(teams or {}).get,
        )  # fmt: skip
        self.archiver.recover()
        return self.archiver

    def add(self, *messages, **archive):
        for message in messages:
            if isinstance(message, Document):
                self.archiver.add_document(message)
            else:
                self.archiver.add_capture(message, seed(**archive))

    def commit(self):
        self.archiver.sync()
        self.store.commit()
        self.archiver.publish()

    def close(self):
        self.archiver.seal()
        self.commit()

    def names(self, pattern="*/*"):
        return sorted(path.name for path in self.out.glob(pattern))

    def records(self, *types):
        """Those of the closed files, with their digests verified."""
        found = []
        for path in sorted(self.out.glob("warc/*.warc.gz")):
            gzip.decompress(path.read_bytes())  # raises on a torn last record, which warcio passes over
            with path.open("rb") as stream:
                for record in ArchiveIterator(stream, check_digests="raise"):
                    fields = dict(record.rec_headers.headers)
                    found.append(Record(path.name, fields, record.http_headers, record.raw_stream.read()))
        return [record for record in found if not types or record.type in types]

    def replies(self):
        return [(record.path, record.type) for record in self.records("response", "revisit", "resource")]

    def documents(self):
        files = sorted(self.out.glob("documents/*.jsonl"))
        return [json.loads(line) for path in files for line in path.read_bytes().splitlines()]


@contextmanager
def serving(command, port, folder):
    """Runs a server in `folder`, from when it accepts connections on loopback."""
    with (folder / "server.log").open("ab") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert server.poll() is None and time.monotonic() < deadline, (folder / "server.log").read_text()[-2000:]
            time.sleep(0.1)
        yield server
    finally:
        server.kill()
        server.wait()
