"""The store on disks and systems that differ from the usual."""

import fcntl
import sys
from contextlib import closing

from hostwise_core.store import TEXT, Database, Store


def write(database, value):
    store = Store(database)
    store.table("things", TEXT).put(value, value)
    store.commit(sync=True)


def test_reading_writes_nothing_so_it_works_on_a_read_only_disk(tmp_path):
    def files():
        return {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.iterdir())}

    with closing(Database(tmp_path)) as database:
        write(database, "in a table file")
    with closing(Database(tmp_path)) as crashed:
        write(crashed, "only in the log")
        before = files()
        with closing(Database(tmp_path, read_only=True)) as database:
            assert [key for key, _ in Store(database).table("things", TEXT).scan()] == [
                "in a table file",
                "only in the log",
            ]
        assert files() == before


def test_on_macos_a_commit_reaches_the_disk(tmp_path, monkeypatch):
    commands = []
    with closing(Database(tmp_path)) as database, monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        macos.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        macos.setattr(fcntl, "fcntl", lambda _, command: commands.append(command))
        write(database, "value")
    assert commands == [51]
