"""Runs what an installed release's containers would run, as local processes on a real broker."""

import base64
import json
import os
import re
import shlex
import subprocess
import sys
import urllib.request
import uuid
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import pytest
import yaml

from devtools.crawlers import SERVICES, until
from devtools.kubernetes import CHART, Cluster, pod_specs
from devtools.ports import reserve_port
from devtools.programs import ROOT, require
from devtools.web import Web, page
from support.api import Api

pytestmark = [pytest.mark.programs, pytest.mark.slow]

NAMESPACE = "crawl"


class Container:
    """Its file system is a folder with only its mounts in it, and its pod's IP is a loopback address."""

    def __init__(self, spec, pod, name, objects, folder):
        self.spec, self.address = spec, f"127.2.0.{SERVICES.index(name) + 1}"
        self.root = folder / f"{name}-{spec['name']}"
        self.log = self.root.with_suffix(".log")
        self.workdir = self.root / "read-only"
        self.workdir.mkdir(parents=True)
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in sorted(spec["volumeMounts"], key=lambda mount: mount["name"] == "settings"):
            volume, place = volumes.get(mount["name"], {}), Path(self._local(mount["mountPath"]))
            if "configMap" in volume:
                self._write_settings(place, objects[f"ConfigMap/{volume['configMap']['name']}"]["data"])
            else:
                source = folder / volume.get("persistentVolumeClaim", {}).get("claimName", f"{name}.{mount['name']}")
                source.mkdir(exist_ok=True)
                place.symlink_to(source)
        self.environment = {item["name"]: self._local(_value_of(item, objects)) for item in spec["env"]} | {
            "PATH": str(Path(sys.executable).parent),
            "TMPDIR": self._local("/tmp"),
            "HOSTWISE_METRICS__ADDRESS": self.address,
        }

    def _local(self, word):
        return f"{self.root}{word}" if word.startswith("/") else word

    def _write_settings(self, place, files):
        place.mkdir(parents=True)
        for name, text in files.items():
            settings = yaml.safe_load(text)
            for section in ("state", "output"):
                settings[section]["path"] = path = self._local(settings[section]["path"])
                if not Path(path).exists():
                    Path(path).touch()  # it is not mounted, so it cannot be used as a folder
            (place / name).write_text(yaml.safe_dump(settings))

    def start(self):
        with self.log.open("wb") as log:
            self.process = self._open(self.spec["command"] + self.spec["args"], stdout=log, stderr=log)
        return self.process

    def execute(self, words):
        """Like `kubectl exec`."""
        with self._open(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == 0, errors
        return output

    def _open(self, words, **options):
        return subprocess.Popen(list(map(self._local, words)), cwd=self.workdir, env=self.environment, **options)

    def port(self, name):
        return next(port["containerPort"] for port in self.spec["ports"] if port["name"] == name)

    def answers(self, path, port):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"http://{self.address}:{self.port(port)}{path}") as reply:
            return reply.read()
        return None


def _value_of(item, objects):
    if "value" in item:
        return item["value"]
    source = item["valueFrom"]["secretKeyRef"]
    return base64.b64decode(objects[f"Secret/{source['name']}"]["data"][source["key"]]).decode()


@pytest.fixture
def release(broker, tmp_path_factory):
    """Its notes and its objects."""
    settings = {
        "kafka": {
            "bootstrap_servers": broker.address,
            "topic_prefix": f"pods{uuid.uuid4().hex[:8]}",
            "partitions": 2,
            "connect_timeout": 30,
        },
        "http": {"allow_networks": ["127.1.0.0/16"]},
        "dns": {"hosts": {"*": None}},
        "politeness": {"delay": 0},
        "api": {"port": reserve_port()},
        "metrics": {"port": reserve_port()},
    }
    with Cluster(tmp_path_factory.mktemp("kubernetes")) as cluster:
        cluster.create_namespace(NAMESPACE)
        notes = cluster.helm("install", "hostwise", CHART, "--namespace", NAMESPACE, values={"settings": settings})
        return notes, cluster.objects(NAMESPACE, "deployments,statefulsets,configmaps,secrets")


def start_pods(objects, folder, cleanup):
    """All at once, as on a first install, so that they race to create the topics."""

    def start_all(kind):
        containers = {}
        for name, pod in pod_specs(objects).items():
            (spec,) = pod[kind]
            containers[name] = Container(spec, pod, name, objects, folder)
            cleanup.callback(cleanup.enter_context(containers[name].start()).kill)
        return containers

    for container in start_all("initContainers").values():
        assert container.process.wait(180) == 0, container.log.read_text()
    return start_all("containers")


def run_with_kcat(script, folder):
    path = os.pathsep.join([str(require("kcat").parent), os.defpath])
    subprocess.run(["bash", "-ec", script], env={"PATH": path}, cwd=folder, check=True, timeout=120)


def test_the_pods_start_crawl_and_stop_as_the_notes_and_the_manual_say(release, tmp_path):
    notes, objects = release
    with ExitStack() as cleanup, Web(lambda request: page("a") if request.target != "/robots.txt" else None) as web:
        pods = start_pods(objects, tmp_path, cleanup)
        assert set(pods) == set(SERVICES)
        for name, pod in pods.items():
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                request = pod.spec[probe]["httpGet"]
                until(partial(pod.answers, request["path"], request["port"]), f"{name}'s {probe}")
            assert b"hostwise_" in pod.answers("/metrics", "metrics")

        control, origin = pods["control"], web.origins[0]
        notes = notes.replace("https://example.org", origin)
        produce = re.search(r"echo .*\| kcat -P -b (\S+) -t (\S+)", notes)
        run_with_kcat(produce[0], tmp_path)
        until(lambda: "/a" in web.targets(), "the seed from the topic is crawled")

        manual = (ROOT / "docs/guides/operate-a-cluster.md").read_text().replace("https://example.org", origin)
        examples = re.search(r"```sh\nBROKERS=.*\n((?s:.*?))```", manual)[1]
        (tmp_path / "seeds.txt").write_text(f"{origin}/listed/\n")
        run_with_kcat(f"BROKERS={produce[1]} TOPIC={produce[2]}\n{examples}", tmp_path)
        wanted = {"/listed/a", "/news/a", "/docs/a"}
        until(lambda: wanted <= set(web.targets()), "the manual's seeds are crawled")

        job = control.execute(shlex.split(re.search(r"-c control -- (hostwise submit .*)", notes)[1])).split()[0]
        assert control.execute(shlex.split(re.search(r"-c control -- (hostwise dead-letters.*)", manual)[1])) == ""
        key = re.search(r"jsonpath={\.data\.(\S+)}", notes)[1]
        api = Api(control.port("api"), base64.b64decode(objects["Secret/hostwise"]["data"][key]).decode())
        assert {each["id"] for each in api.ok("GET", "/api/jobs")} == {"default", job}
        assert Api(api.port).send("GET", "/api/jobs").status == 401

        until(lambda: api.ok("GET", "/api/jobs/default")["state"] == "IDLE", "the standing job has no work left")
        for pod in pods.values():
            pod.process.terminate()
        for name, pod in pods.items():
            assert pod.process.wait(pod_specs(objects)[name]["terminationGracePeriodSeconds"]) == 0, pod.log.read_text()
            assert not list(pod.workdir.iterdir())

    files = (tmp_path / "hostwise-output/documents").glob("*.jsonl")
    documents = {
        (row["job"], row["url"]): row for file in files for row in map(json.loads, file.read_text().splitlines())
    }
    assert {(job, f"{origin}/a"), ("default", f"{origin}/a")} <= set(documents)
    assert documents["default", f"{origin}/news/"]["metadata"]["team"] == "press"
