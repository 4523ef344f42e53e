"""A web of canned replies that logs every request, and the stand-in for the fetcher's I/O that reads it."""

import math
from dataclasses import dataclass, field
from itertools import count, pairwise
from urllib.parse import urlsplit

from hostwise_core.topics import Topic
from hostwise_fetcher.politeness.backoff import retry_after
from hostwise_fetcher.transports.downloader import Download
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.fetching import Capture, Fetched
from hostwise_schemas.reasons import Reason


@dataclass(frozen=True)
class Reply:
    status: int | None = 200
    """None is a connection that fails."""
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    takes: float = 0.01
    failure: Reason = Reason.CONNECTION_FAILED


NO_REPLY = Reply(None)


def page(*links, embeds=(), text="", takes=0.01, **headers):
    tags = [*(f'<a href="{url}">x</a>' for url in links), *(f'<img src="{url}">' for url in embeds)]
    return Reply(200, f"<html><body>{text}{''.join(tags)}", {"content-type": "text/html"} | headers, takes)


def redirect(target):
    return Reply(302, headers={"location": target})


def in_turn(*replies):
    """Each reply once, and the last for ever."""
    turns = count()
    return lambda _: replies[min(next(turns), len(replies) - 1)]


def star(host, leaves, **options):
    """A home page that links to that many others."""
    urls = [f"http://{host}/{number}" for number in range(leaves)]
    return {f"http://{host}/": page(*urls, **options)} | dict.fromkeys(urls, page(**options))


@dataclass
class Hit:
    url: str
    job: str
    headers: dict[str, str]
    start: float
    end: float = math.inf
    reply: Reply = NO_REPLY

    @property
    def host(self):
        return urlsplit(self.url).hostname

    @property
    def is_robots(self):
        return self.url.endswith("/robots.txt")


class FakeWeb(dict):
    """From a URL, or a bare host name, to a reply or to a function of the hit that gives one."""

    def __init__(self, *sites):
        super().__init__(pair for site in sites for pair in site.items())
        self.log = []
        self.addresses = {}
        """By host. Any other has an address to itself."""

    def answer(self, hit):
        reply = self.get(hit.url) or self.get(hit.host) or Reply(404)
        hit.reply = reply(hit) if callable(reply) else reply
        hit.end = hit.start + hit.reply.takes
        self.log.append(hit)

    def hits(self, url):
        return [hit for hit in self.log if hit.url == url]

    def pages(self, start=""):
        """The URLs requested, in order, without robots.txt."""
        return [hit.url for hit in self.log if not hit.is_robots and hit.url.startswith(start)]

    def gaps(self, url):
        return [later.start - earlier.end for earlier, later in pairwise(self.hits(url))]


class FakeTransports:
    def __init__(self, simulation, go_on):
        self._simulation, self._go_on = simulation, go_on
        self._serials = count()

    def robots_owner(self, request, seed):
        return ""

    def look_up(self, queue):
        simulation = self._simulation
        simulation.dispatcher.servers.set_address(
            queue, simulation.web.addresses.get(queue.name, queue.name), simulation.now
        )

    def reserve(self, task):
        return True

    def start(self, queue, task, site):
        simulation, request, http = self._simulation, task.request, task.http
        hit = Hit(site.next_url if site else request.url, request.job, {} if site else http.headers, simulation.now)
        simulation.web.answer(hit)
        simulation.after(hit.reply.takes, lambda: self._end(queue, task, site, hit))

    def _end(self, queue, task, site, hit):
        dispatcher, download = self._simulation.dispatcher, self._download(hit)
        if site:
            self._take_robots(task, site, download, queue.delay)
            dispatcher.robots_fetched(queue, task, download.capture)
        else:
            dispatcher.fetched(queue, task, download, hit.start)
        self._go_on()

    def _download(self, hit):
        reply, body = hit.reply, hit.reply.body.encode()
        if reply.status is None:
            return Download(error=FetchError(reply.failure, "the connection was refused"))
        identity = {"url": hit.url, "record_id": f"<urn:test:{next(self._serials)}>", "started_at": hit.start}
        return Download(Capture(**identity, status=reply.status, headers=reply.headers, body=body, size=len(body)))

    def _take_robots(self, task, site, download, delay):
        simulation, capture, finite = self._simulation, download.capture, not task.rules.settings.recrawl
        robots, now = simulation.dispatcher.robots, simulation.now
        if capture is None:
            robots.take_failure(site, download.error, now, delay, finite=finite)
            return
        asked = retry_after(capture, now, simulation.settings.retry.max_retry_after)
        robots.take_reply(site, capture, now, max(delay, asked or 0), finite=finite)
        simulation.send(Topic.FETCHED, task.host, Fetched(request=task.request, capture=capture, aside=True))
