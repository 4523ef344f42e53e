import asyncio
import errno
import itertools
import os
import shutil
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from devtools.web import Reply
from hostwise_config.settings.network import Http
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import Request
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.streams import is_live
from hostwise_fetcher.transports.spool import Spool
from hostwise_parser.replies import judge

BLOCK = bytes(500_000)


def test_the_default_caps_spare_a_dvd_and_stop_an_endless_body():
    assert Http().max_unsized_body_size <= 1e9 < 8.5e9 < Http().max_body_size


def test_the_lower_cap_is_only_for_a_body_of_unknown_length(serve, new_client):
    web = serve({"/endless": Reply(itertools.repeat(b"a" * 100)), "/file": Reply(BLOCK)})
    client = new_client(http={"max_unsized_body_size": 1000})
    captures = [client.send(web.origins[0] + path) for path in ("/endless", "/file")]
    assert [(capture.size, capture.truncated) for capture in captures] == [(1000, "length"), (len(BLOCK), None)]


@pytest.mark.parametrize(
    ("headers", "rate", "cut_after"),
    [
        ({"content-type": "audio/mpeg"}, 16_000, 15),
        ({"content-type": "video/mp2t"}, 800_000, 15),
        ({"content-type": "multipart/x-mixed-replace; boundary=a"}, 5_000_000, 15),
        ({"content-type": "text/event-stream"}, 10, 15),
        ({"icy-name": "Radio"}, 16_000, 15),
        ({"content-type": "text/plain"}, 100, 60),
        ({"content-type": "text/csv"}, 100_000, None),
        ({"content-type": "video/mp4"}, 5_000_000, None),
        ({"content-type": "audio/mpeg", "etag": '"1"'}, 16_000, None),
        ({"content-type": "audio/mpeg", "content-disposition": "attachment"}, 16_000, None),
    ],
)
def test_what_counts_as_a_live_stream(headers, rate, cut_after):
    assert next((time for time in range(600) if is_live(headers, rate * time, time, 15)), None) == cut_after


def test_a_live_stream_is_cut_and_a_file_of_its_type_is_not(serve, new_client):
    kind = {"type": "text/event-stream"}
    web = serve({"/live": Reply(itertools.repeat(b"data: 1\n\n"), **kind), "/file": Reply(BLOCK, **kind)})
    client = new_client(http={"max_stream_time": 0})
    captures = [client.send(web.origins[0] + path) for path in ("/live", "/file")]
    assert [(each.truncated, judge(each, archived=True).reason) for each in captures] == [
        ("time", "live_stream"),
        (None, "ok"),
    ]


def test_a_radio_station_that_states_a_length_is_cut(serve, new_client):
    web = serve({"/": Reply(itertools.repeat(b"a" * 100), headers={"icy-br": "128", "Content-Length": "2147483647"})})
    assert new_client(http={"max_stream_time": 0}).send(web.origins[0]).live_stream


def test_bytes_are_counted_as_they_arrive(serve, client):
    counted = threading.Event()

    def body():
        yield BLOCK
        counted.wait(60)

    async def download(url):
        task = asyncio.create_task(client.session(url).send(Request(url)))
        while client.web.arriving() != {"job": len(BLOCK)}:
            assert not task.done()
            await asyncio.sleep(0.005)
        counted.set()
        await task

    client.run(download(serve({"/": Reply(body())}).origins[0]))
    assert client.web.arriving() == {}


@pytest.fixture
def disk(monkeypatch):
    disk, write = SimpleNamespace(free=6_000_000), Body._write

    def write_if_there_is_room(body):
        if body.size > disk.free:
            raise FetchError("disk_full", os.strerror(errno.ENOSPC))
        write(body)

    monkeypatch.setattr(Body, "_write", write_if_there_is_room)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    return disk


def test_a_file_that_does_not_fit_is_not_requested_again_until_it_does(serve, client, disk):
    web = serve({"/": Reply(BLOCK * 16)})
    assert ({client.failure(web.origins[0]).reason for _ in range(5)}, len(web.log)) == ({"disk_full"}, 1)
    disk.free = 8_000_000
    assert client.send(web.origins[0]).size == 8_000_000


def test_an_endless_body_that_fills_the_disk_is_cut(serve, client, disk):
    web = serve({"/": lambda _: Reply(itertools.repeat(BLOCK))})
    assert client.failure(web.origins[0]).reason == "disk_full"
    capture = client.send(web.origins[0])
    assert (capture.size, capture.truncated) == (1_500_000, "length")


def test_failures_with_room_to_spare_are_ever_further_apart(tmp_path):
    now, requests = 0, 0
    spool = Spool(tmp_path, lambda: now)
    for now in range(0, 86_400, 10):  # noqa: B007
        with suppress(FetchError):
            spool.allowance("url", None)
            requests += 1
            spool.overflowed("url", 10, 20)
    assert 10 < requests < 20
