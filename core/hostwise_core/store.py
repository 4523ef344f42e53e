"""Local state: tables over one RocksDB, changed in memory and committed together."""

from __future__ import annotations

import resource
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from heapq import merge
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from rocksdict import (
    AccessType,
    BlockBasedIndexType,
    BlockBasedOptions,
    Cache,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
    WriteOptions,
)

from hostwise_core.durability import sync_folder
from hostwise_core.errors import OutputError
from hostwise_schemas.base import adapter_of

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
_UNCHANGED: Any = object()
_USUAL_ENTRY_SIZE = 1024
_PAST_ALL_KEYS = b"\xff"  # no UTF-8 text holds this byte


@dataclass(frozen=True)
class Codec(Generic[T]):
    encode: Callable[[T], bytes]
    decode: Callable[[bytes], T]


TEXT: Codec[str] = Codec(str.encode, bytes.decode)
NUMBER: Codec[int] = Codec(lambda number: b"%d" % number, int)


def model_codec(model: type[M]) -> Codec[M]:
    adapter = adapter_of(model)
    return Codec(partial(adapter.dump_json, exclude_none=True), adapter.validate_json)


class Database:
    """One RocksDB folder. Its memory is the cache and two write buffers, however much it holds."""

    def __init__(self, path: Path, *, cache_size: int = 32 << 20, read_only: bool = False) -> None:
        self._path, self._cache_size = path, cache_size
        self._links = TemporaryDirectory(prefix="hostwise-") if read_only else None
        self.rocks = self._open()

    def _open(self) -> Rdict:
        table = BlockBasedOptions()
        table.set_block_cache(Cache(self._cache_size))
        table.set_bloom_filter(10, False)
        # Indexes and filters grow with the keys, so they are read in small parts, through the cache.
        table.set_index_type(BlockBasedIndexType.two_level_index_search())
        table.set_partition_filters(True)
        table.set_cache_index_and_filter_blocks(True)
        table.set_pin_top_level_index_and_filter(True)
        options = Options(raw_mode=True)
        options.create_if_missing(True)
        options.set_block_based_table_factory(table)
        options.set_compression_type(DBCompressionType.lz4())
        options.set_write_buffer_size(32 << 20)
        options.set_max_write_buffer_number(2)
        # A write buffer compresses to a few megabytes. With the default sizes each URL would be rewritten 13 times.
        options.set_max_bytes_for_level_base(24 << 20)
        options.set_max_bytes_for_level_multiplier(5)
        options.set_target_file_size_base(16 << 20)
        options.set_keep_log_file_num(2)
        if (open_files := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) > 0:
            options.set_max_open_files(min(open_files // 4, 1 << 20))  # the rest is for connections
        try:
            if self._links:
                # rocksdict rewrites its JSON file even to read, which a read-only disk refuses. So it gets a copy of
                # the folder, made of links.
                for file in self._path.absolute().iterdir():
                    if file.suffix != ".json":
                        Path(self._links.name, file.name).symlink_to(file)
                return Rdict(self._links.name, options, access_type=AccessType.read_only(False))
            self._path.mkdir(parents=True, exist_ok=True)
            return Rdict(str(self._path), options)
        except Exception as error:  # rocksdict raises nothing narrower
            raise OutputError(f"cannot open the state in {self._path}: {error}") from error

    def write(self, batch: WriteBatch, *, sync: bool) -> None:
        options = WriteOptions()
        options.sync = sync
        try:
            self.rocks.write(batch, options)
            if sync and sys.platform == "darwin":  # RocksDB's own sync may stop at the drive's cache there
                sync_folder(self._path)
        except Exception as error:
            raise OutputError(f"cannot write the state in {self._path}: {error}") from error

    def close(self) -> None:
        try:
            self.rocks.close()
        except Exception as error:
            raise OutputError(f"cannot close the state in {self._path}: {error}") from error
        finally:
            if self._links:
                self._links.cleanup()


class Table(Generic[T]):
    """Text keys to values. Reads see uncommitted changes, and a value is encoded only when it is committed."""

    def __init__(self, database: Database, prefix: bytes, codec: Codec[T], cached: int) -> None:
        self._database, self._prefix, self._codec = database, prefix, codec
        self.changes: dict[str, T | None] = {}
        self._cached = cached
        self._recent: dict[str, T | None] = {}
        self._older: dict[str, T | None] = {}
        self._staged_bytes = self._recent_bytes = 0

    def get(self, key: str) -> T | None:
        value = self.changes.get(key, _UNCHANGED)
        if value is _UNCHANGED and self._cached:
            value = self._recent.get(key, _UNCHANGED)
            if value is _UNCHANGED:
                value = self._older.get(key, _UNCHANGED)
        if value is not _UNCHANGED:
            return value
        stored = self._database.rocks.get(self._prefix + key.encode())
        return None if stored is None else self._codec.decode(stored)

    def put(self, key: str, value: T) -> None:
        self.changes[key] = value

    def delete(self, key: str) -> None:
        self.changes[key] = None

    def scan(self, prefix: str = "", start: str = "") -> Iterator[tuple[str, T]]:
        """Entries whose keys begin with `prefix`, in order from `start`. Do not hold it across a commit."""
        start = max(prefix, start)
        changed = {key: value for key, value in self.changes.items() if key >= start and key.startswith(prefix)}
        kept = sorted((key, value) for key, value in changed.items() if value is not None)
        stored = (entry for entry in self._stored(prefix, start) if entry[0] not in changed)
        return merge(kept, stored) if changed else stored

    def _stored(self, prefix: str, start: str) -> Iterator[tuple[str, T]]:
        wanted, skip, decode = self._prefix + prefix.encode(), len(self._prefix), self._codec.decode
        for key, value in self._database.rocks.items(from_key=self._prefix + start.encode()):
            assert isinstance(key, bytes)
            if not key.startswith(wanted):
                return
            yield key[skip:].decode(), decode(value)

    def _stage(self, batch: WriteBatch) -> None:
        prefix, encode = self._prefix, self._codec.encode
        size_before = batch.size_in_bytes()
        for key, value in self.changes.items():
            if value is None:
                batch.delete(prefix + key.encode())
            else:
                batch.put(prefix + key.encode(), encode(value))
        self._staged_bytes = batch.size_in_bytes() - size_before

    def _settle(self) -> None:
        """Keeps two generations of committed values, which is nearly an LRU cache at none of its cost."""
        count, size, max_bytes = len(self.changes), self._staged_bytes, self._cached * _USUAL_ENTRY_SIZE
        if count > self._cached or size > max_bytes:
            self._recent, self._older, self._recent_bytes = {}, {}, 0
        elif len(self._recent) + count > self._cached or self._recent_bytes + size > max_bytes:
            self._recent, self._older, self._recent_bytes = self.changes, self._recent, size
        else:
            self._recent.update(self.changes)
            self._recent_bytes += size
        self.changes = {}


class Store:
    """The tables of one owner, such as one partition of a service. A commit writes all of their changes or none."""

    def __init__(self, database: Database, name: str = "") -> None:
        self._database, self._prefix = database, f"{name}/".encode()
        self._tables: dict[str, Table[Any]] = {}

    def table(self, name: str, codec: Codec[T], *, cached: int = 0) -> Table[T]:
        """Keeps up to twice `cached` committed values decoded in memory, and fewer if they average over 1 KiB."""
        if name not in self._tables:
            self._tables[name] = Table(self._database, self._prefix + f"{name}/".encode(), codec, cached)
        return self._tables[name]

    @property
    def uncommitted(self) -> int:
        return sum(len(table.changes) for table in self._tables.values())

    def commit(self, *, sync: bool = False) -> None:
        """On OutputError the changes are kept for another try."""
        if not self.uncommitted:
            return
        batch = WriteBatch(raw_mode=True)
        for table in self._tables.values():
            table._stage(batch)
        self._database.write(batch, sync=sync)
        for table in self._tables.values():
            table._settle()

    def wipe(self) -> None:
        batch = WriteBatch(raw_mode=True)
        batch.delete_range(self._prefix, self._prefix + _PAST_ALL_KEYS)
        self._database.write(batch, sync=False)
        for table in self._tables.values():
            table.changes, table._recent, table._older = {}, {}, {}
