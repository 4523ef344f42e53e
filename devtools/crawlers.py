"""The `hostwise` command driven from outside, embedded or as services on a broker, with one way to use both."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from collections import namedtuple
from concurrent.futures import wait
from contextlib import suppress

import yaml
from confluent_kafka.admin import AdminClient
from warcio.archiveiterator import ArchiveIterator

from devtools.ports import reserve_port
from hostwise_config.settings_loading import settings_from
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.topics import create_topics

HOSTWISE = (sys.executable, "-m", "hostwise_cli")
SERVICES = ("control", "status", "frontier", "fetcher", "parser", "archiver")
OFFLINE = {"dns.hosts": {"*": None}, "http.allow_networks": ["127.0.0.0/8"]}  # a test maps the names that it uses
SETTINGS = OFFLINE | {"metrics.port": 0, "politeness.delay": 0, "retry.delay": 0.2}

Record = namedtuple("Record", "file type url fields payload")


def until(condition, what, limit=60, pause=0.05):
    """Polls, and returns the first true value."""
    began = time.monotonic()
    while True:
        if value := condition():
            return value
        if time.monotonic() - began > limit:
            raise AssertionError(f"gave up after {limit} s, waiting until {what}")
        time.sleep(pause)


def flags(settings):
    words = []
    for key in settings:
        words += ["--set", key + "=" + json.dumps(settings[key])]
    return words


class Process(subprocess.Popen):
    """In a group of its own, with its standard error in a file."""

    def __init__(self, words, log, **options):
        self.log = log
        with log.open("ab") as sink:
            super().__init__(
                [*HOSTWISE, *map(str, words)],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
                **options,
            )

    @property
    def said(self):
        return self.log.read_text(errors="replace")

    def signal_group(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def end(self):
        self.signal_group(signal.SIGKILL)
        self.wait()

    def finish(self, status=0, limit=90):
        try:
            assert self.wait(limit) == status, f"exit {self.returncode}: {self.said[-3000:]}"
        finally:
            self.end()
        return self


class Crawler:
    """`start` begins a job and `crawl` also waits for it. `run` is any other command, aimed at the same crawl."""

    def __init__(self, folder, settings=None, env=None):
        self.folder, self.out = folder, folder / "out"
        self.settings, self.env = SETTINGS | (settings or {}), os.environ | (env or {})
        self._processes = []
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.end()

    def spawn(self, *words, settings=None, name=None):
        log = self.folder / f"{name or words[0]}-{len(self._processes)}.log"
        words = (*words, *flags(self.settings | (settings or {})))
        self._processes.append(Process(words, log, cwd=self.folder, env=self.env))
        return self._processes[-1]

    def job_file(self, job):
        path = self.folder / f"job-{uuid.uuid4().hex[:8]}.yaml"
        path.write_text(yaml.safe_dump(job))
        return path

    def start(self, *words, job=None):
        return self.spawn(*self._start_words, *words, *(("--job", self.job_file(job)) if job else ()))

    def crawl(self, *words, job=None, status=0, limit=90):
        return self.start(*words, job=job).finish(status, limit)

    def run(self, *words, status=0):
        where = self._where if words[0] in ("urls", "log", "report", "explain", "jobs", "export") else ()
        command = [*HOSTWISE, *map(str, (*words, *where)), *flags(self.settings)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=self.env, timeout=120)
        assert done.returncode == status, f"exit {done.returncode}: {done.stderr[-3000:]}"
        return done

    def urls(self, *words):
        return {row["url"]: row for row in map(json.loads, self.run("urls", *words).stdout.splitlines())}

    def explain(self, url, *words):
        return json.loads(self.run("explain", url, "--json", *words).stdout.splitlines()[0])

    def show(self, job):
        return json.loads(self.run("jobs", "show", job).stdout)

    def documents(self):
        """From closed files, by URL."""
        files = sorted((self.out / "documents").glob("*.jsonl"))
        return {row["url"]: row for file in files for row in map(json.loads, file.read_bytes().splitlines())}

    def records(self):
        """From closed files, with their digests checked."""
        for file in sorted((self.out / "warc").glob("*.warc.gz")):
            with file.open("rb") as stream:
                for record in ArchiveIterator(stream, check_digests="raise"):
                    fields = dict(record.rec_headers.headers)
                    payload = record.content_stream().read()
                    yield Record(file.name, record.rec_type, fields.get("WARC-Target-URI"), fields, payload)

    def archived(self):
        return {record.url for record in self.records() if record.type in ("response", "revisit")}


class Embedded(Crawler):
    def __init__(self, folder, settings=None, env=None):
        super().__init__(folder, settings, env)
        self._where = ("--out", self.out)
        self._start_words = ("crawl", *self._where)


class Cluster(Crawler):
    """Entering it creates the topics and starts the replicas. A replica is named like `fetcher`, `fetcher-2`,
    `parser+archiver` or `all`."""

    _where = ()
    _start_words = ("submit", "--wait")

    def __init__(self, folder, address, settings=None, env=None, replicas=("all",)):
        port = reserve_port()
        own = {
            "kafka.bootstrap_servers": address,
            "kafka.topic_prefix": f"test{uuid.uuid4().hex[:8]}",
            "kafka.partitions": 3,
            # Both outlast a stall of the machine. A test gives a short session to the replica that it kills.
            "kafka.session_timeout": 20,
            "kafka.connect_timeout": 30,
            "output.path": str(folder / "out"),
            "api.port": port,
            "api.url": f"http://127.0.0.1:{port}",
            "secrets.key": "a key for tests",
        }
        super().__init__(folder, own | (settings or {}), env)
        self.replicas, self.metrics_ports, self._first = {}, {}, replicas

    def __enter__(self):
        try:
            self._create_topics()
            for name in self._first:
                self.add(name)
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _create_topics(self):
        """As `hostwise topics create` does, without the cost of another process."""
        wanted = {key: value for key, value in self.settings.items() if key.startswith(("kafka.", "politeness."))}
        create_topics(settings_from(wanted))

    def delete_topics(self):
        """A broker that many tests share would slow down with every partition that they left on it."""
        admin = AdminClient({"bootstrap.servers": self.settings["kafka.bootstrap_servers"], "log_level": 0})
        wait(admin.delete_topics([self.topic(topic) for topic in Topic], operation_timeout=0).values())

    def topic(self, name):
        return f"{self.settings['kafka.topic_prefix']}.{name}"

    def add(self, name, settings=None, *, keep_disk=False):
        state = self.folder / f"state-{name}"
        if not keep_disk:
            shutil.rmtree(state, ignore_errors=True)
        self.metrics_ports[name] = reserve_port()
        own = {"state.path": str(state), "metrics.port": self.metrics_ports[name], "metrics.address": "127.0.0.1"}
        services = name.partition("-")[0].split("+")
        self.replicas[name] = self.spawn("run", *services, settings=own | (settings or {}), name=name)

    def stop(self, name):
        self.replicas[name].terminate()
        self.replicas.pop(name).finish()

    def kill(self, name):
        self.replicas.pop(name).end()

    def get(self, name, path):
        """A probe's or the metrics' text, or None if it is not 200."""
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{self.metrics_ports[name]}{path}") as reply:
            return reply.read().decode()
        return None

    def wait_until_ready(self):
        for name, process in self.replicas.items():
            until(lambda: process.poll() is not None or self.get(name, "/readyz"), f"{name} is ready")  # noqa: B023
            assert process.poll() is None, process.said[-3000:]
