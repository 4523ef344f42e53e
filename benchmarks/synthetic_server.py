"""Made-up sites on many addresses, served cheaply.

Usage: synthetic_server.py SHAPE PAGES LATENCY PORT ADDRESS...
Each host has the pages /0.html, /1.html and so on. Requests go to access.log, timed as they arrive.
"""

import asyncio
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import cast

import uvloop

LINKS_PER_CATALOGUE_PAGE = 1000
_PROSE = "".join(f"<p>Paragraph {n} has <em>a few</em> words in it, as most paragraphs do.</p>\n" for n in range(100))


class _Web:
    def __init__(self, shape: str, pages: int, latency: float, port: int, addresses: list[str]) -> None:
        self.latency = latency
        self.log = Path("access.log").open("a", buffering=1)  # noqa: SIM115
        self._pages = pages
        self._links: Callable[[int], str] = {"star": self._star, "chain": self._chain, "catalogue": self._items}[shape]
        self._slow_host = addresses[-1] if shape == "catalogue" else None
        self._catalogue = "".join(
            f'<a href="http://{self._slow_host}:{port}/catalogue/@/item-{n}.html">item</a>'
            for n in range(LINKS_PER_CATALOGUE_PAGE)
        )

    def answer(self, address: str, path: str) -> tuple[int, str, str]:
        if path == "/robots.txt":
            rule = "Crawl-delay: 5" if address == self._slow_host else "Disallow: /_"
            return 200, "text/plain", f"User-agent: *\n{rule}\n"
        number = path[1:].removesuffix(".html")
        if not number.isdecimal() or int(number) >= self._pages:
            return 404, "text/plain", "Not found"
        body = f"<h1>{address}{path}</h1>{_PROSE}{self._links(int(number))}"
        return (
            200,
            "text/html",
            f"<!doctype html><html><head><title>Page {path}</title></head><body>{body}</body></html>",
        )

    def _star(self, page: int) -> str:
        return "".join(f'<a href="/{n}.html">page</a>' for n in (range(1, self._pages) if page == 0 else [0]))

    def _chain(self, page: int) -> str:
        return f'<a href="/{page + 1}.html">next</a>' if page + 1 < self._pages else ""

    def _items(self, page: int) -> str:
        return self._star(page) + self._catalogue.replace("@", str(page))


class _Connection(asyncio.Protocol):
    def __init__(self, web: _Web) -> None:
        self._web, self._received = web, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._address = transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            status, kind, body = self._web.answer(self._address, path)
            self._web.log.write(f"{time.monotonic():.6f} {status} {self._address} {path}\n")
            head = f"HTTP/1.1 {status} -\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {len(body)}\r\n\r\n"
            asyncio.get_running_loop().call_later(self._web.latency, self._send, (head + body).encode())

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)


async def _serve(shape: str, pages: str, latency: str, port: str, *addresses: str) -> None:
    web = _Web(shape, int(pages), float(latency), int(port), list(addresses))
    loop = asyncio.get_running_loop()
    # One socket for each address, since a wildcard would listen beyond loopback.
    servers = [await loop.create_server(lambda: _Connection(web), address, int(port)) for address in addresses]
    Path("ready").touch()
    await servers[0].serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(*sys.argv[1:]))
