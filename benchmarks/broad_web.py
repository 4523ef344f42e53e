"""A made-up web of many hosts on one loopback port. A host's name says how it behaves."""

import asyncio
import random
import time
from collections import Counter

from aiohttp import web

SHARES = {"site": 90, "slow": 3, "endless": 3, "refusing": 2, "unknown": 1, "silent": 0.5, "failing": 0.5}
NAMES = {"*": None, "*.test": "127.0.0.1", "refusing-*.test": "127.0.0.2", "unknown-*.test": None}
"""For `dns.hosts`."""
_PAGES = 40
_SLOW = 8  # seconds
_WORDS = ["".join(random.Random(n).choices("etaoinshrdlu", k=3 + n % 6)) for n in range(5000)]


class BroadWeb:
    def __init__(self, hosts: int, latency: float, delay: float) -> None:
        kinds = random.Random(0).choices(list(SHARES), list(SHARES.values()), k=hosts)
        self.hosts = [f"{kind}-{number}.test" for number, kind in enumerate(kinds)]
        self.counts: Counter[str] = Counter()
        """Of `pages`, `robots`, `early` and `repeated`."""
        self.last_reply: dict[str, float] = {}
        self._latency, self._delay = latency, delay
        self._served: set[int] = set()

    async def answer(self, request: web.BaseRequest) -> web.Response:
        host, kind = request.host, request.host.partition("-")[0]
        self.counts["early"] += time.monotonic() < self.last_reply.get(host, 0) + self._delay - 0.01
        await asyncio.sleep({"slow": _SLOW, "silent": 600}.get(kind, self._latency))
        self.last_reply[host] = time.monotonic()
        if request.path == "/robots.txt":
            self.counts["robots"] += 1
            return web.Response(text="User-agent: *\nDisallow: /private/\n")
        if kind == "failing":
            return web.Response(status=500)
        self.counts["pages"] += 1
        self.counts["repeated"] += (mark := hash((host, request.path))) in self._served
        self._served.add(mark)
        return web.Response(text=_page(host, int(request.path[1:] or 0), kind == "endless"), content_type="text/html")


def _page(host: str, number: int, endless: bool) -> str:
    """About 6 kB of its own words, four links to new pages, and a menu."""
    chance = random.Random(f"{host}/{number}")
    text = "".join(f"<p>{' '.join(chance.choices(_WORDS, k=60))}.</p>" for _ in range(14))
    targets = [*range(1, 5), *(n for n in range(4 * number + 1, 4 * number + 5) if endless or n < _PAGES)]
    menu = "".join(f'<li><a href="/{target}">{_WORDS[target % 5000]}</a>' for target in targets)
    return f"<!doctype html><html lang=en><title>{host} {number}</title><nav><ul>{menu}</ul></nav><main>{text}</main>"
