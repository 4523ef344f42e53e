"""What single settings do to a process and its files."""

import asyncio
import socket
import threading
from contextlib import ExitStack, closing

import pytest

from devtools.ports import reserve_port
from hostwise_config.settings_loading import settings_from
from hostwise_control.api.access import NotLeaderError
from hostwise_parser.extraction import ReadOrder, extract
from hostwise_parser.readers import ReadOptions
from hostwise_runtime.embedded import workers
from hostwise_runtime.embedded.folder import CrawlFolder
from hostwise_runtime.kafka.runners.control import ControlRunner
from hostwise_schemas.jobs import Cluster
from support.archives import ArchiveWriter, fetched


@pytest.mark.parametrize("count", [0, 2])
def test_parser_workers_read_as_the_crawl_itself_does(monkeypatch, count):
    monkeypatch.setattr(workers, "_START_AFTER", 0)
    order = ReadOrder(
        fetched(body=b"<a href=/next>x</a>" + 5000 * b" ").capture, ReadOptions("page", frozenset(), 9, 9999, 99)
    )

    async def readings():
        pool = workers.Workers(settings_from({"parser.workers": count}).parser.workers)
        done = asyncio.Queue()
        try:
            async with asyncio.timeout(60):
                while pool and not pool.offer(order, done.put_nowait):  # until one has started
                    await asyncio.sleep(0.01)
                read = [await done.get()] if pool else []
        finally:
            await pool.close()
        return read, len(pool._workers)

    assert asyncio.run(readings()) == ([extract(order)] if count else [], count)


def test_output_prefix_gives_way_to_a_jobs(tmp_path):
    writer = ArchiveWriter(tmp_path)
    with closing(writer.database):
        writer.start(prefix="library")
        writer.add(fetched("/1"))
        writer.add(fetched("/2", job="other"), prefix="city")
        writer.close()
    assert sorted(path.name.partition("-")[0] for path in (writer.out / "warc").iterdir()) == ["city", "library"]


def test_state_cache_size(tmp_path):
    folder = CrawlFolder(tmp_path)
    with folder.claimed(), folder.database(settings_from({"state.cache_size": "5MB"})) as database:
        assert database.rocks.property_int_value("rocksdb.block-cache-capacity") == 5_000_000


@pytest.mark.parametrize(("leader", "forwarded_to"), [("http://own.test", None), ("http://other.test",) * 2])
def test_a_replica_knows_itself_by_its_advertised_url(tmp_path, leader, forwarded_to):
    settings = {"state.path": str(tmp_path / "state"), "output.path": str(tmp_path / "out")}
    settings["api"] = {"port": reserve_port(), "advertised_url": "http://own.test"}
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))  # it never starts, so needs no broker
        settings["kafka.bootstrap_servers"] = f"127.0.0.1:{silent.getsockname()[1]}"
        runner = stack.enter_context(closing(ControlRunner(settings_from(settings), threading.Event())))
        runner.take_job_entry("", Cluster(serial=1, partitions=1, queue_mode="host", leader_url=leader))
        with pytest.raises(NotLeaderError) as caught:
            runner.call(print)
    assert caught.value.leader_url == forwarded_to
