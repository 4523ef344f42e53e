"""One long crawl on Kafka under the default settings. Exits 1 if the rate falls, or memory or lag grows."""

import argparse
import asyncio
import re
import signal
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from aiohttp import web
from confluent_kafka import Producer

from benchmarks.broad_web import NAMES, BroadWeb
from benchmarks.contenders import scratch
from benchmarks.usage import Tree, disk_bytes
from devtools.broker import Broker
from devtools.crawlers import SERVICES, Cluster
from devtools.ports import reserve_port
from hostwise_config.settings import Settings

_ROWS = 12
_TOLERANCE = 0.15
_LAG = re.compile(r'^hostwise_consumer_lag\{.*topic="(?!urls).*\} (\S+)', re.MULTILINE)  # `urls` waits by design


@dataclass(frozen=True)
class Sample:
    time: float
    counts: Counter[str]
    cpu: float
    lag: float
    megabytes: dict[str, float]


def take_sample(cluster: Cluster, counts: Counter[str]) -> Sample:
    pids = {name: process.pid for name, process in cluster.replicas.items()}
    for name, process in cluster.replicas.items():
        assert process.poll() is None, f"{name} has ended: {process.said[-3000:]}"
    resident = {name: Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1] for name, pid in pids.items()}
    return Sample(
        time.monotonic(),
        counts,
        sum(Tree(pid).sample().cpu for pid in pids.values()),
        sum(float(lag) for name in pids for lag in _LAG.findall(cluster.get(name, "/metrics") or "")),
        {name: int(text.split()[0]) / 1024 for name, text in resident.items()},
    )


def rate(first: Sample, last: Sample, of: str = "pages") -> float:
    return (last.counts[of] - first.counts[of]) / (last.time - first.time)


def drifts(samples: list[Sample]) -> list[str]:
    """The last quarter against the one before. Caches and write buffers fill in the first half."""
    quarter = _ROWS // 4
    earlier, later = samples[-2 * quarter - 1 : -quarter], samples[-quarter - 1 :]
    found = [
        f"{name} grew"
        for name in SERVICES
        if mean(each.megabytes[name] for each in later)
        > (1 + _TOLERANCE) * mean(each.megabytes[name] for each in earlier)
    ]
    if rate(later[0], later[-1]) < (1 - _TOLERANCE) * rate(earlier[0], earlier[-1]):
        found.append("the rate fell")
    if min(each.lag for each in later[1:]) > 10 * rate(later[0], later[-1]) + max(each.lag for each in earlier):
        found.append("the lag grew")
    return found + (["requests came early"] if samples[-1].counts["early"] else [])


async def crawl(cluster: Cluster, broker: Broker, site: BroadWeb, seconds: float) -> list[Sample]:
    server = web.ServerRunner(web.Server(site.answer, handler_cancellation=True, access_log=None), shutdown_timeout=1)
    await server.setup()
    await web.TCPSite(server, "127.0.0.1", port := reserve_port(), backlog=1024).start()
    producer = Producer({"bootstrap.servers": broker.address, "queue.buffering.max.messages": 0})
    samples = [take_sample(cluster, Counter())]
    for host in site.hosts:
        producer.produce(cluster.topic("seeds"), f"http://{host}:{port}/")
    assert await asyncio.to_thread(producer.flush, 60) == 0
    print("| Minute | Pages/s | robots.txt/s | CPU per page | Lag | Broker's disk |", " MB | ".join(SERVICES), "MB |")
    print("|---" * (6 + len(SERVICES)) + "|")
    for row in range(1, _ROWS + 1):
        await asyncio.sleep(samples[0].time + row * seconds / _ROWS - time.monotonic())
        last, now = samples[-1], await asyncio.to_thread(take_sample, cluster, site.counts.copy())
        samples.append(now)
        cost = (now.cpu - last.cpu) / max(now.counts["pages"] - last.counts["pages"], 1)
        cells = [f"{(now.time - samples[0].time) / 60:.0f}", f"{rate(last, now):.0f}"]
        cells += [f"{rate(last, now, 'robots'):.0f}", f"{cost * 1000:.1f} ms", f"{now.lag:.0f}"]
        cells += [f"{disk_bytes(broker.folder / 'data', '*/*.log') / 1e6:,.0f} MB"]
        print("|", " | ".join([*cells, *(f"{size:.0f}" for size in now.megabytes.values())]), "|", flush=True)
    await server.cleanup()
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--latency", type=float, default=1, help="seconds that an ordinary host takes to answer")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the services and the broker are ended too
    usual = Settings()
    site = BroadWeb(options.hosts, options.latency, usual.politeness.delay)
    settings = {  # in place of the small values that suit tests
        "kafka.partitions": usual.kafka.partitions,
        "kafka.session_timeout": usual.kafka.session_timeout,
        "politeness.delay": usual.politeness.delay,
        "retry.delay": usual.retry.delay,
        "dns.hosts": NAMES,
    }
    with (
        scratch() as folder,
        Broker(folder / "broker") as broker,
        Cluster(folder / "cluster", broker.address, settings, replicas=SERVICES) as cluster,
    ):
        samples = asyncio.run(crawl(cluster, broker, site, 60 * options.minutes))
    counts = samples[-1].counts
    print(f"\n{len(site.last_reply):,} hosts answered: {counts['pages']:,} pages, {counts['repeated']:,} repeats.")
    print(f"Not flat: {', '.join(found)}." if (found := drifts(samples)) else "Flat, and no request came early.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
