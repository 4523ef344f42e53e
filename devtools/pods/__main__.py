"""Installs the chart under the `restricted` profile, and crawls through a lost pod and an upgrade."""

import base64
import io
import json
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from confluent_kafka import Producer

from devtools.broker import Broker
from devtools.crawlers import SERVICES, Crawler, until
from devtools.growing_sites import GrowingSites
from devtools.image import Builder, has_engine
from devtools.kubernetes import CHART, Refused
from devtools.pods.kind import KindNode
from devtools.pods.node import Node
from devtools.pods.qemu import QemuNode
from devtools.ports import is_free, reserve_port
from devtools.programs import require_from_conda

NAMESPACE = "crawl"
DELAY = 2
HOSTS = 3
LIMIT = 1500  # seconds for each step. An emulated node is some twenty times slower than a real one
BEGAN = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - BEGAN:5.0f} s  {text}", flush=True)


class Release:
    def __init__(self, node: Node, values: dict) -> None:
        self.node, self.values = node, values

    def kubectl(self, *words: str) -> str:
        return self.node.client.kubectl("--namespace", NAMESPACE, *words)

    def helm(self, *words: str | Path, values: dict | None = None) -> str:
        return self.node.client.helm(*words, "--namespace", NAMESPACE, "--timeout", f"{LIMIT}s", values=values)

    def install(self) -> None:
        self.node.client.create_namespace(NAMESPACE)
        on_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [self.node.name]}
        for number, mode in enumerate(("ReadWriteMany", "ReadWriteOnce", "ReadWriteOnce")):
            spec = {
                "storageClassName": "local",
                "capacity": {"storage": "20Gi"},
                "accessModes": [mode],
                "local": {"path": f"/volumes/{number}"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
            }
            named = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"local-{number}"}}
            self.node.client.create(named | {"spec": spec})
        self.helm("install", "hostwise", CHART, "--wait", values=self.values)

    def pods(self, component: str) -> list[dict]:
        pods = self.node.client.objects(NAMESPACE, "pods").values()
        return [pod for pod in pods if pod["metadata"]["labels"]["app.kubernetes.io/component"] == component]

    def job_state(self) -> str | None:
        token = base64.b64decode(self.kubectl("get", "secret", "hostwise", "--output=jsonpath={.data.api-token}"))
        url = f"http://{self.pods('control')[0]['status']['podIP']}:8080/api/jobs/default/progress"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token.decode()}"})
        request.set_proxy(urlsplit(self.node.proxy_url).netloc, "http")
        with suppress(OSError), urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)["state"]
        return None

    def has_open_files(self) -> bool:
        return bool(self._in_archiver("find /output -name '*.open'").strip())

    def copy_output(self, folder: Path) -> None:
        packed = base64.b64decode(self._in_archiver("tar -cC /output warc documents | base64"))
        with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
            tar.extractall(folder, filter="data")

    def _in_archiver(self, script: str) -> str:
        return self.kubectl("exec", "deployment/hostwise-archiver", "--container=archiver", "--", "sh", "-c", script)


def chart_values(image: str, broker: str, sites: list[str]) -> dict:
    repository, _, tag = image.rpartition(":")
    small = {"resources": {"requests": {"cpu": "50m"}}}
    own_volume = small | {"volume": {"storageClass": "local"}}
    return {service: own_volume if service in ("status", "frontier") else small for service in SERVICES} | {
        "image": {"repository": repository, "tag": tag, "pullPolicy": "Never"},
        "output": {"storageClass": "local"},
        "settings": {
            "kafka": {"bootstrap_servers": broker, "partitions": 2, "connect_timeout": 60},
            "politeness": {"delay": DELAY},
            "http": {"allow_networks": [site.partition(":")[0] for site in sites]},
        },
    }


def start_prometheus(node: Node) -> str:
    """With the job that most Prometheus set-ups have: the pods whose annotations ask for it."""
    scrape, port = (f"__meta_kubernetes_pod_annotation_prometheus_io_{name}" for name in ("scrape", "port"))
    job = {
        "job_name": "pods",
        "scrape_interval": "30s",
        "scrape_timeout": "25s",
        "proxy_url": node.proxy_url,
        "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": str(node.folder / "kubeconfig")}],
        "relabel_configs": [
            {"source_labels": [scrape], "regex": "true", "action": "keep"},
            {"source_labels": ["__meta_kubernetes_pod_ip", port], "separator": ":", "target_label": "__address__"},
            {"source_labels": ["__meta_kubernetes_pod_label_app_kubernetes_io_component"], "target_label": "component"},
        ],
    }
    (node.folder / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{reserve_port()}"
    program = require_from_conda("prometheus")  # Debian's build cannot ask Kubernetes for its targets
    command = [program, "--config.file=prometheus.yaml", "--storage.tsdb.path=metrics"]
    with (node.folder / "prometheus.log").open("wb") as log:
        server = subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=node.folder, stderr=log)
    node.cleanup.enter_context(server)
    node.cleanup.callback(server.kill)
    until(lambda: server.poll() is not None or not is_free(int(address.partition(":")[2])), "Prometheus listens")
    assert server.poll() is None, (node.folder / "prometheus.log").read_text()
    return f"http://{address}/api/v1/query"


def components(prometheus: str, query: str) -> set[str]:
    with urllib.request.urlopen(f"{prometheus}?{urlencode({'query': query})}", timeout=30) as reply:
        return {series["metric"]["component"] for series in json.load(reply)["data"]["result"]}


def crawl(release: Release, web: GrowingSites, broker: Broker) -> None:
    prometheus = start_prometheus(release.node)
    producer = Producer({"bootstrap.servers": broker.address, "log_level": 0})
    for origin in web.origins:
        producer.produce("hostwise.seeds", f"{origin}/")
    assert producer.flush(60) == 0
    web.wait_for_progress(limit=LIMIT)
    say(f"seeds from the topic are being crawled: {len(web.log)} requests")

    release.kubectl("delete", "pod", release.pods("fetcher")[0]["metadata"]["name"])
    web.wait_for_progress(limit=LIMIT)
    say(f"a fetcher pod was deleted, and the crawl goes on: {len(web.log)} requests")

    release.values["settings"]["http"]["user_agent"] = "upgraded"
    release.helm("upgrade", "hostwise", CHART, "--wait", values=release.values)
    web.wait_for_progress(limit=LIMIT)
    assert web.log[-1].headers["User-Agent"] == "upgraded"
    say(f"helm upgrade replaced every pod, and the crawl goes on: {len(web.log)} requests")

    until(lambda: components(prometheus, "up == 1") == set(SERVICES), "every service is scraped", LIMIT, pause=5)
    assert components(prometheus, "max_over_time(hostwise_fetcher_requests_total[1h]) > 0") == {"fetcher"}
    say("Prometheus found and scraped all six services")

    web.stop_growing()
    until(lambda: release.job_state() == "IDLE" and not release.has_open_files(), "the crawl ends", LIMIT, pause=5)


def test(node: Node, image: str, archive: Path) -> bool:
    web = node.cleanup.enter_context(GrowingSites(HOSTS))
    sites = [node.forward(address, web.port) for address in web.addresses]
    web.origins = [f"http://{site}" for site in sites]
    inside = node.forward("127.0.0.1", port := reserve_port())
    broker = node.cleanup.enter_context(Broker(node.folder / "broker", forwarded=(port, inside)))
    node.start(archive)
    say(f"the node is ready, by {type(node).__name__}")
    release = Release(node, chart_values(image, inside, sites))
    try:
        release.install()
        say("helm install: six services are ready under the restricted profile")
        crawl(release, web, broker)
        release.copy_output(node.folder / "out")
        audit = web.audit(Crawler(node.folder, {"politeness.delay": DELAY}))
        say(f"the crawl ended after {len(web.log)} requests")
        say(f"helm test: {release.helm('test', 'hostwise', '--logs').split('POD LOGS')[-1].strip().splitlines()[-1]}")
    except (AssertionError, Refused):
        print(release.kubectl("get", "pods,events"), file=sys.stderr)
        selector = ("--selector=app.kubernetes.io/name=hostwise", "--max-log-requests=20")
        print(release.kubectl("logs", *selector, "--all-containers", "--ignore-errors", "--prefix"), file=sys.stderr)
        raise
    pods = [pod for service in SERVICES for pod in release.pods(service)]
    restarts = 0
    for pod in pods:
        for status in filter(lambda each: each["restartCount"], pod["status"]["containerStatuses"]):
            restarts, name = restarts + status["restartCount"], pod["metadata"]["name"]
            say(f"{name} restarted: {status['lastState']}")
            with suppress(Refused):
                print(release.kubectl("logs", name, "--container", status["name"], "--previous"), file=sys.stderr)
    if restarts:
        print(release.kubectl("get", "events"), file=sys.stderr)
    say(f"{audit.lost} pages lost, {audit.too_soon} requests early, {audit.repeated} repeated, {restarts} restarts")
    return not (audit.lost or audit.too_soon or restarts)


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the guest and the servers are ended too
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hostwise-pods-")))
        builder = Builder.found()
        if "--no-build" not in sys.argv:
            builder.build()
        image = builder.save(archive := folder / "image.tar")
        node = (KindNode if has_engine("docker") else QemuNode)(folder, cleanup)
        return 0 if test(node, image, archive) else 1


if __name__ == "__main__":
    sys.exit(main())
