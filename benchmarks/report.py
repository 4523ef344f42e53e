"""Markdown, printed as the figures come in."""

import os
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.contenders import REQUIREMENTS
from benchmarks.usage import CORES


@dataclass(frozen=True)
class Target:
    measure: str
    form: str
    must: float
    aim: float | None = None
    lower_is_better: bool = False

    def verdict(self, result: float) -> str:
        def reaches(goal: float) -> bool:
            return result <= goal if self.lower_is_better else result >= goal

        if not reaches(self.must):
            return "**missed**"
        return "aim met" if self.aim and reaches(self.aim) else "met"


class Report:
    def __init__(self, scale: float) -> None:
        self.failures = 0
        self._results: list[tuple[Target, float]] = []
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        peers = re.findall(r"(?im)^(scrapy|crawlee)==(.*)", REQUIREMENTS.read_text())
        versions = [*((name, version(name)) for name in ("hostwise", "aiohttp", "lxml")), *peers]
        print("# Benchmarks", flush=True)
        self.say(
            f"{model[1] if model else platform.machine()}, {len(CORES)} cores, {memory:.0f} GiB, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f} at the start. "
            f"Python {platform.python_version()}, {', '.join(map(' '.join, versions))}. Scale {scale:g}."
        )
        self.say(
            "One run each, on loopback. Time, CPU and peak memory count the whole process tree and its start-up. "
            "Hostwise writes WARC files, documents and durable state; the bare loop writes nothing; "
            "the others write documents. Crawlers have one core, and the server another, except where noted."
        )

    def say(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def table(self, *columns: str) -> None:
        print()
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    def fail(self, name: str, error: Exception) -> None:
        self.failures += 1
        self.say(f"**Failed**, {name}: {error}\n")

    def result(self, target: Target, value: float) -> None:
        self._results.append((target, value))
        self.say(f"{target.measure}: {target.form.format(value)} ({target.verdict(value)}).")

    def summarise(self) -> None:
        self.say("## Targets")
        self.table("Measure", "Result", "Must reach", "Aim", "Verdict")
        for target, value in self._results:
            figures = ("" if n is None else target.form.format(n) for n in (value, target.must, target.aim))
            self.row(target.measure, *figures, target.verdict(value))
