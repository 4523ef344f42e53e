"""A sink that keeps SQLite's full-text index in step with the crawl.

sqlite3 search.db "SELECT url, snippet(pages, 2, '[', ']', '…', 12) FROM pages('some words') ORDER BY rank"
"""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hostwise import Change, Sink

TABLES = """
CREATE VIRTUAL TABLE IF NOT EXISTS pages USING fts5(url UNINDEXED, title, text);
CREATE TABLE IF NOT EXISTS versions (row INTEGER PRIMARY KEY, id TEXT UNIQUE, version INTEGER);
"""
ADVANCE = """
INSERT INTO versions (id, version) VALUES (?, ?)
ON CONFLICT (id) DO UPDATE SET version = excluded.version WHERE excluded.version > version
RETURNING row
"""


class Sqlite(Sink):
    path: Path

    _database: sqlite3.Connection

    def model_post_init(self, context: Any) -> None:
        self._database = sqlite3.connect(self.path, check_same_thread=False)  # `write` runs on another thread
        self._database.executescript(TABLES)

    def write(self, changes: Sequence[Change]) -> None:
        with self._database as database:
            for change in changes:
                # There is no row for a change that is repeated after a crash, or is older than the one stored.
                for (row,) in database.execute(ADVANCE, (change.id, change.version)).fetchall():
                    database.execute("DELETE FROM pages WHERE rowid = ?", (row,))
                    if page := change.document:
                        values = row, page.url, page.title, page.text
                        database.execute("INSERT INTO pages (rowid, url, title, text) VALUES (?, ?, ?, ?)", values)

    def close(self) -> None:
        self._database.close()
