"""The least that a crawler can do: aiohttp and lxml, with nothing stored. Usage: bare_loop.py SEEDS_FILE"""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp
import uvloop
from ada_url import join_url
from lxml import etree
from protego import Protego


async def crawl(seeds: list[str]) -> None:
    seen = set(seeds)
    robots: dict[str, Protego] = {}
    waiting: asyncio.Queue[tuple[str, str]] = asyncio.Queue()
    for seed in seeds:
        waiting.put_nowait((join_url(seed, "/"), seed))

    async def visit(origin: str, url: str) -> tuple[str | None, str] | None:
        if origin not in robots:  # only a seed gets here, so no two tasks ask
            async with session.get(f"{origin}robots.txt", allow_redirects=False) as reply:
                robots[origin] = Protego.parse(await reply.text())
        if not robots[origin].can_fetch(url, "bare"):
            return None
        async with session.get(url, allow_redirects=False) as reply:
            body = await reply.read()
        if reply.status != 200:
            return None
        root = etree.HTML(body)
        for href in {anchor.get("href", "").partition("#")[0] for anchor in root.iter("a")}:
            with suppress(ValueError):
                if (link := join_url(url, href)).startswith(origin) and link not in seen:
                    seen.add(link)
                    waiting.put_nowait((origin, link))
        text = etree.tostring(root.find("body"), method="text", encoding="unicode")
        return root.findtext(".//title"), " ".join(text.split())

    async def work() -> None:
        while True:
            await visit(*await waiting.get())
            waiting.task_done()

    connector = aiohttp.TCPConnector(limit=0, limit_per_host=8)
    async with aiohttp.ClientSession(connector=connector) as session, asyncio.TaskGroup() as group:
        workers = [group.create_task(work()) for _ in range(min(256, 8 * len(seeds)))]
        await waiting.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    uvloop.run(crawl(Path(sys.argv[1]).read_text().split()))
