"""Crawlee's Parsel crawler with memory storage, writing documents.jsonl. Usage: crawlee_peer.py SEEDS_FILE"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from ada_url import join_url
from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.http_clients import ImpitHttpClient
from crawlee.storage_clients import MemoryStorageClient
from protego import Protego


async def crawl(seeds: list[str], documents: TextIO) -> None:
    seen = set(seeds)
    seed_by_robots_url = {join_url(seed, "/robots.txt"): seed for seed in seeds}
    robots: dict[str, Protego] = {}

    async def handle(context: ParselCrawlingContext) -> None:
        url, page = context.request.url, context.selector
        origin = join_url(url, "/")
        # Crawlee's own support fetches robots.txt from one host at a time, which would stall a broad crawl.
        if seed := seed_by_robots_url.get(url):
            robots[origin] = Protego.parse((await context.http_response.read()).decode())
            links = [seed]
        else:
            text = " ".join(page.xpath("string(//body)").get("").split())
            print(json.dumps({"url": url, "title": page.xpath("string(//title)").get(), "text": text}), file=documents)
            links = []  # by hand, since enqueue_links builds a request for every link, seen or not
            for href in {anchor.get("href", "").partition("#")[0] for anchor in page.root.iter("a")}:
                with suppress(ValueError):
                    if (link := join_url(url, href)).startswith(origin) and link not in seen:
                        seen.add(link)
                        links.append(link)
        await context.add_requests([link for link in links if robots[origin].can_fetch(link, "crawlee")])

    at_once = min(256, 8 * len(seeds))  # it has no cap for each host, and left to itself it ramps up slowly
    await ParselCrawler(
        request_handler=handle,
        http_client=ImpitHttpClient(follow_redirects=False),
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(at_once, at_once, desired_concurrency=at_once),
        use_session_pool=False,
        max_request_retries=0,
    ).run(list(seed_by_robots_url))


if __name__ == "__main__":
    with Path("documents.jsonl").open("w") as file:
        asyncio.run(crawl(Path(sys.argv[1]).read_text().split(), file))
