import asyncio
import itertools
import threading
import time
from pathlib import Path

import pytest

from devtools.web import Reply
from hostwise_fetcher.transports.http import Request, connection

BLOCK = bytes(range(256)) * 1024


def trickle(first, piece):
    yield first
    while True:
        time.sleep(0.01)
        yield piece


def test_large_body_goes_to_a_file(serve, client, spool):
    capture = client.send(serve({"/": Reply(iter([BLOCK] * 10))}).origins[0])
    assert (capture.body, capture.size, capture.truncated) == (b"", len(BLOCK) * 10, None)
    assert Path(capture.body_at).parent == spool
    assert Path(capture.body_at).read_bytes() == BLOCK * 10


@pytest.mark.parametrize(
    ("setting", "asked", "size", "truncated"),
    [(None, 10, 10, None), (None, 9, 9, "length"), (4, 9, 4, "length"), (9, 4, 4, "length"), (0, None, 0, "length")],
)
def test_the_lower_size_limit_cuts(setting, asked, size, truncated, serve, new_client):
    web = serve({"/": Reply("0123456789")})
    capture = new_client(http={"max_body_size": setting}).send(web.origins[0], max_bytes=asked)
    assert (capture.body, capture.size, capture.truncated) == (b"0123456789"[:size], size, truncated)
    assert ("\nContent-Length" in capture.head) == (truncated is None)


def test_endless_body_is_cut(serve, client):
    capture = client.send(serve({"/": Reply(itertools.repeat(BLOCK, 1000))}).origins[0], max_bytes=2_000_000)
    assert (Path(capture.body_at).stat().st_size, capture.truncated) == (2_000_000, "length")


def test_download_time_cuts_a_body_and_fails_a_head(serve, new_client, monkeypatch):
    def start_the_clock(_head):
        monkeypatch.undo()
        return True

    head, chunk = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n", b"1\r\na\r\n"
    body, endless_head = trickle(head + b"\r\n" + chunk, chunk), trickle(head + b"A: ", b"a")
    web = serve({"/": Reply(raw=body), "/head": Reply(raw=endless_head)})
    client, began = new_client(http={"max_download_time": 0.3}), time.monotonic()
    monkeypatch.setattr(connection, "monotonic", lambda: began)
    capture = client.send(web.origins[0], wanted=start_the_clock)
    assert (capture.truncated, set(capture.body)) == ("time", set(b"a"))
    assert client.failure(web.origins[0] + "/head").reason == "timeout"


def test_silence_times_out(serve, new_client):
    error = new_client(http={"timeout": 0.1}).failure(serve({"/": Reply(wait=30)}).origins[0])
    assert (error.reason, error.final) == ("timeout", False)


def test_unwanted_body_is_left(serve, client):
    web = serve({"/": Reply(BLOCK, type="video/mp4"), "/page": Reply("page")})
    options = {"wanted": lambda capture: capture.media_type == "text/html"}
    capture = client.send(web.origins[0], **options)
    assert (capture.status, capture.size, capture.truncated) == (200, 0, "unspecified")
    assert client.send(web.origins[0] + "/page", **options).body == b"page"


def test_cancelling_deletes_the_file(serve, client, spool):
    release = threading.Event()

    def stalls():
        yield BLOCK * 8
        release.wait(60)

    async def cancel(url):
        task = asyncio.create_task(client.session(url).send(Request(url)))
        while not any(spool.iterdir()) and not task.done():
            await asyncio.sleep(0.005)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    client.run(cancel(serve({"/": Reply(stalls())}).origins[0]))
    release.set()
    assert not any(spool.iterdir())


def test_short_large_body_keeps_its_file(serve, client):
    web = serve({"/": Reply(BLOCK * 8, headers={"Content-Length": "9000000"}, close=True)})
    assert Path(client.failure(web.origins[0]).capture.body_at).read_bytes() == BLOCK * 8


def test_unwritable_spool_is_named(serve, client, spool):
    spool.rmdir()
    spool.touch()
    assert "cannot write a large body" in client.failure(serve({"/": Reply(BLOCK * 8)}).origins[0]).message
