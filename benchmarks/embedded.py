"""What is asked of an embedded crawl alone: politeness at full tilt, spare cores, bounded memory and a quick start."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import median
from urllib.parse import urlsplit

from benchmarks.contenders import hostwise_crawl, run, scratch
from benchmarks.races import WORKLOADS, Bench
from benchmarks.report import Target
from benchmarks.sites import page_hits, synthetic
from benchmarks.synthetic_server import LINKS_PER_CATALOGUE_PAGE
from benchmarks.usage import CORES, Failed, Watched, disk_bytes
from devtools.crawlers import HOSTWISE, Embedded

_CEILING = Target("Share of the polite ceiling", "{:.1%}", 0.95, 0.99)
_EARLY = Target("Early requests", "{:.0f}", 0, lower_is_better=True)
_MILLION = Target("Peak memory, a million URLs waiting", "{:.0f} MB", 400, 250, lower_is_better=True)
_TEN_MILLION = Target("Peak memory, ten million URLs waiting", "{:.0f} MB", 400, 300, lower_is_better=True)
_GROWTH = Target("CPU per URL, ten million against one", "{:.2f}×", 1.3, 1.1, lower_is_better=True)
_HELP = Target("`hostwise --help`", "{:.2f} s", 0.3, lower_is_better=True)
_FIRST_REQUEST = Target("Start to first request", "{:.2f} s", 1, lower_is_better=True)
_TIMER_RESOLUTION = 0.001
_QUIET_SECONDS = 3


def ceiling(bench: Bench) -> None:
    hosts, pages, delay = math.ceil(400 * bench.scale), max(3, round(30 * min(bench.scale, 1))), 1
    bench.report.say(f"## The polite ceiling\n\nHosts: {hosts}, of {pages} pages each, with a delay of {delay} s.")
    with synthetic("star", hosts, pages) as site:
        crawl = run("hostwise", site, settings={"politeness.delay": delay, "politeness.connections": 1})
    if not crawl.finished:
        raise Failed(f"cut off at {crawl.pages:,} pages")
    times = defaultdict(list)
    for hit in crawl.hits:
        times[urlsplit(hit.url).netloc].append(hit.time)
    gaps = [later - earlier for host in times.values() for earlier, later in pairwise(host)]
    bench.report.say(f"Shortest gap {min(gaps):.4f} s, median {median(gaps):.4f} s; {crawl.cpu:.1f} s of CPU.")
    bench.report.result(_CEILING, len(gaps) / (crawl.hits[-1].time - crawl.hits[0].time) / (hosts / delay))
    bench.report.result(_EARLY, sum(gap < delay - _TIMER_RESOLUTION for gap in gaps))


def cores(size: str, bench: Bench) -> None:
    if len(CORES) < 2:
        raise Failed("this machine has one core")
    with WORKLOADS[size].site(4 * bench.scale) as site:
        shared = " The server shares the second core." if len(CORES) == 2 else ""
        bench.report.say(f"## Two cores against one, {size} pages\n\nPages: {len(site.pages):,}.{shared}")
        bench.report.table("Cores", "Seconds", "Pages/s", "CPU seconds", "Peak MB")
        rates = []
        for count in (1, 2):
            crawl = run("hostwise", site, cores=CORES[:count])
            rates.append(crawl.rate)
            figures = f"{crawl.seconds:.1f}", f"{crawl.rate:,.0f}", f"{crawl.cpu:.1f}", f"{crawl.megabytes:.0f}"
            bench.report.row(count, *figures)
    bench.report.result(Target(f"Two cores against one, {size} pages", "{:.2f}×", 1.6, 1.8), rates[1] / rates[0])


def start_up(bench: Bench) -> None:
    bench.report.say("## Start-up\n\nMedians of five.")
    helps = []
    for _ in range(5):
        with scratch() as folder, Watched([*HOSTWISE, "--help"], folder) as command:
            command.wait(60)
        helps.append(command.seconds)
    bench.report.result(_HELP, median(helps))
    with synthetic("star", 1, 1) as site:  # whose log is on the same clock as `started`
        crawls = [run("hostwise", site) for _ in range(5)]
    bench.report.result(_FIRST_REQUEST, median(crawl.hits[0].time - crawl.started for crawl in crawls))


@dataclass(frozen=True)
class _Backlog:
    urls: int
    megabytes: float
    cpu_per_url: float
    bytes_per_url: float


def million(bench: Bench) -> None:
    bench.report.say("## A million URLs waiting")
    (backlog,) = _show_backlogs(bench, 1_000_000)
    bench.report.result(_MILLION, backlog.megabytes)


def ten_million(bench: Bench) -> None:
    bench.report.say("## Ten million URLs waiting")
    small, large = _show_backlogs(bench, 1_000_000, 10_000_000)
    bench.report.result(_TEN_MILLION, large.megabytes)
    bench.report.result(_GROWTH, large.cpu_per_url / small.cpu_per_url)


def _show_backlogs(bench: Bench, *sizes: int) -> list[_Backlog]:
    bench.report.table("URLs waiting", "Peak MB", "CPU per URL", "State per URL")
    backlogs = []
    for size in sizes:
        backlogs.append(backlog := _build_backlog(math.ceil(size * bench.scale / LINKS_PER_CATALOGUE_PAGE)))
        costs = f"{backlog.cpu_per_url * 1e6:.1f} µs", f"{backlog.bytes_per_url:.0f} bytes"
        bench.report.row(f"{backlog.urls:,}", f"{backlog.megabytes:.0f}", *costs)
    return backlogs


@cache
def _build_backlog(pages: int) -> _Backlog:
    """One host links to many pages of another, which is too slow to fetch them."""
    with synthetic("catalogue", 2, pages) as site, scratch() as folder:
        crawler, (seed, _), fetched = Embedded(folder), site.seeds, set()
        scope = {"accepts": [{"domain": address} for address in site.addresses]}
        job = crawler.job_file({"scope": scope, "seeds": [{"url": seed}]})

        def all_fetched() -> bool:
            fetched.update(hit.url for hit in page_hits(site.take_hits()))
            return len(fetched) >= pages

        with Watched(hostwise_crawl("--job", job), folder) as crawl:
            limit = 60 + pages / 4
            if not (crawl.wait(limit, until=all_fetched) and crawl.wait(limit, until=_gone_quiet(crawl))):
                raise Failed(f"still busy after {crawl.seconds:.0f} s, with {len(fetched):,} of {pages:,} pages")
            crawl.interrupt()
        state = disk_bytes(crawler.out / "state")
        waiting = json.loads(crawler.run("jobs", "show").stdout)["counts"]["pending"]
    tried = math.ceil(crawl.seconds / 5)  # at the slow host's Crawl-delay
    if waiting + tried < pages * LINKS_PER_CATALOGUE_PAGE:
        raise Failed(f"only {waiting:,} URLs are waiting")
    return _Backlog(waiting, crawl.megabytes, crawl.cpu / waiting, state / waiting)


def _gone_quiet(crawl: Watched) -> Callable[[], bool]:
    """So that the cost of storing and compacting the last links is counted too."""
    since, cpu = time.monotonic(), crawl.cpu

    def is_quiet() -> bool:
        nonlocal since, cpu
        if crawl.cpu - cpu > 0.1 * _QUIET_SECONDS:
            since, cpu = time.monotonic(), crawl.cpu
        return time.monotonic() - since > _QUIET_SECONDS

    return is_quiet
