import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.events import RequestReceived
from hyperframe.frame import GoAwayFrame

from devtools.nginx import nginx
from devtools.web import Reply
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.http2 import Http2
from hostwise_fetcher.transports.http.reply import Reply as Incoming
from support.access import tinyproxy

OLD = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nold"
ONLY_HTTP2 = 'if ($server_protocol != "HTTP/2.0") { return 505; }'


@pytest.fixture
def site(stack, tmp_path, authority):
    def start(server="", listen="ssl http2"):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
        (tmp_path / "page.html").write_text("Hello")
        server += f"ssl_certificate site.pem; ssl_certificate_key site.pem; root {tmp_path};"
        port = stack.enter_context(nginx(tmp_path, listen, server))
        return f"{'https' if 'ssl' in listen else 'http'}://127.0.0.1:{port}"

    return start


@pytest.fixture
def speaking(new_client, ca_file):
    return lambda version, **http: new_client(http={"version": version, "ca_file": ca_file} | http)


@pytest.mark.programs
class TestNginx:
    @pytest.mark.parametrize(
        ("version", "listen", "server", "status", "protocol"),
        [
            ("auto", "ssl http2", "", 200, "http/1.1"),
            ("auto", "ssl http2", ONLY_HTTP2, 200, "h2"),
            ("auto", "ssl", ONLY_HTTP2, 505, "http/1.1"),
            ("auto", "http2", "", 200, "h2c"),
            (2, "ssl http2", "", 200, "h2"),
            (2, "ssl", "", 200, "http/1.1"),
            (2, "", "", 200, "http/1.1"),
            (1.1, "ssl http2", ONLY_HTTP2, 505, "http/1.1"),
        ],
    )
    def test_the_version_that_is_used(self, site, speaking, version, listen, server, status, protocol):
        capture = speaking(version).send(site(server, listen) + "/page.html")
        assert (capture.status, capture.protocol) == (status, protocol)
        assert capture.head.startswith(f"HTTP/1.1 {status} ") and (status == 505 or capture.body == b"Hello")

    def test_a_refusal_is_met_once_and_followed_by_the_hosts_delay(self, site, speaking):
        client, url, delays = speaking("auto"), site(ONLY_HTTP2) + "/page.html", []
        session = client.session(url)
        session.delay = lambda: delays.append("waited") or 0
        assert [client.send(url, session).status for _ in range(3)] == [200] * 3
        assert delays == ["waited"]

    def test_goaway_before_the_last_reply_costs_nothing(self, site, speaking, tmp_path):
        client, url = speaking(2), site("keepalive_requests 3; add_header X-Connection $connection;") + "/page.html"
        captures = [client.send(url) for _ in range(9)]
        assert {capture.body for capture in captures} == {b"Hello"}
        assert len({capture.headers["x-connection"] for capture in captures}) == 3

    def test_a_large_body_is_whole_and_limits_apply(self, site, speaking, tmp_path):
        (tmp_path / "large").write_bytes(data := os.urandom(1000) * 20_000)
        client, url = speaking(2), site() + "/large"
        assert Path(client.send(url).body_at).read_bytes() == data
        cut = client.send(url, max_bytes=1000)
        assert (cut.body, cut.truncated) == (data[:1000], "length")
        assert client.send(url, method="HEAD").headers["content-length"] == "20000000"

    def test_cookies_credentials_and_a_large_request_body(self, site, speaking, serve):
        web = serve({"/": Reply("ok", headers={"Set-Cookie": "seen=1"})})
        client, url = speaking(2), site(f"location / {{ proxy_pass {web.origins[0]}; }}") + "/"
        session = client.session(url, basic_auth={"username": "me", "password": "s3cret"})
        client.send(url, session)
        capture = client.send(url, session, method="POST", body=b"x" * 300_000)
        assert (len(web.log[1].body), web.log[1].headers["cookie"]) == (300_000, "seen=1")
        assert web.log[1].headers["authorization"] and "Authorization: ***" in capture.request

    def test_it_goes_through_a_proxy_and_the_guard(self, site, new_client, ca_file, tmp_path):
        url, http = site(ONLY_HTTP2) + "/page.html", {"ca_file": ca_file}
        with tinyproxy(tmp_path) as proxy:
            capture = new_client(http=http, proxy={"url": proxy}).send(url)
        assert (capture.body, capture.protocol, capture.address) == (b"Hello", "h2", None)
        assert new_client(http=http | {"version": 2, "allow_networks": []}).failure(url).reason == "address_refused"

    def test_large_headers_are_refused(self, site, speaking):
        url = site(f"add_header X-Large {'a' * 3000};") + "/page.html"
        assert speaking(2, max_header_size=1024).failure(url).reason == "headers_too_large"


@pytest.fixture
def scripted(stack, certified):
    """A server that gives each request to the next of `steps`. After a step that returns bytes, it hangs up."""

    def start(*steps, to_http1=OLD):
        context, left = certified("127.0.0.1"), list(steps)
        context.set_alpn_protocols(["h2", "http/1.1"] if to_http1 is OLD else ["h2"])
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def talk(client):
            if client.selected_alpn_protocol() != "h2":
                client.recv(65_536)
                client.sendall(to_http1)
                return
            h2 = H2Connection(H2Configuration(client_side=False, validate_outbound_headers=False))
            h2.initiate_connection()
            while data := client.recv(65_536):
                requests = [event for event in h2.receive_data(data) if isinstance(event, RequestReceived)]
                last = left.pop(0)(h2, requests[0].stream_id) if requests else None
                client.sendall(h2.data_to_send() + (last or b""))
                if last is not None:
                    socket.socket.shutdown(client, socket.SHUT_WR)

        def serve():
            while listener.fileno() >= 0:
                with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as client:
                    talk(client)

        threading.Thread(target=serve, daemon=True).start()
        return f"https://127.0.0.1:{listener.getsockname()[1]}/"

    return start


def answer(h2, stream, headers=(), end=True):
    h2.send_headers(stream, [(":status", "200"), *headers])
    h2.send_data(stream, b"new", end_stream=end)


def refuse(h2, stream):
    h2.reset_stream(stream, ErrorCodes.REFUSED_STREAM)


def go_away_before(h2, stream):
    return GoAwayFrame(last_stream_id=0).serialize()


def go_away_during(h2, stream):
    answer(h2, stream, end=False)
    return GoAwayFrame(last_stream_id=stream).serialize()


@pytest.mark.parametrize("step", [refuse, go_away_before, go_away_during])
def test_a_request_that_was_turned_away_is_sent_again(scripted, speaking, step):
    assert speaking(2).send(scripted(step, step, answer)).body == b"new"


@pytest.mark.parametrize(
    "refusal",
    [b"", GoAwayFrame().serialize(), b"HTTP/1.1 426 Upgrade Required\r\nUpgrade: h2\r\n\r\n"],
    ids=["hanging up", "a frame", "426"],
)
def test_other_ways_to_refuse_http1(scripted, speaking, refusal):
    assert speaking("auto").send(scripted(answer, to_http1=refusal)).body == b"new"


def test_it_is_not_sent_again_for_ever(scripted, speaking):
    error = speaking(2).failure(scripted(*[refuse] * 6, answer))
    assert (error.reason, error.final) == ("connection_lost", False)


@pytest.mark.parametrize(
    "step",
    [
        lambda h2, stream: h2.reset_stream(stream, ErrorCodes.HTTP_1_1_REQUIRED),
        lambda h2, stream: b"\xff" * 20,
        lambda h2, stream: [h2.ping(b"12345678") for _ in range(10_001)].clear(),
    ],
    ids=["asked for", "garbage", "endless pings"],
)
def test_http1_is_used_where_http2_does_not_work(scripted, speaking, step):
    assert speaking(2).send(scripted(step)).body == b"old"


def test_a_stream_that_breaks_off_is_not_a_whole_body(scripted, speaking):
    assert speaking(2).failure(scripted(lambda h2, stream: answer(h2, stream, end=False) or b"")).reason == (
        "incomplete_body"
    )


def test_nothing_is_written_while_a_large_body_arrives(tmp_path):
    """The server may have closed already, and would answer with a reset that drops the rest."""
    client, server = Http2("https", 10_000), H2Connection(H2Configuration(client_side=False))
    reply = Incoming("GET", Body(tmp_path), 10_000, None)
    server.initiate_connection()
    client.send(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
    server.receive_data(client.outgoing())
    server.send_headers(1, [(":status", "200")])
    client.feed(server.data_to_send(), reply)
    server.receive_data(client.outgoing())
    for _ in range(1250):
        server.send_data(1, bytes(16_000))
        client.feed(server.data_to_send(), reply)
    assert (reply.body.size, client.outgoing()) == (20_000_000, b"")
    reply.body.discard()


def test_a_header_cannot_start_a_new_line_in_the_archive(scripted, speaking):
    capture = speaking(2).send(scripted(lambda h2, stream: answer(h2, stream, [("x-note", "a\r\n\r\nb: c")])))
    assert (capture.body, capture.head) == (b"new", "HTTP/1.1 200 OK\r\nx-note: a    b: c\r\n\r\n")
