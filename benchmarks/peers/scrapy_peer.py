"""Scrapy, writing documents.jsonl. Usage: scrapy_peer.py documented|tuned|trafilatura SEEDS_FILE"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ada_url import join_url
from lxml import etree
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor

SWITCHED_OFF = ("COOKIES", "RETRY", "REDIRECT", "METAREFRESH", "HTTPPROXY", "TELNETCONSOLE", "REMOTE_CONTROL")
BREADTH_FIRST = {"DEPTH_PRIORITY": 1, "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue"}
MANY_HOSTS = {
    "CONCURRENT_REQUESTS": 100,
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "LOG_LEVEL": "INFO",
}
LIKE_THE_OTHERS = {
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_DELAY": 0,
    "FEEDS": {"documents.jsonl": {"format": "jsonlines", "encoding": "utf-8"}},
    "ROBOTSTXT_OBEY": True,
}


class Documented(Spider):
    """The link extractor, selectors and settings that Scrapy's manual gives for broad crawls."""

    name = "documented"
    custom_settings = MANY_HOSTS | BREADTH_FIRST | LIKE_THE_OTHERS | {f"{part}_ENABLED": False for part in SWITCHED_OFF}
    extractor = LinkExtractor(process_value=lambda url: url.split("#", 1)[0])

    async def start(self):
        for url in self.start_urls:
            yield Request(url)  # unlike the default, this marks the seed as seen

    def parse(self, response: Response) -> Iterator[object]:
        origin = self.folder_of(response.url)
        for link in self.extractor.extract_links(response):
            if link.url.startswith(origin):
                yield Request(link.url)
        yield {
            "url": response.url,
            "title": response.xpath("normalize-space(//title)").get(),
            "text": self.text(response),
        }

    def text(self, response: Response) -> str | None:
        return response.xpath("normalize-space(//body)").get()

    def folder_of(self, url: str) -> str:
        """The seeds differ only in their hosts."""
        return "/".join(url.split("/", 3)[:3] + self.start_urls[0].split("/")[3:-1]) + "/"


class WithTrafilatura(Documented):
    name = "trafilatura"

    def text(self, response: Response) -> str | None:
        import trafilatura

        return trafilatura.extract(response.text, include_comments=False, output_format="markdown")


class Tuned(Documented):
    """Plain lxml and ada, a seen set ahead of the scheduler, uvloop, and no middleware that can be spared."""

    name = "tuned"
    custom_settings = Documented.custom_settings | {
        "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
        "CONCURRENT_REQUESTS": 256,
        "CONCURRENT_ITEMS": 1,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
        "LOG_LEVEL": "ERROR",
        "REFERER_ENABLED": False,
        "DOWNLOADER_STATS": False,
    }

    def __init__(self, start_urls: list[str]) -> None:
        super().__init__(start_urls=start_urls)
        self.seen = set(start_urls)

    def parse(self, response: Response) -> Iterator[object]:
        root, origin = etree.HTML(response.body), self.folder_of(response.url)
        text = etree.tostring(root.find("body"), method="text", encoding="unicode")
        yield {"url": response.url, "title": root.findtext(".//title"), "text": " ".join(text.split())}
        for href in {anchor.get("href", "").partition("#")[0] for anchor in root.iter("a")}:
            with suppress(ValueError):
                if (link := join_url(response.url, href)).startswith(origin) and link not in self.seen:
                    self.seen.add(link)
                    yield Request(link)


if __name__ == "__main__":
    spider = {"documented": Documented, "tuned": Tuned, "trafilatura": WithTrafilatura}[sys.argv[1]]
    process = AsyncCrawlerProcess(spider.custom_settings)
    process.crawl(spider, start_urls=Path(sys.argv[2]).read_text().split())
    process.start()
