import gzip
import io
import zlib
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeadersParser

from devtools.web import Reply
from hostwise_core.content.encoding import decode_body
from hostwise_core.files import read_body
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.aiohttp_parser import Dechunker, parse_head
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.reply import Reply as Reader

OK = b"HTTP/1.1 200 OK\r\n"
REST = b"X: y\r\nContent-Length: 4\r\n\r\n<hi>"
CHUNKED = OK + b"X: y\r\nTransfer-Encoding: chunked\r\n\r\n"
CHUNKS = b"4\r\n<hi>\r\n0\r\n\r\n"

# Each means 200, "X: y" and "<hi>", and ends without the connection's help.
SLOPPY = {
    "plain": OK + REST,
    "bare LF": b"HTTP/1.1 200 OK\nX: y\nContent-Length: 4\n\n<hi>",
    "doubled CR": b"HTTP/1.1 200 OK\r\r\nX: y\r\r\nContent-Length: 4\r\r\n\r\r\n<hi>",
    "bare CR": OK + b"A: b\r" + REST,
    "no reason": b"HTTP/1.1 200\r\n" + REST,
    "no space before the reason": b"HTTP/1.1 200OK\r\n" + REST,
    "no status": b"HTTP/1.1\r\n" + REST,
    "no version": b"HTTP 200 OK\r\n" + REST,
    "spaces in the status line": b"HTTP/1.1   200 \t OK \r\n" + REST,
    "lower case": b"http/1.1 200 ok\r\n" + REST,
    "version 2": b"HTTP/2 200\r\n" + REST,
    "version 1.2": b"HTTP/1.2 200 OK\r\n" + REST,
    "Latin-1 reason": b"HTTP/1.1 200 Tr\xe8s bien\r\n" + REST,
    "blank lines first": b"\r\n\r\n" + OK + REST,
    "BOM first": b"\xef\xbb\xbf" + OK + REST,
    "interim replies": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nX: no\r\n\r\n" + OK + REST,
    "second status line": OK + OK + REST,
    "no colon": OK + b"half of a value\r\n" + REST,
    "no name": OK + b": value\r\n" + REST,
    "space in a name": OK + b"Bad Name: value\r\n" + REST,
    "non-ASCII name": OK + b"N\xe4me: value\r\n" + REST,
    "space before the colon": OK + b"X : y\r\nContent-Length : 4\r\n\r\n<hi>",
    "indented first header": OK + b" " + REST,
    "folded": OK + b"A: b\r\n c\r\n" + REST,
    "folded onto nothing": OK + b"X:\r\n\ty\r\nContent-Length: 4\r\n\r\n<hi>",
    "control characters": OK + b"A: b\x00\x01\x7f\r\n" + REST,
    "long header": OK + b"A: " + b"b" * 20_000 + b"\r\n" + REST,
    "many headers": OK + b"A: b\r\n" * 2000 + REST,
    "offer to upgrade": OK + b"Upgrade: h2,h2c\r\nConnection: Upgrade\r\n" + REST,
    "old WebSocket key": OK + b"Sec-WebSocket-Key1: a\r\n" + REST,
    "equal lengths": OK + b"Content-Length: 4\r\n" + REST,
    "list of lengths": OK + b"X: y\r\nContent-Length: 4, 4\r\n\r\n<hi>",
    "padded length": OK + b"X: y\r\nContent-Length: \t004 \r\n\r\n<hi>",
    "bytes after the body": OK + REST + b"more",
    "identity coding": OK + b"Transfer-Encoding: identity\r\n" + REST,
    "chunked in name only": OK + b"Transfer-Encoding: chunked\r\n" + REST,
    "chunked": CHUNKED + CHUNKS,
    "chunked with a length": OK + b"X: y\r\nContent-Length: 99\r\ntransfer-encoding: Chunked\r\n\r\n" + CHUNKS,
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\n" + CHUNKED[len(OK) :] + CHUNKS,
    "chunked in HTTP/1.0": CHUNKED.replace(b"1.1", b"1.0") + CHUNKS,
    "chunks with bare LF": CHUNKED + b"2\n<h\n2\ni>\n0\n\n",
    "chunk extensions": CHUNKED + b'2;a=b\r\n<h\r\n2;c="d"\r\ni>\r\n0;e\r\n\r\n',
    "sloppy chunk extensions": CHUNKED + b"2; a b\r\n<h\r\n2 ;\r\ni>\r\n0\r\n\r\n",
    "padded chunk sizes": CHUNKED + b"0002  \r\n<h\r\n2\t\r\ni>\r\n000\r\n\r\n",
    "trailers": CHUNKED + b"4\r\n<hi>\r\n0\r\nA: b\r\n\r\n",
    "sloppy trailers": CHUNKED + b"4\r\n<hi>\r\n0\r\nno colon\r\nContent-Length: 4\r\n\r\n",
    "bytes after the chunks": CHUNKED + CHUNKS + b"more",
}
ENDED_BY_CLOSING = {
    "no length": OK + b"X: y\r\n\r\n<hi>",
    "empty length": OK + b"X: y\r\nContent-Length:\r\n\r\n<hi>",
    "negative length": OK + b"X: y\r\nContent-Length: -1\r\n\r\n<hi>",
    "words as length": OK + b"X: y\r\nContent-Length: unknown\r\n\r\n<hi>",
    "absurd length": OK + b"X: y\r\nContent-Length: " + b"9" * 5000 + b"\r\n\r\n<hi>",
    "no line after the last chunk": CHUNKED + CHUNKS[:-2],
}
READABLE = SLOPPY | ENDED_BY_CLOSING


def read(pieces):
    reader = Reader("GET", Body(Path()), 100_000, None)
    if not any(reader.feed(piece) for piece in pieces):
        reader.end(None)
    return reader.final_head(), reader.body.in_memory()


@pytest.mark.parametrize("name", READABLE)
def test_sloppy_reply_is_read_and_stored_consistently(name, serve, client):
    web = serve({"/": Reply(raw=READABLE[name], close=name in ENDED_BY_CLOSING), "/next": Reply("next")})
    capture = client.send(web.origins[0])
    assert (capture.status, capture.headers["x"], capture.body, capture.truncated) == (200, "y", b"<hi>", None)

    stream = io.BytesIO(capture.head.encode("latin-1") + capture.body)
    stored = StatusAndHeadersParser(["HTTP/1.0", "HTTP/1.1"]).parse(stream)
    assert (stored.get_statuscode(), stream.read()) == ("200", b"<hi>")
    assert stored.get_header("Content-Length") in ("4", None)
    assert stored.get_header("Transfer-Encoding") is None
    assert client.send(web.origins[0] + "/next").body == b"next"


@pytest.mark.parametrize("name", READABLE)
def test_packet_boundaries_do_not_matter(name):
    raw = READABLE[name]
    head, body = read([raw[at : at + 1] for at in range(len(raw))])
    assert (head.text, body) == (read([raw])[0].text, b"<hi>")


def test_head_is_kept_as_it_was_sent(serve, client):
    head = b"HTTP/1.1 404 Gone \xe9\nA:  1 \r\njunk\r\na: \xe9\r\nContent-Length: 0\r\n\r\n"
    capture = client.send(serve({"/": Reply(raw=head)}).origins[0])
    assert capture.head.encode("latin-1") == head
    assert (capture.status, capture.headers) == (404, {"a": "1\n\xe9", "content-length": "0"})


@pytest.mark.parametrize(
    ("raw", "status", "body"),
    [
        (b"<html>no head", 200, b"<html>no head"),
        (b"<p>" * 1000, 200, b"<p>" * 1000),
        (b"HTTP/1.1 302 Found\r\nLocation: /next\r\n", 302, b""),
        (b"HTTP/1.1 302 Found\r\nTransfer-Encoding: chunked\r\n\r\n", 302, b""),
        (b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", 304, b""),
        (b"HTTP/1.1 204 No Content\r\nContent-Length: 4\r\n\r\noops", 204, b""),
        (b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n", 101, b""),
        (b"HTTP/1.1 999 Denied\r\n\r\nno", 999, b"no"),
    ],
    ids=range(8),
)
def test_unusual_replies(raw, status, body, serve, client):
    capture = client.send(serve({"/": Reply(raw=raw)}).origins[0])
    assert (capture.status, capture.body) == (status, body)


PAGE = b"<p>" + Random(1).randbytes(20_000).hex().encode()
LARGE = Random(1).randbytes(1_100_000)


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


@pytest.mark.parametrize(
    ("fields", "body", "stored_coding", "content"),
    [
        (b"Transfer-Encoding: gzip", gzip.compress(PAGE), "gzip", PAGE),
        (b"Transfer-Encoding: gzip, chunked", chunked(gzip.compress(PAGE)), "gzip", PAGE),
        (b"Transfer-Encoding: X-Gzip\nTransfer-Encoding: chunked", chunked(gzip.compress(PAGE)), "gzip", PAGE),
        (b"Transfer-Encoding: deflate, chunked", chunked(zlib.compress(PAGE)), "deflate", PAGE),
        (b"Transfer-Encoding: gzip", gzip.compress(LARGE), "gzip", LARGE),
        (b"Transfer-Encoding: gzip", PAGE, None, PAGE),
        (b"Transfer-Encoding: gzip\r\nContent-Encoding: gzip", gzip.compress(PAGE), "gzip", PAGE),
        (b"Transfer-Encoding: gzip\r\nContent-Encoding: identity", gzip.compress(PAGE), "gzip", PAGE),
        (
            b"Content-Encoding: deflate\r\nTransfer-Encoding: gzip",
            gzip.compress(zlib.compress(PAGE)),
            "deflate, gzip",
            PAGE,
        ),
    ],
    ids=range(9),
)
def test_a_compressing_transfer_coding_is_stored_as_a_content_coding(
    fields, body, stored_coding, content, serve, client
):
    capture = client.send(serve({"/": Reply(raw=OK + fields + b"\r\n\r\n" + body)}).origins[0])
    stream = io.BytesIO(capture.head.encode("latin-1"))
    stored = StatusAndHeadersParser(["HTTP/1.1"]).parse(stream)
    assert (stored.get_header("Transfer-Encoding"), stream.read()) == (None, b"")
    assert stored.get_header("Content-Encoding") == capture.headers.get("content-encoding") == stored_coding
    assert decode_body(read_body(capture, None, 10**7), stored_coding or "", 10**7) == (content, None)


def test_length_from_before_compression(serve, client):
    body = gzip.compress(b"a" * 500)
    web = serve({"/": Reply(body, headers={"Content-Encoding": "gzip", "Content-Length": "500"}, close=True)})
    capture = client.send(web.origins[0])
    assert (capture.body, capture.truncated) == (body, None)
    assert "\nX-Crawler-Content-Length: 500" in capture.head


@pytest.mark.parametrize(
    ("raw", "reason", "partial"),
    [
        (b"", "connection_lost", None),
        (OK + b"Content-Type: text/html\r\n", "connection_lost", None),
        (b"SSH-2.0-server\r\n", "protocol_error", None),
        (b"<p>tail of the reply before", "protocol_error", None),
        (b"HTTP/1.1 twenty\r\n\r\n", "protocol_error", None),
        (OK + b"Content-Length: 5\r\n" + REST, "protocol_error", None),
        (OK + b"A: " + b"b" * 300_000, "headers_too_large", None),
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 20_000, "headers_too_large", None),
        (OK + b"Content-Length: 9\r\n\r\n<hi>", "incomplete_body", b"<hi>"),
        (CHUNKED, "incomplete_body", b""),
        (CHUNKED + b"9\r\n<hi>", "incomplete_body", b"<hi>"),
        (CHUNKED + b"4\r\n<hi>\r\n", "incomplete_body", b"<hi>"),
        (CHUNKED + b"4\r\n<hi>\r\nnonsense\r\n", "incomplete_body", b"<hi>"),
    ],
    ids=range(13),
)
def test_unusable_reply_is_named_and_not_asked_for_again(raw, reason, partial, serve, client):
    web = serve({"/": Reply(), "/bad": Reply(raw=raw)})
    client.send(web.origins[0])
    error = client.failure(web.origins[0] + "/bad")
    assert (error.reason, error.final) == (reason, reason == "headers_too_large")
    assert (error.capture and error.capture.body) == partial
    if error.capture:
        assert error.capture.truncated == "disconnect"
        assert "\nContent-Length" not in error.capture.head
    assert web.targets() == ["/", "/bad"]


FRAGMENTS = [OK, CHUNKED, CHUNKS, REST, b"\r", b"\n", b":", b" ", b"0", b"Content-Length:", b"HTTP", b"\xb2", b"<"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(min_size=1, max_size=4), max_size=12))
def test_any_bytes_give_a_reply_or_a_named_failure(pieces):
    try:
        head, body = read([OK, *pieces])
    except FetchError as error:
        assert error.reason in ("protocol_error", "connection_lost", "incomplete_body")
    else:
        assert head.headers.get("content-length", str(len(body))) == str(len(body))


def test_aiohttp_internals_are_as_they_were():
    from aiohttp.http import HttpResponseParser

    assert HttpResponseParser.__module__ == "aiohttp._http_parser"
    assert parse_head(OK + b"content-LENGTH: 4 \r\n\r\n") == (200, ((b"content-LENGTH", b"4"),), False)
    assert parse_head(b"HTTP/1.0 404 No\r\n\r\n") == (404, (), True)
    assert parse_head(OK + b"junk\r\n\r\n") is None
    chunks = Dechunker()
    assert (chunks.feed(b"4\r\n<h"), chunks.complete) == (b"<h", False)
    assert (chunks.feed(b"i>\r\n0\r\n\r\n"), chunks.complete, chunks.broken) == (b"i>", True, False)
