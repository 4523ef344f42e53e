"""Helm, and a real Kubernetes API server on loopback. No pod runs until a node joins it."""

import json
import os
import secrets
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from devtools.ports import reserve_port
from devtools.programs import ROOT, require

CHART = ROOT / "deploy/k8s/chart"
START_TIMEOUT = 120

Object = dict[str, Any]


class Refused(Exception):
    """A command failed or warned. The text is what it printed."""


def render_text(values: Mapping[str, Any] = {}, *, release: str = "hostwise", namespace: str = "hostwise") -> str:
    """The chart's output, with no cluster involved."""
    command = [require("helm"), "template", release, CHART, "--namespace", namespace, "--values", "-"]
    with TemporaryDirectory() as home:
        return _run(command, Path(home), json.dumps(values))


def render(values: Mapping[str, Any] = {}, **names: str) -> dict[str, Object]:
    """The chart's objects by `Kind/name`."""
    return by_name(list(yaml.load_all(render_text(values, **names), yaml.CSafeLoader)))


def by_name(objects: list[Object]) -> dict[str, Object]:
    return {f"{item['kind']}/{item['metadata']['name']}": item for item in objects if item}


def pod_specs(objects: Mapping[str, Object]) -> dict[str, Object]:
    """By component, such as `fetcher`."""
    templates = [item["spec"]["template"] for item in objects.values() if item["kind"] in ("Deployment", "StatefulSet")]
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod["spec"] for pod in templates}


class Client:
    """Every command fails on a warning, and every namespace enforces the `restricted` profile."""

    def __init__(self, folder: Path) -> None:
        """The folder holds `kubeconfig`."""
        self._folder = folder

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return _run([require("kubectl"), "--warnings-as-errors", *arguments], self._folder, stdin)

    def helm(self, *arguments: str | Path, values: Mapping[str, Any] | None = None) -> str:
        given = [] if values is None else ["--values", "-"]
        return _run([require("helm"), *arguments, *given], self._folder, json.dumps(values))

    def create_namespace(self, name: str) -> str:
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        return name

    def create(self, item: Object) -> None:
        self.kubectl("create", "--filename", "-", stdin=json.dumps(item))

    def objects(self, namespace: str, kinds: str) -> dict[str, Object]:
        """By `Kind/name`. Kinds are separated by commas."""
        return by_name(json.loads(self.kubectl("get", kinds, "--namespace", namespace, "--output", "json"))["items"])


class Cluster(Client):
    """An API server and its etcd."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.token = secrets.token_hex(16)
        self.port = reserve_port()
        self._url = f"https://127.0.0.1:{self.port}"
        self._certificate = folder / "certs/apiserver.crt"
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._start_api_server(self._start_etcd())
            (self._folder / "kubeconfig").touch(0o600)
            server = {"server": self._url, "certificate-authority": str(self._certificate)}
            (self._folder / "kubeconfig").write_text(self.kubeconfig(server))
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start_etcd(self) -> str:
        clients, peers = (f"http://127.0.0.1:{reserve_port()}" for _ in range(2))
        self._spawn(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        return clients

    def _start_api_server(self, etcd: str) -> None:
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        (self._folder / "accounts.key").write_bytes(key)
        (self._folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        server = self._spawn(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--kubelet-preferred-address-types=Hostname",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--service-account-issuer={self._url}",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
        )
        deadline = time.monotonic() + START_TIMEOUT
        while not self._is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                log = (self._folder / "kube-apiserver.log").read_text()
                raise RuntimeError(f"kube-apiserver did not start:\n{log[-2000:]}")
            time.sleep(0.2)

    def _is_ready(self) -> bool:
        request = urllib.request.Request(f"{self._url}/readyz", headers={"Authorization": f"Bearer {self.token}"})
        with suppress(OSError):
            tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self._certificate))
            with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request, timeout=5):
                return True
        return False

    def start_controllers(self) -> None:
        common = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        self._spawn("kube-scheduler", *common)
        accounts = ("--service-account-private-key-file=accounts.key", f"--root-ca-file={self._certificate}")
        self._spawn("kube-controller-manager", *common, *accounts, "--node-monitor-grace-period=10m")

    def kubeconfig(self, server: Object) -> str:
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        return json.dumps(config)

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self._folder / f"{program}.log").open("wb") as log:
            command = [require(program), *arguments]
            process = subprocess.Popen(command, cwd=self._folder, env={}, stdout=log, stderr=log)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process


def _run(command: list[str | Path], home: Path, stdin: str) -> str:
    """In an environment of its own, so that the developer's real clusters are out of reach."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "KUBECONFIG": str(home / "kubeconfig")}
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=1800)
    if done.returncode or "warning" in done.stderr.lower():  # Helm has no --warnings-as-errors
        raise Refused(done.stderr)
    return done.stdout
