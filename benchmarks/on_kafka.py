"""The six services as six processes, on a real broker. They and the broker may use every core."""

import math
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from benchmarks.contenders import HOSTWISE_SETTINGS, check_output, run, scratch
from benchmarks.races import WORKLOADS, Bench, chain_rate
from benchmarks.report import Report, Target
from benchmarks.sites import page_hits, synthetic
from benchmarks.usage import CORES, Tree, disk_bytes, pinned
from devtools.broker import Broker, libraries
from devtools.crawlers import SERVICES, Cluster
from hostwise_config.settings import Settings

_CPU = Target("On Kafka, all services' CPU against Scrapy, start-up included", "{:.1f}×", 5)
_RUNNING_CPU = Target("On Kafka, all services' CPU against Scrapy, once started", "{:.1f}×", 5)
_CHAIN = Target("A chain of links, on Kafka, first page to last", "{:.1f} pages/s", 10, 25)
_LONGER = 4  # than the embedded race, since six services are started once and then run for days


def cost(bench: Bench) -> None:
    report = bench.report
    with WORKLOADS["small"].site(_LONGER * bench.scale) as site:
        pages, limit = len(site.pages), _LONGER * WORKLOADS["small"].limit * max(bench.scale, 1)
        scrapy = run("scrapy", site, limit=limit) if "scrapy" in bench.contenders else None
        with _cluster() as (broker, cluster):
            report.say(f"## On Kafka\n\nSmall pages: {pages:,}. {_describe(cluster)}")
            trees = {name: Tree(process.pid) for name, process in cluster.replicas.items()}
            trees["broker"] = Tree(broker.pid)
            at_ready = {name: tree.sample().cpu for name, tree in trees.items()}
            cluster.crawl(*site.seeds, limit=limit)
            site.check(hits := site.take_hits())
            crawling = {name: tree.sample().cpu - at_ready[name] for name, tree in trees.items()}
            check_output(cluster, site)

            report.table("Process", "CPU seconds to start", "CPU per page after that", "Share", "Peak MB")
            services = sum(crawling[name] for name in SERVICES)
            for label, names in [*((name, [name]) for name in SERVICES), ("all six", SERVICES), ("broker", ["broker"])]:
                spent = sum(crawling[name] for name in names)
                report.row(
                    label,
                    f"{sum(at_ready[name] for name in names):.1f}",
                    f"{spent / pages * 1e6:,.0f} µs",
                    f"{spent / services:.0%}",
                    f"{sum(trees[name].megabytes for name in names):.0f}",
                )
            report.say(f"{pages / (hits[-1].time - hits[0].time):,.0f} pages/s from the first request to the last.")
            _show_bytes(report, broker, cluster, pages)
    if scrapy and scrapy.finished:
        started = sum(trees[name].cpu for name in SERVICES)
        report.say(
            f"Scrapy took {scrapy.cpu:.1f} s of CPU. The services took {started:.1f} s, or {services:.1f} s without "
            f"their start-up. The broker took {crawling['broker']:.1f} s during the "
            f"crawl ({scrapy.cpu / (started + crawling['broker']):.1f}× with it and the services' start-up)."
        )
        report.result(_CPU, scrapy.cpu / started)
        report.result(_RUNNING_CPU, scrapy.cpu / services)


def chain(bench: Bench) -> None:
    with synthetic("chain", 1, 1 + math.ceil(299 * bench.scale)) as site, _cluster() as (_, cluster):
        bench.report.say(f"## One chain of links, on Kafka\n\nPages: {len(site.pages):,}. {_describe(cluster)}")
        submission = cluster.start(*site.seeds)
        with suppress(subprocess.TimeoutExpired):  # a slow chain still has a rate
            submission.finish(limit=40 * max(bench.scale, 1))
        finished = submission.returncode == 0
        site.check(hits := site.take_hits(), finished=finished)
        if finished:
            check_output(cluster, site)
        else:
            bench.report.say(f"Cut off at {len(page_hits(hits))} pages.")
    bench.report.result(_CHAIN, chain_rate(hits))


@contextmanager
def _cluster() -> Iterator[tuple[Broker, Cluster]]:
    usual = Settings().kafka  # in place of the small values that suit tests
    own = {"kafka.partitions": usual.partitions, "kafka.session_timeout": usual.session_timeout}
    with (
        scratch() as folder,
        pinned(CORES),
        Broker(folder / "broker") as broker,
        Cluster(folder / "cluster", broker.address, HOSTWISE_SETTINGS | own, replicas=SERVICES) as cluster,
    ):
        yield broker, cluster


def _describe(cluster: Cluster) -> str:
    release = next(libraries().glob("kafka-clients-*.jar")).stem.rpartition("-")[2]
    partitions = cluster.settings["kafka.partitions"]
    return f"Six processes and one newly started Kafka {release} broker, with {partitions} partitions, on all cores."


def _show_bytes(report: Report, broker: Broker, cluster: Cluster, pages: int) -> None:
    """A topic's size is also what was sent to it, compressed, since no segment is old enough to be cleaned."""
    topics: Counter[str] = Counter()
    for partition in (broker.folder / "data").glob(cluster.topic("*")):
        topics[re.sub(r"^\w+\.|-\d+$", "", partition.name)] += disk_bytes(partition, "*.log")
    sizes = {f"topic `{name}`": size for name, size in topics.most_common() if size}
    sizes["all topics, one copy"] = topics.total()
    sizes |= {f"output `{name}`": disk_bytes(cluster.out / name) for name in ("warc", "index", "documents")}
    sizes |= {f"state of {name}": disk_bytes(cluster.folder / f"state-{name}") for name in SERVICES}
    report.table("Where", "Bytes per page")
    for where, size in sizes.items():
        if size:
            report.row(where, f"{size / pages:,.0f}")
