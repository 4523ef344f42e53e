"""The scope that a job's listed seeds share. It is on disk, since a list may have millions."""

import sqlite3
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import commonprefix
from weakref import finalize

from pydantic_core import from_json, to_json

from hostwise_core.caches import BoundedCache
from hostwise_core.scope.automatic import seed_prefixes, site_key
from hostwise_core.scope.canonical import ssurt_without_query
from hostwise_schemas.base import Metadata

_Row = tuple[str, str, bytes]
_SELECT = "SELECT prefix, url, metadata FROM seeds WHERE prefix BETWEEN ? AND ? ORDER BY prefix DESC LIMIT ?"
_CACHE_SIZE = 4_000_000
_FEW = 8
_MERGE_EVERY = 100_000


@dataclass(frozen=True)
class SharedSeed:
    url: str
    metadata: Metadata | None = field(compare=False)


class SharedScope:
    """A cache of the job's entries on the `jobs` topic."""

    def __init__(self) -> None:
        # With no name, SQLite keeps 2 MB in memory and the rest in a temporary file.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE seeds (prefix TEXT PRIMARY KEY, url TEXT, metadata BLOB) WITHOUT ROWID")
        self._database.execute("CREATE TABLE added (prefix TEXT, url TEXT, metadata BLOB)")
        self._added = 0
        self.version = 0
        """Rises when seeds are added."""
        finalize(self, self._database.close)
        self._by_site = BoundedCache[str, list[_Row]](_CACHE_SIZE)
        self._covered = BoundedCache[str, bool](_CACHE_SIZE // 4)

    def add(self, seeds: Mapping[str, Metadata | None]) -> None:
        """Adds seeds. If several have the same scope, the first is kept."""
        rows = ((site_key(seed_prefixes(url, exact=False)[0]), url, to_json(each)) for url, each in seeds.items())
        self._by_site.clear()
        with self._database:
            self._database.executemany("INSERT INTO added VALUES (?, ?, ?)", rows)
        self._added += len(seeds)
        self.version += 1
        if self._added >= _MERGE_EVERY:
            self._merge()

    def _merge(self) -> None:
        """Moves the added seeds to the sorted table in bulk, so that each page of the file is written once."""
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO seeds SELECT * FROM added ORDER BY prefix, rowid")
            self._database.execute("DELETE FROM added")
        self._added = 0

    def covers(self, seed_url: str) -> bool:
        """Whether the seed is in the shared scope. Seeds are never removed, so a yes is cached."""
        if self._covered.get(seed_url):
            return True
        if covered := self.seed_of(seed_url) is not None:
            self._covered.put(seed_url, True, sys.getsizeof(seed_url))
        return covered

    def seed_of(self, url: str) -> SharedSeed | None:
        """The seed that the URL is under. Of several, the nearest."""
        if self._added:
            self._merge()
        key = site_key(ssurt_without_query(url))
        site = key.partition("/")[0] + "/"
        if (rows := self._by_site.get(site)) is None:
            rows = self._database.execute(_SELECT, (site, site + "\U0010ffff", _FEW + 1)).fetchall()
            self._by_site.put(site, rows, len(site) + sum(250 + sum(map(len, row)) for row in rows))
        if len(rows) > _FEW:
            rows = self._nearest(site, key)
        for prefix, seed, data in rows:
            if key.startswith(prefix):
                return SharedSeed(seed, from_json(data))
        return None

    def _nearest(self, site: str, key: str) -> list[_Row]:
        """The last prefix that sorts before the key is the longest match, or shows how much of the key one can have."""
        while (rows := self._database.execute(_SELECT, (site, key, 1)).fetchall()) and not key.startswith(rows[0][0]):
            key = commonprefix([key, rows[0][0]])  # noqa: RUF071 (these are not paths)
        return rows
