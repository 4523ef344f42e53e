"""Crawls on a real broker through a seeded mix of faults. Exits 1 if a guarantee broke."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from devtools.broker import Broker
from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import SERVICES
from devtools.growing_sites import GrowingSites
from devtools.replicated_brokers import replicated_brokers

HOSTS, DELAY, SESSION = 12, 0.2, 6
REPEATS_PER_LOSS = int(HOSTS * 2 / DELAY)  # two seconds of work


class Faults:
    def __init__(self, it, brokers, chance):
        self._it, self._brokers, self._chance = it, brokers, chance
        self.may_repeat = self.may_be_early = 0

    def _replica(self):
        return self._chance.choice(sorted(self._it.replicas))

    def _work_lost_by(self, name):
        if name.startswith(("fetcher", "frontier", "broker")):
            self.may_repeat += REPEATS_PER_LOSS

    def rescale(self):
        service = self._chance.choice(SERVICES)
        names = [service, f"{service}-2"]
        if absent := [name for name in names if name not in self._it.replicas]:
            self._it.add(absent[0])
            return f"added {absent[0]}"
        self._it.stop(name := self._chance.choice(names))
        return f"stopped {name}"

    def restart(self):
        self._it.stop(name := self._replica())
        self._it.add(name, keep_disk=True)
        return f"restarted {name}"

    def crash(self):
        self._it.kill(name := self._replica())
        self._it.add(name, keep_disk=(keep := self._chance.random() < 0.3))
        self._work_lost_by(name)
        return f"killed {name}, {'keeping' if keep else 'with'} its disk"

    def freeze(self):
        with self._it.frozen(name := self._replica()):
            time.sleep(2 * SESSION)
        self._work_lost_by(name)
        if name.startswith("fetcher"):
            self.may_be_early += HOSTS  # each queue can have had a request admitted
        return f"froze {name}"

    def outage(self):
        clean, seconds = self._chance.random() < 0.5, self._chance.choice((0, 3 * SESSION))
        broker = self._chance.choice(self._brokers)
        broker.stop() if clean else broker.kill()
        time.sleep(seconds)
        broker.start()
        self._work_lost_by("broker")
        return f"{'stopped' if clean else 'killed'} a broker for {seconds} s"

    def any(self):
        kinds = (self.rescale, self.restart, self.crash, self.freeze, self.outage)
        return self._chance.choices(kinds, weights=(3, 2, 5, 3, len(self._brokers)))[0]()


@contextmanager
def lone_broker(folder):
    with Broker(folder) as broker:
        yield [broker]


def run(folder, seed, count, kafka):
    chance, settings = random.Random(seed), {"politeness.delay": DELAY, "kafka.session_timeout": SESSION}
    with (
        kafka(folder / "kafka") as brokers,
        ClusterUnderTest(
            folder,
            ",".join(broker.address for broker in brokers),
            settings | {"kafka.partitions": 6, "kafka.replication_factor": len(brokers)},
            replicas=(*SERVICES, "fetcher-2", "status-2"),
        ) as it,
        GrowingSites(HOSTS) as web,
    ):
        job, faults, began = it.submit(*web.seeds), Faults(it, brokers, chance), time.monotonic()
        for _ in range(count):
            what = faults.any()
            print(f"{time.monotonic() - began:5.0f} s  {len(web.log):6} requests  {what}", flush=True)
            it.wait_until_ready() if chance.random() < 0.5 else time.sleep(chance.uniform(2, 4))
            if chance.random() < 0.7:  # otherwise the next fault lands on this one's recovery
                web.wait_for_progress(limit=120)
        web.stop_growing()
        it.finished(job, 180)
        lost, too_soon, repeated = web.audit(it)
    print(f"Seed {seed}: {count} faults, {len(web.log)} requests")
    print(f"URLs lost:          {lost}")
    print(f"Requests too soon:  {too_soon} (frozen fetchers allow {faults.may_be_early})")
    print(f"Requests repeated:  {repeated} (crashes allow {faults.may_repeat})")
    return not lost and too_soon <= faults.may_be_early and repeated <= faults.may_repeat


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--replicated", action="store_true", help="three brokers in place of one")
    options, folder, held = parser.parse_args(), Path(tempfile.mkdtemp(prefix="hostwise-chaos-")), False
    try:
        held = run(folder, options.seed, options.faults, replicated_brokers if options.replicated else lone_broker)
    finally:
        shutil.rmtree(folder) if held else print(f"A guarantee broke. The logs are in {folder}")
    sys.exit(0 if held else 1)


if __name__ == "__main__":
    main()
