"""The scope that a job's listed seeds share. It is on disk, since a list may have millions."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import commonprefix
from weakref import finalize

from pydantic_core import from_json, to_json

from hostwise_core.scope.automatic import seed_prefixes, site_key
from hostwise_core.scope.canonical import ssurt_without_query
from hostwise_schemas.base import Metadata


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
        finalize(self, self._database.close)

    def add(self, seeds: Mapping[str, Metadata | None]) -> None:
        """Of seeds with the same scope, the first stays."""
        rows = ((site_key(seed_prefixes(url, exact=False)[0]), url, to_json(each)) for url, each in seeds.items())
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO seeds VALUES (?, ?, ?)", rows)

    def seed_of(self, url: str) -> SharedSeed | None:
        """The seed that the URL is under. Of several, the nearest."""
        key = site_key(ssurt_without_query(url))
        query = "SELECT prefix, url, metadata FROM seeds WHERE prefix <= ? ORDER BY prefix DESC LIMIT 1"
        while "/" in key and (row := self._database.execute(query, (key,)).fetchone()):
            if key.startswith(row[0]):
                return SharedSeed(row[1], from_json(row[2]))
            key = commonprefix([key, row[0]])  # noqa: RUF071 (these are not paths)
        return None
