"""Runs one crawler over one site, and checks its work before it gives any figure."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sites import Hit, Site, page_hits
from benchmarks.usage import ONE_CORE, Failed, Watched
from devtools.crawlers import HOSTWISE, SETTINGS, Crawler, flags
from devtools.maven import jars
from devtools.programs import INSTALL_TIMEOUT, TOOLS, locked, require

PEERS = Path(__file__).with_name("peers")
REQUIREMENTS = PEERS / "requirements.txt"
CONTENDERS = ("hostwise", "scrapy", "scrapy-tuned", "colly", "crawlee", "stormcrawler", "bare")
WITH_MAIN_CONTENT = ("hostwise-markdown", "scrapy-trafilatura")
_COLLY = "github.com/gocolly/colly/v2@v2.3.0"
# Every host serves the same pages, and revisit records would spare Hostwise most of its writing.
HOSTWISE_SETTINGS = SETTINGS | {
    "politeness.connections": 8,
    "defaults.embeds": False,
    "defaults.render": "never",
    "output.dedup": False,
}
HOSTWISE_SETTINGS["documents.markdown"] = False  # the other crawlers do not look for main content either


@dataclass(frozen=True)
class Run:
    finished: bool
    started: float
    seconds: float
    cpu: float
    megabytes: float
    server_cpu: float
    hits: list[Hit]

    @property
    def pages(self) -> int:
        return len(page_hits(self.hits))

    @property
    def rate(self) -> float:
        return self.pages / self.seconds

    @property
    def pages_per_cpu_second(self) -> float:
        return self.pages / self.cpu


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="hostwise-bench-") as folder:
        yield Path(folder)


def run(
    contender: str,
    site: Site,
    *,
    limit: float = 180,
    cores: Sequence[int] = ONE_CORE,
    settings: Mapping[str, object] = {},
) -> Run:
    """A crawl that outlasts the limit is cut off there. `settings` are for Hostwise."""
    with scratch() as folder:
        (folder / "seeds.txt").write_text("\n".join(site.seeds))
        trust = {"SSL_CERT_FILE": str(site.ca_file)} if site.ca_file else {}
        if is_ours := contender.startswith("hostwise"):
            own_trust = {"http.ca_file": str(site.ca_file)} if site.ca_file else {}
            markdown = {"documents.markdown": contender in WITH_MAIN_CONTENT}
            command = hostwise_crawl(
                "--seeds", "seeds.txt", settings={**own_trust, **markdown, **site.settings, **settings}
            )
        else:
            command = [*_peer(contender), "seeds.txt"]
        site.take_hits()
        server_cpu = site.server.sample().cpu
        with Watched(command, folder, cores, trust) as crawl:
            finished = crawl.wait(limit)
        hits, server_cpu = site.take_hits(), site.server.sample().cpu - server_cpu
        site.check(hits, finished=finished)
        if finished and is_ours:
            check_output(Crawler(folder), site)
        elif finished and contender != "bare":
            lines = (folder / "documents.jsonl").read_bytes().splitlines()
            _check_documents({row["url"]: row for row in map(json.loads, lines)}, site)
    return Run(finished, crawl.started, crawl.seconds, crawl.cpu, crawl.megabytes, server_cpu, hits)


def hostwise_crawl(*words: object, settings: Mapping[str, object] = {}) -> list[object]:
    return [*HOSTWISE, "crawl", "--out", "out", *words, *flags(HOSTWISE_SETTINGS | dict(settings))]


def check_output(crawler: Crawler, site: Site) -> None:
    responses = {record.url for record in crawler.records() if record.type == "response" and record.payload}
    if missing := site.pages - responses:
        raise Failed(f"{len(missing)} not in the WARC files, such as {min(missing)}")
    _check_documents(crawler.documents(), site)


def _check_documents(documents: Mapping[str, Mapping[str, str]], site: Site) -> None:
    missing = site.pages - {url for url, document in documents.items() if document["title"] and document["text"]}
    if len(missing) > site.may_be_empty * len(site.pages):
        raise Failed(f"{len(missing)} without a title and text, such as {min(missing)}")


def _peer(contender: str) -> list[object]:
    if contender == "bare":  # on the very libraries that Hostwise uses
        return [sys.executable, PEERS / "bare_loop.py"]
    if contender == "stormcrawler":
        return _stormcrawler()
    if contender == "crawlee":
        return [_peers_python(), PEERS / "crawlee_peer.py"]
    if contender == "colly":
        return [_colly()]
    return [_peers_python(), PEERS / "scrapy_peer.py", contender.partition("-")[2] or "documented"]


def _colly() -> Path:
    folder = TOOLS / "peers/colly"
    with locked("peers"):
        shutil.copytree(PEERS / "colly", folder, dirs_exist_ok=True)
        steps = [] if (folder / "go.sum").exists() else ["mod init peer", f"get {_COLLY}"]
        for step in (*steps, "build -mod=mod -buildvcs=false -o peer ."):
            subprocess.run([require("go"), *step.split()], cwd=folder, check=True, capture_output=True)
    return folder / "peer"


def _stormcrawler() -> list[object]:
    """Compiled beforehand, so that the compiler's time is not counted."""
    source, classes = PEERS / "stormcrawler", TOOLS / "stormcrawler/classes"
    path = f"{jars('stormcrawler', source / 'pom.xml')}/*:{source}:{classes}"
    subprocess.run([require("javac"), "-proc:none", "-cp", path, "-d", classes, source / "Peer.java"], check=True)
    return [require("java"), "-Xmx1g", "-Djava.io.tmpdir=.", "-Dstorm.local.hostname=localhost", "-cp", path, "Peer"]


def _peers_python() -> Path:
    """An environment of their own, made once for each set of pins and version of Python."""
    digest = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()
    folder = TOOLS / "peers" / digest[:12]
    with locked("peers"):
        if not (folder / "installed").exists():
            print("Installing Scrapy and Crawlee into .tools/peers", file=sys.stderr)
            install = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", "-r", REQUIREMENTS]
            for command in ([sys.executable, "-m", "venv", "--clear", folder], install):
                subprocess.run(command, check=True, stdout=sys.stderr, timeout=INSTALL_TIMEOUT)
            (folder / "installed").touch()
    return folder / "bin/python"
