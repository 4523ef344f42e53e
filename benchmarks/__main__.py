"""Prints the benchmarks as Markdown. Exits 1 if a crawl went wrong; a missed target is only reported."""

import argparse
import math
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import SkipTest

from benchmarks import embedded, on_kafka
from benchmarks.contenders import CONTENDERS, WITH_MAIN_CONTENT
from benchmarks.races import WORKLOADS, Bench, race, race_on_real_pages, race_when_warm
from benchmarks.report import Report
from benchmarks.usage import SERVER_CORE, Failed, pinned

ALL_CONTENDERS = (*CONTENDERS, *WITH_MAIN_CONTENT)
MEASURES: dict[str, Callable[[Bench], None]] = {
    "start-up": embedded.start_up,
    "real": race_on_real_pages,
    **{name: partial(race, name) for name in WORKLOADS},
    "warm": race_when_warm,
    "kafka": on_kafka.cost,
    "kafka-chain": on_kafka.chain,
    "ceiling": embedded.ceiling,
    "cores": partial(embedded.cores, "large"),
    "cores-small": partial(embedded.cores, "small"),
    "million": embedded.million,
    "ten-million": embedded.ten_million,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        choices=[*MEASURES, *ALL_CONTENDERS],
        metavar="NAME",
        help=f"measures, in the order given ({', '.join(MEASURES)}), and contenders ({', '.join(ALL_CONTENDERS)}); "
        "all of a kind if none is named",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every workload (default 1)")
    parser.add_argument("--pages", type=Path, help="real pages: JSON lines with `html`, as for benchmarks.extraction")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that servers and crawlers are ended too
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # the broad crawl has thousands of sockets
    contenders = [name for name in ALL_CONTENDERS if name in options.only] or ALL_CONTENDERS
    bench = Bench(options.scale, contenders, report := Report(options.scale), options.pages)
    try:
        with pinned(SERVER_CORE):  # watching a crawler must take nothing from its core
            for name in [name for name in options.only if name in MEASURES] or MEASURES:
                try:
                    MEASURES[name](bench)
                except (Failed, AssertionError, SkipTest, subprocess.SubprocessError) as error:
                    report.fail(name, error)
    except KeyboardInterrupt:
        return 130
    finally:
        report.summarise()
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
