"""Web sites on loopback that log what they are asked."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from html import escape
from http.client import HTTPException, parse_headers, responses
from selectors import EVENT_READ, DefaultSelector

from devtools.ports import reserve_port

__all__ = ["Reply", "Request", "Web", "page", "reserve_port"]


@dataclass
class Reply:
    body: bytes | str | Iterable[bytes | str] = b""
    """An iterator is sent in chunks, or as it is if `headers` has a Content-Length."""
    status: int = 200
    type: str | None = "text/html"
    headers: Iterable[tuple[str, str]] | Mapping[str, str] = ()
    wait: float = 0
    raw: bytes | Iterable[bytes] | None = None
    """Sent in place of all the above."""
    close: bool | None = None
    """Whether the connection is then closed. By default, only after `raw`."""


@dataclass
class Request:
    address: str
    method: str
    target: str
    headers: Message
    """Names are looked up in any case, and a missing one gives None."""
    body: bytes
    connection: int
    """Counts the server's connections."""
    start: float
    end: float | None = None
    """Taken just before the reply is written."""


def page(*links, extra=""):
    anchors = "".join(f'<a href="{escape(link)}">link</a> ' for link in links)
    return Reply(f"<!doctype html><html><head><title>Page</title></head><body>{extra}<p>Text {anchors}</body></html>")


class Web:
    """Serves `site` at `hosts` addresses, all on one port. `tls` is a server's SSL context."""

    def __init__(
        self,
        site: Mapping[str, Reply | Callable[[Request], Reply | None]] | Callable[[Request], Reply | None],
        hosts: int = 1,
        tls: ssl.SSLContext | None = None,
    ):
        self.site = site
        self.addresses = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(hosts)]
        self.log: list[Request] = []
        self._tls = tls
        self._listeners = _listen(self.addresses)
        self.port = self._listeners[0].getsockname()[1]
        self.origins = [f"{'https' if tls else 'http'}://{address}:{self.port}" for address in self.addresses]
        self._clients = set()
        self._stopped = threading.Event()
        self._bell, self._button = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._button.close()
        self._acceptor.join()
        for listener in (*self._listeners, self._bell):
            listener.close()
        self.hang_up()

    def targets(self, host=0):
        return [request.target for request in self.log if request.address == self.addresses[host]]

    def hang_up(self):
        """Closes every connection, as a server does when its keep-alive time is over."""
        for client in list(self._clients):
            with suppress(OSError):
                socket.socket.shutdown(client, socket.SHUT_RDWR)

    def _accept(self):
        count = 0
        with DefaultSelector() as selector:
            for listener in (*self._listeners, self._bell):
                selector.register(listener, EVENT_READ)
            while True:
                for key, _ in selector.select():
                    if self._stopped.is_set():
                        return
                    count += 1
                    threading.Thread(target=self._serve, args=(key.fileobj.accept()[0], count), daemon=True).start()

    def _serve(self, client, connection):
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            address = client.getsockname()[0]
            if self._tls:
                client = self._tls.wrap_socket(client, server_side=True)
            self._clients.add(client)
            with client.makefile("rb") as stream:
                while (request := _read(stream, address, connection)) and self._answer(client, request):
                    pass
        except (OSError, HTTPException):
            pass
        finally:
            self._clients.discard(client)
            client.close()

    def _answer(self, client, request):
        """Returns whether the connection stays open."""
        self.log.append(request)
        reply = self.site if callable(self.site) else self.site.get(request.target)
        reply = (reply(request) if callable(reply) else reply) or Reply("Not found", 404, "text/plain")
        if reply.wait:
            self._stopped.wait(reply.wait)
        request.end = time.monotonic()
        for piece in _wire(reply, request.method):
            if self._stopped.is_set():
                return False
            client.sendall(piece)
        close = reply.raw is not None if reply.close is None else reply.close
        return not close and request.headers.get("Connection", "").lower() != "close"


def _listen(addresses):
    for _ in range(20):
        listeners = [socket.create_server((addresses[0], 0), backlog=1024)]
        try:
            for address in addresses[1:]:
                listeners.append(socket.create_server((address, listeners[0].getsockname()[1]), backlog=1024))
            return listeners
        except OSError:
            for listener in listeners:
                listener.close()
    raise OSError("no port is free on all the addresses")


def _read(stream, address, connection):
    words = stream.readline(1 << 20).decode("latin-1").split(" ")
    start = time.monotonic()
    if len(words) != 3:
        return None
    headers = parse_headers(stream)
    body = stream.read(int(headers.get("Content-Length", 0)))
    return Request(address, words[0], words[1], headers, body, connection, start)


def _encoded(piece):
    return piece.encode() if isinstance(piece, str) else piece


def _wire(reply, method):
    if reply.raw is not None:
        yield from map(_encoded, [reply.raw] if isinstance(reply.raw, bytes | str) else reply.raw)
        return
    headers = list(reply.headers.items() if isinstance(reply.headers, Mapping) else reply.headers)
    given = {name.lower() for name, _ in headers}
    whole = isinstance(reply.body, bytes | str)
    if reply.type and "content-type" not in given:
        headers.append(("Content-Type", reply.type))
    if "content-length" not in given and reply.status not in (204, 304):
        headers.append(("Content-Length", len(_encoded(reply.body))) if whole else ("Transfer-Encoding", "chunked"))
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
    head = f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}\r\n{lines}\r\n".encode("latin-1")
    if method == "HEAD" or reply.status in (204, 304):
        yield head
    elif whole:
        yield head + _encoded(reply.body)
    elif "content-length" in given:
        yield head
        yield from map(_encoded, reply.body)
    else:
        yield head
        yield from (b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in map(_encoded, reply.body) if chunk)
        yield b"0\r\n\r\n"
