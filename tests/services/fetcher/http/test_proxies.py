import asyncio
import json
import socket
import subprocess
import time

import pytest

from devtools.programs import require
from devtools.web import Reply, reserve_port
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.http import Request

SITE = {"/": Reply("hello")}
NAMES = {"hosts": {"*.test": "127.1.0.1", "*": None}}
URL = "http://site.test/"


@pytest.fixture
def real_proxy(stack, tmp_path):
    """Starts one with the login user:secret, and gives its host and port."""

    def start(scheme):
        port = reserve_port()
        if scheme == "http":
            config = tmp_path / "tinyproxy.conf"
            config.write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth user secret\n")
            command = [require("tinyproxy"), "-d", "-c", config]
        else:
            command = [require("microsocks"), "-i", "127.0.0.1", "-p", str(port), "-u", "user", "-P", "secret"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return f"127.0.0.1:{port}"
            time.sleep(0.01)
        raise AssertionError(f"{command[0]} did not start")

    return start


@pytest.mark.programs
@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
def test_through_a_real_proxy(scheme, real_proxy, serve, new_client, certified, ca_file):
    address = real_proxy(scheme)
    plain, secure = serve(SITE), serve(SITE, tls=certified("site.test"))
    urls = plain.origins[0], f"https://site.test:{secure.port}/"

    def through(login):
        return new_client(proxy={"url": f"{scheme}://{login}{address}"}, http={"ca_file": ca_file}, dns=NAMES)

    for login in ("", "user:wrong@"):
        assert [through(login).failure(url).reason for url in urls] == ["proxy_error"] * 2
    assert plain.log == secure.log == []

    client = through("user:secret@")
    for url in urls * 2:
        capture = client.send(url)
        assert (capture.body, capture.address) == (b"hello", None)
        assert "Basic" not in capture.request
    assert not any(request.headers["Proxy-Authorization"] for request in plain.log + secure.log)
    assert client.failure(f"https://127.0.0.1:{reserve_port()}/").reason == "connection_failed"


async def relay(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()


@pytest.mark.parametrize("scheme", ["https", "socks4"])
def test_tls_through_other_kinds_of_proxy(scheme, serve, new_client, certified, ca_file):
    web, greetings = serve(SITE, tls=certified("site.test")), []

    async def tunnel(reader, writer):
        greetings.append(await reader.read(1000))
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" if scheme == "https" else b"\0\x5a" + bytes(6))
        far_reader, far_writer = await asyncio.open_connection(web.addresses[0], web.port)
        await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer), return_exceptions=True)

    client = new_client(http={"ca_file": ca_file, "keep_alive": 0}, dns=NAMES)
    tls = certified("127.0.0.1") if scheme == "https" else None
    server = client.run(asyncio.start_server(tunnel, "127.0.0.1", 0, ssl=tls))
    url = f"https://site.test:{web.port}/"
    session = client.session(url, proxy=f"{scheme}://user@127.0.0.1:{server.sockets[0].getsockname()[1]}")
    assert client.send(url, session).body == b"hello"
    assert greetings[0].startswith(b"CONNECT 127.1.0.1:" if tls else b"\4\1" + web.port.to_bytes(2) + b"\x7f\1\0\1user")
    server.close()


@pytest.fixture
def proxies(serve):
    """A web server is a good enough HTTP proxy: it logs the absolute URL."""
    return serve(lambda request: Reply(), hosts=3)


@pytest.mark.parametrize("rotation", ["round_robin", "least_used", "random"])
def test_list_rotates_past_a_dead_proxy(rotation, proxies, new_client, tmp_path, serve):
    refusing = serve(lambda request: Reply(status=407))
    listed = ["# comment", refusing.origins[0], f"127.0.0.1:{reserve_port()}", "", "// another", *proxies.origins]
    (tmp_path / "list").write_text("\r\n".join(listed), encoding="utf-16")
    client = new_client(proxy={"file": tmp_path / "list", "rotation": rotation}, dns=NAMES)

    async def many():
        return [await asyncio.gather(client.session(URL).send(Request(URL)), return_exceptions=True) for _ in range(61)]

    client.run(many())
    counts = [proxies.targets(host).count(URL) for host in range(3)]
    assert (len(refusing.log), sum(counts)) == (1, 60)
    assert all(counts) if rotation == "random" else counts == [20, 20, 20]


def test_dead_proxy_never_means_a_direct_request(serve, new_client):
    web = serve(SITE)
    client = new_client(proxy={"url": f"http://user:secret@127.0.0.1:{reserve_port()}"})
    errors = [client.failure(web.origins[0]) for _ in range(2)]
    errors.append(client.failure(web.origins[0], client.session(URL, proxy="gopher://user:secret@x:1")))
    assert [error.reason for error in errors] == ["proxy_error"] * 3
    assert not web.log
    assert not any("secret" in error.message for error in errors)


def test_guard_applies_through_a_proxy(proxies, new_client):
    client = new_client(proxy={"url": proxies.origins[0]}, http={"allow_networks": []}, dns=NAMES)
    assert [client.failure(url).reason for url in (URL, proxies.origins[1])] == ["address_refused"] * 2
    assert not proxies.log


def test_only_a_warcprox_gets_the_meta_header(proxies, new_client):
    meta = {"warc-prefix": "é\n"}
    first, second, _ = proxies.origins
    for settings in ({"url": first, "warcprox": True}, {"url": first}, {"warcprox": True}):
        client = new_client(proxy=settings)
        client.send(second, client.session(second, archive={"as_written": meta}))
    client = new_client(proxy={"url": first, "warcprox": True})
    client.send(first, client.session(first, archive={"as_written": meta}, proxy=second))
    sent = [request.headers["Warcprox-Meta"] for request in proxies.log]
    assert (json.loads(sent[0]), sent[1:]) == (meta, [None] * 3)


@pytest.mark.parametrize(
    "url", ["", "word", "ftp://h:1", "http://u:secret@h:port", "http://:1", "http://u:secret/@h:1"]
)
def test_bad_proxy_stops_start_up(url, new_client, tmp_path):
    (tmp_path / "list").write_text(url)
    for settings in ({"url": url}, {"file": tmp_path / "list"}, {"file": tmp_path / "missing"}):
        with pytest.raises(InputError, match=r"^proxy\.") as caught:
            new_client(proxy=settings)
        assert "u:secret" not in str(caught.value)
