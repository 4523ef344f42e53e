"""A node in Docker, by kind."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

from devtools.kubernetes import Client
from devtools.pods.node import Node
from devtools.programs import require

_CLUSTER = "hostwise-test"
_PROXY_PORT = 8888


def _output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class KindNode(Node):
    name = f"{_CLUSTER}-control-plane"

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(folder, cleanup)
        self._kind, self.client = require("kind"), Client(folder)
        where = ("--name", _CLUSTER, "--kubeconfig", folder / "kubeconfig")
        _output(self._kind, "create", "cluster", *where, "--wait", "5m")
        cleanup.callback(_output, self._kind, "delete", "cluster", *where)
        network = json.loads(_output("docker", "inspect", self.name))[0]["NetworkSettings"]["Networks"]["kind"]
        self._gateway, self.proxy_url = network["Gateway"], f"http://{network['IPAddress']}:{_PROXY_PORT}"
        self._addresses: dict[int, int] = {}

    def forward(self, address: str, port: int) -> str:
        # Each server gets an address of its own inside the node, since politeness goes by host.
        number = len(self._addresses) + 1
        self._addresses[number] = relay = 20_000 + number
        listen = f"TCP-LISTEN:{relay},bind={self._gateway},fork,reuseaddr"
        process = self.cleanup.enter_context(subprocess.Popen([require("socat"), listen, f"TCP:{address}:{port}"]))
        self.cleanup.callback(process.kill)
        rule = f"-t nat -A PREROUTING -d 10.0.2.{100 + number} -p tcp -j DNAT --to-destination {self._gateway}:{relay}"
        _output("docker", "exec", self.name, "iptables", *rule.split())
        return f"10.0.2.{100 + number}:{port}"

    def start(self, image_archive: Path) -> None:
        _output(self._kind, "load", "image-archive", "--name", _CLUSTER, image_archive)
        script = f"""mkdir -p /volumes/0 /volumes/1 /volumes/2 /volumes/3
            apt-get update && apt-get install --yes tinyproxy-bin
            echo 'Port {_PROXY_PORT}' > /proxy.conf && tinyproxy -c /proxy.conf"""
        _output("docker", "exec", self.name, "sh", "-ec", script)
