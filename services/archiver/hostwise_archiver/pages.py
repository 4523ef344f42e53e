"""The pages in a crawl's output: those with a document, and those that the index marks, such as `noindex` ones."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from hostwise_archiver.sinks import names
from hostwise_archiver.sinks.cdxj import PAGE, SEED, Entry, entries_in, lines_in
from hostwise_core.files import FileStore

_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)")


@dataclass(frozen=True, slots=True)
class Page:
    id: str
    url: str
    captured_at: str
    """ISO 8601, in UTC."""
    seed: bool
    title: str
    text: str | None
    """None if there is no document to take it from."""

    @property
    def timestamp(self) -> str:
        return re.sub(r"\D", "", self.captured_at)[:14]


ReadPage = Callable[[Page], Page]
"""Fills in the title and text of a page that has no document."""


def stems_in(files: FileStore, folder: str, ending: str, job: str | None = None) -> list[str]:
    stems = (name[len(folder) : -len(ending)] for name, _ in files.list(folder) if name.endswith(ending))
    if job is None:
        return sorted(stems)
    tag = names.job_tag(job)
    return sorted(
        stem for stem in stems if (parsed := names.parse_name(names.warc_name(stem))) and parsed.job_tag == tag
    )


def index_entries(files: FileStore, job: str | None = None) -> Iterator[Entry]:
    for stem in stems_in(files, "index/", ".cdxj", job):
        yield from entries_in(files, names.index_name(stem))


def archived_pages(files: FileStore, job: str | None) -> Iterator[Page]:
    with closing(sqlite3.connect("")) as marks:  # on disk
        marks.execute("CREATE TABLE pages (url PRIMARY KEY, timestamp, seed, id, listed DEFAULT 0) WITHOUT ROWID")
        marks.executemany(
            "INSERT INTO pages (url, timestamp, seed, id) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET seed = max(seed, excluded.seed), timestamp = max(timestamp, excluded.timestamp)",
            _marked(index_entries(files, job)),
        )
        for stem in stems_in(files, "documents/", ".jsonl", job):
            for document in map(json.loads, lines_in(files, names.documents_name(stem))):
                if record_id := document.get("warc_record_id"):
                    url, page_id = document["url"], record_id.strip("<>").removeprefix("urn:uuid:")
                    seeds = marks.execute("UPDATE pages SET listed = 1 WHERE url = ? RETURNING seed", (url,)).fetchall()
                    seed = any(row[0] for row in seeds)
                    yield Page(page_id, url, document["fetched_at"], seed, document["title"], document["text"])
        for url, stamp, seed, page_id in marks.execute("SELECT url, timestamp, seed, id FROM pages WHERE NOT listed"):
            yield Page(page_id, url, _TIMESTAMP.sub(r"\1-\2-\3T\4:\5:\6Z", stamp), bool(seed), "", None)


def _marked(entries: Iterable[Entry]) -> Iterator[tuple[str, str, bool, str]]:
    for entry in entries:
        if (route := (fields := entry.fields).get(PAGE)) is not None:
            page_id = f"{fields['filename'].removesuffix('.warc.gz')[-8:]}-{fields['offset']}"
            yield fields["url"] + route, entry.timestamp, SEED in fields, page_id
