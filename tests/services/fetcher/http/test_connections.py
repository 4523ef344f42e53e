import asyncio
import datetime
import socket
import threading

import pytest
import uvloop

from devtools.web import Reply, reserve_port
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.http import Request

SITE = {"/": Reply("hello")}
NAMES = {"hosts": {"*.test": "127.1.0.1", "*": None}}


def connections(web):
    return [request.connection for request in web.log]


@pytest.mark.parametrize(
    ("http", "reply", "expected"),
    [
        ({}, Reply(), [1, 1]),
        ({}, Reply(iter(["a", "b"])), [1, 1]),
        ({}, Reply(status=304), [1, 1]),
        ({}, Reply(headers={"Connection": "close"}), [1, 2]),
        ({}, Reply(headers={"Keep-Alive": "timeout=0"}), [1, 2]),
        ({}, Reply(raw=b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", close=False), [1, 2]),
        ({"keep_alive": 0}, Reply(), [1, 2]),
        ({"pool_size": 0}, Reply(), [1, 2]),
    ],
)
def test_reuse(http, reply, expected, serve, new_client):
    web, client = serve({"/": reply}), new_client(http=http)
    client.send(web.origins[0])
    client.send(web.origins[0])
    assert connections(web) == expected


def test_head_request_has_no_body(serve, client):
    web = serve(SITE)
    assert client.send(web.origins[0], method="HEAD").headers["content-length"] == "5"
    assert (client.send(web.origins[0]).body, connections(web)) == (b"hello", [1, 1])


@pytest.mark.parametrize("secure", [False, True])
def test_close_that_the_loop_has_not_seen_costs_no_attempt(secure, serve, new_client, certified, ca_file):
    web = serve(SITE, tls=certified("127.1.0.1") if secure else None)
    client = new_client(http={"ca_file": ca_file})

    async def twice(url):
        await client.session(url).send(Request(url))
        web.hang_up()
        return await client.session(url).send(Request(url))

    assert (client.run(twice(web.origins[0])).body, connections(web)) == (b"hello", [1, 2])


def test_late_stray_bytes_are_not_the_next_reply(serve, client):
    answered, strayed = threading.Event(), threading.Event()

    def two_replies():
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
        answered.wait(60)
        yield b"HTTP/1.1 500 Stray\r\nContent-Length: 0\r\n\r\n"
        strayed.set()

    async def twice(url):
        await client.session(url).send(Request(url + "/first"))
        answered.set()
        strayed.wait(60)
        return await client.session(url).send(Request(url))

    web = serve(SITE | {"/first": Reply(raw=two_replies(), close=False)})
    assert client.run(twice(web.origins[0])).body == b"hello"


def test_full_pool_closes_the_longest_idle(serve, new_client):
    web, client = serve(SITE, hosts=3), new_client(http={"pool_size": 2})
    for host in (0, 1, 0, 2, 0, 1):
        client.send(web.origins[host])
    assert connections(web) == [1, 2, 1, 3, 1, 4]


def test_requests_at_once_get_their_own_replies(serve, client):
    origin = serve(lambda request: Reply(request.target)).origins[0]

    async def many():
        return await asyncio.gather(*(client.session(origin).send(Request(f"{origin}/{n}")) for n in range(30)))

    for _ in range(2):
        assert [capture.body for capture in client.run(many())] == [b"/%d" % n for n in range(30)]


def test_refused_connection(client):
    error = client.failure(f"http://127.0.0.1:{reserve_port()}/")
    assert (error.reason, error.final) == ("connection_failed", False)
    assert error.message.endswith("connection refused")


@pytest.mark.parametrize("loop", [uvloop.new_event_loop, asyncio.new_event_loop])
def test_tls_with_a_ca_file(loop, serve, new_client, certified, ca_file):
    web = serve(SITE | {"/old": Reply(raw=b"HTTP/1.0 200 OK\r\n\r\nuntil closed")}, tls=certified("site.test"))
    client = new_client(http={"ca_file": ca_file}, dns=NAMES, loop=loop)
    capture = client.send(f"https://site.test.:{web.port}/")
    assert (capture.body, capture.address) == (b"hello", "127.1.0.1")
    assert client.send(f"https://site.test.:{web.port}/old").body == b"until closed"
    assert connections(web) == [1, 1]


@pytest.mark.parametrize("fault", ["issuer", "mismatch", "expired"])
def test_bad_certificate_is_final_unless_checks_are_off(fault, serve, new_client, certified, ca_file):
    dates = {"not_after": datetime.datetime(2020, 1, 1)} if fault == "expired" else {}
    web = serve(SITE, tls=certified("other.test" if fault == "mismatch" else "site.test", **dates))
    url = f"https://site.test:{web.port}/"
    error = new_client(http={"ca_file": None if fault == "issuer" else ca_file}, dns=NAMES).failure(url)
    assert (error.reason, error.final, web.log) == ("tls_error", True, [])
    assert fault in error.message
    assert new_client(http={"verify_tls": False}, dns=NAMES).send(url).body == b"hello"


def test_stalled_handshake_times_out(new_client):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        error = new_client(http={"timeout": 0.1}).failure(f"https://127.0.0.1:{mute.getsockname()[1]}/")
    assert (error.reason, error.final) == ("timeout", False)


@pytest.mark.parametrize("content", [None, "not a certificate"])
def test_bad_ca_file(content, tmp_path, new_client):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    with pytest.raises(InputError, match=r"http\.ca_file"):
        new_client(http={"ca_file": tmp_path / "ca.pem"})
