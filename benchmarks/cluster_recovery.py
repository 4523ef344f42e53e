"""On Kafka: how soon work resumes after a kill, how fast stores are restored, and memory under a flood of seeds.

python -m benchmarks.cluster_recovery [--seeds N] [resume] [with-job] [without-job]
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

from confluent_kafka import Producer

from devtools.broker import Broker
from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import SERVICES, until
from devtools.growing_sites import GrowingSites

SESSION = 6
HOSTS = 10_000
WAIT = 3600


def resume(folder, broker):
    """Each service's only replica is killed and started at once, on an empty disk."""
    settings = {"politeness.delay": 0.05, "kafka.session_timeout": SESSION, "kafka.partitions": 6}
    with ClusterUnderTest(folder, broker.address, settings, replicas=SERVICES) as it, GrowingSites(6) as web:
        it.submit(*web.seeds)
        for name in SERVICES:
            web.wait_for_progress()
            killed_at = time.monotonic()
            it.crash(name)
            if name == "control":
                it.api("jobs")
            elif name == "archiver":
                until(lambda: it.metric("archiver", "archiver_documents_total"), "it writes")
            else:
                it.wait_until_ready()
                web.wait_for_progress(1)
            print(f"{name:9} works again after {time.monotonic() - killed_at:.1f} s (session timeout {SESSION} s)")


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def flood(folder, broker, seeds, job):
    """The job is paused, so that every seed stays waiting and nothing is requested."""
    with ClusterUnderTest(
        folder, broker.address, {"kafka.partitions": 6, "kafka.session_timeout": 30}, replicas=SERVICES
    ) as it:
        it.api("jobs", {"job": {"id": job}, "standing": True})
        it.api(f"jobs/{job}/pause", {})
        form = "{}" if job == "default" else '{{"url": "{}", "job": "' + job + '"}}'
        producer, began = Producer(it.client), time.monotonic()
        print(f"\nPeak MB, seeds that name {'no' if job == 'default' else 'a'} job")
        print(f"{'seeds':>9} {'seconds':>8}", *(f"{name:>9}" for name in SERVICES))
        for number in range(seeds):
            producer.produce(it.topic("seeds"), form.format(f"http://host{number % HOSTS}.test/page/{number}"))
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()
        for goal in (seeds * fifth // 5 for fifth in range(1, 6)):
            while it.counts(job)["pending"] < goal or (goal == seeds and it.uncommitted("frontier", "crawldb")):
                time.sleep(1)
            peaks = (f"{peak_megabytes(it.replicas[name]):9}" for name in SERVICES)
            print(f"{goal:9} {time.monotonic() - began:8.0f}", *peaks, flush=True)
        print(f"{'CPU seconds':>18}", *(f"{cpu_seconds(it.replicas[name]):9.0f}" for name in SERVICES), flush=True)
        if job != "default":
            for name in ("status", "frontier"):
                restore(it, name)


def restore(it, name):
    it.stop(name)
    began, process = time.monotonic(), it.add(name)
    while not it.get(name, "/readyz") or it.metric(name, "owned_partitions") < 6:
        assert process.poll() is None and time.monotonic() < began + WAIT, process.said
        time.sleep(0.5)
    count, seconds = it.metric(name, "restored_messages_total"), time.monotonic() - began
    rates = f"{count / seconds:.0f} a second, {count / cpu_seconds(process):.0f} a CPU second"
    print(f"{name} restored {count:.0f} messages: {rates}, peak {peak_megabytes(process)} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["resume", "with-job", "without-job"])
    parser.add_argument("--seeds", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Broker(Path(name, "broker")) as broker:
        if "resume" in options.parts:
            resume(Path(name, "resume"), broker)
        for part, job in (("with-job", "flood"), ("without-job", "default")):
            if part in options.parts:
                flood(Path(name, job), broker, options.seeds, job)


if __name__ == "__main__":
    main()
