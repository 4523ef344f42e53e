"""Every contender on the same workload."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.contenders import WITH_MAIN_CONTENT, Run, run
from benchmarks.report import Report, Target
from benchmarks.sites import Hit, Site, manual, page_hits, real_pages, synthetic
from benchmarks.usage import Failed

_CHAIN = Target("A chain of links, embedded, first page to last", "{:.0f} pages/s", 200, 500)


@dataclass(frozen=True)
class Workload:
    title: str
    site: Callable[[float], AbstractContextManager[Site]]
    limit: float
    """Seconds after which a contender is cut off, at full scale or below."""


WORKLOADS = {
    "small": Workload("Small pages (the PostgreSQL manual)", lambda scale: manual("postgresql", 4 * scale), 180),
    "large": Workload("Large pages (the Python manual)", lambda scale: manual("python", 2 * scale), 180),
    "tls": Workload("Small pages over TLS", lambda scale: manual("postgresql", 4 * scale, tls=True), 180),
    "broad": Workload(
        "A broad crawl with 100 ms of latency", lambda scale: synthetic("star", math.ceil(5000 * scale), 2, 0.1), 240
    ),
    "chain": Workload("One chain of links", lambda scale: synthetic("chain", 1, 1 + math.ceil(1999 * scale)), 20),
}


@dataclass
class Bench:
    """What the measures of one run share."""

    scale: float
    contenders: Sequence[str]
    report: Report
    pages: Path | None = None
    """Real pages, for the workload `real`."""
    runs: dict[tuple[str, str], Run] = field(default_factory=dict)


def chain_rate(hits: Sequence[Hit]) -> float:
    if len(pages := page_hits(hits)) < 2:
        raise Failed("no link was followed")
    return (len(pages) - 1) / (pages[-1].time - pages[0].time)


def race(name: str, bench: Bench) -> None:
    _race(name, WORKLOADS[name], [each for each in bench.contenders if each not in WITH_MAIN_CONTENT], bench)


def race_on_real_pages(bench: Bench) -> None:
    if (file := bench.pages) is None:
        bench.report.say("## Real pages\n\nLeft out: name a file of them with --pages.")
        return
    # The other peers are written for tidy sites, and on real pages stray or repeat requests.
    contenders = [each for each in bench.contenders if each in ("hostwise", "scrapy", "colly", *WITH_MAIN_CONTENT)]
    _race("real", Workload("Real pages", lambda scale: real_pages(file, scale), 600), contenders, bench)
    ours, theirs = (bench.runs.get(("real", name)) for name in WITH_MAIN_CONTENT)
    if ours and theirs:
        target = Target("Real pages to Markdown, against Scrapy with trafilatura", "{:.1f}×", 4)
        bench.report.result(target, theirs.cpu / ours.cpu)


def race_when_warm(bench: Bench) -> None:
    """A JVM compiles as it runs, so StormCrawler gets minutes of work, and only the second half of a crawl counts."""
    report, rates = bench.report, {}
    with manual("postgresql", 32 * bench.scale) as site:
        report.say(f"## Small pages, once warm\n\nPages: {len(site.pages):,}. Hosts: {len(site.seeds):,}.")
        report.table("Crawler", "Seconds", "Pages", "Pages/s", "Pages/s in the second half", "Peak MB")
        for contender in (each for each in bench.contenders if each in ("hostwise", "stormcrawler")):
            result = run(contender, site, limit=240 * max(bench.scale, 1))
            rate = rates[contender] = chain_rate(page_hits(result.hits)[result.pages // 2 :])
            figures = f"{result.pages:,}", f"{result.rate:,.0f}", f"{rate:,.0f}", f"{result.megabytes:.0f}"
            report.row(contender, f"{result.seconds:.1f}", *figures)
    if len(rates) == 2:
        report.say(f"Hostwise does {rates['hostwise'] / rates['stormcrawler']:.1f} times StormCrawler's pages.")


def _race(name: str, workload: Workload, contenders: Sequence[str], bench: Bench) -> None:
    report = bench.report
    with workload.site(bench.scale) as site:
        report.say(f"## {workload.title}\n\nPages: {len(site.pages):,}. Hosts: {len(site.seeds):,}.")
        report.table("Crawler", "Seconds", "Pages/s", "Pages/CPU-s", "× Scrapy, by CPU", "Peak MB", "Server busy")
        for contender in sorted(contenders, key=lambda contender: contender != "scrapy"):
            try:
                result = bench.runs[name, contender] = run(contender, site, limit=workload.limit * max(bench.scale, 1))
            except Failed as error:
                report.fail(f"{contender} on {name}", error)
                continue
            ratio = _against_scrapy(bench, name, contender)
            report.row(
                contender if result.finished else f"{contender} (cut off at {result.pages:,} pages)",
                f"{result.seconds:.1f}",
                f"{result.rate:,.0f}",
                f"{result.pages_per_cpu_second:,.0f}",
                f"{ratio:.1f}" if ratio else "",
                f"{result.megabytes:.0f}",
                f"{result.server_cpu / result.seconds:.0%}",
            )
    if (scrapy := bench.runs.get((name, "scrapy"))) and not scrapy.finished:
        report.say("Scrapy was cut off, so the true ratios are higher than these.")
    if name == "chain":
        if ours := bench.runs.get((name, "hostwise")):
            report.result(_CHAIN, chain_rate(ours.hits))
    elif ratio := _against_scrapy(bench, name, "hostwise"):
        least = 8 if name == "small" else 5
        report.result(Target(f"Embedded, pages per core against Scrapy ({name})", "{:.1f}×", least, 12), ratio)
    if (ours := bench.runs.get((name, "hostwise"))) and (colly := bench.runs.get((name, "colly"))) and name != "chain":
        target = Target(f"Embedded, pages per core against Colly ({name})", "{:.2f}×", 1.5, 2)
        report.result(target, ours.pages_per_cpu_second / colly.pages_per_cpu_second)


def _against_scrapy(bench: Bench, workload: str, contender: str) -> float | None:
    """A lower bound if Scrapy was cut off, and None if the other was."""
    one, scrapy = (bench.runs.get((workload, name)) for name in (contender, "scrapy"))
    return scrapy.cpu / one.cpu if one and scrapy and one.finished else None
