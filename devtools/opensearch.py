"""A real single-node OpenSearch on loopback. `python -m devtools.opensearch [PORT]` runs one until Ctrl-C."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from devtools.maven import jars
from devtools.programs import ROOT, require

POM = ROOT / "scripts/opensearch-pom.xml"
START_TIMEOUT = 240
JVM_OPTIONS = "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch"
NOBODY = 65534


def distribution() -> Path:
    """The smallest one, which has no security plug-in."""
    return next(jars("opensearch", POM).glob("opensearch-*.zip"))


class OpenSearchServer:
    """Keeps its data and its port from one start to the next."""

    def __init__(self, port: int = 0) -> None:
        self.port = port
        self._process: subprocess.Popen[bytes] | None = None
        archive = distribution()
        # It refuses to run as root, and another user could not enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="opensearch-"))
        with zipfile.ZipFile(archive) as files:
            files.extractall(self._folder)
        self._home = next(self._folder.iterdir())
        for program in (self._home / "bin").iterdir():
            program.chmod(0o755)
        self._user = NOBODY if os.geteuid() == 0 else None
        for path in (self._folder, *self._folder.rglob("*")) if self._user else ():
            os.chown(path, NOBODY, NOBODY)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self._folder)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def start(self) -> Self:
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": 0,
            "node.portsfile": "true",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        java_home = require("java").resolve().parents[1]
        ports, log = self._home / "logs/http.ports", self._folder / "server.log"
        ports.unlink(missing_ok=True)
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [self._home / "bin/opensearch", *(f"-E{key}={value}" for key, value in settings.items())],
                env={"PATH": os.defpath, "OPENSEARCH_JAVA_HOME": str(java_home), "OPENSEARCH_JAVA_OPTS": JVM_OPTIONS},
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                user=self._user,
                group=self._user,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_TIMEOUT
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                self.port = int(ports.read_text().split()[0].rpartition(":")[2])
                self.call("GET", "/_cluster/health?wait_for_status=yellow")
                return self
            time.sleep(0.2)
        raise RuntimeError(f"OpenSearch did not start:\n{log.read_text()[-3000:]}")

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def call(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)

    def sources(self, index: str) -> list[dict[str, Any]]:
        """All that the index holds."""
        self.call("POST", f"/{index}/_refresh")
        return [hit["_source"] for hit in self.call("GET", f"/{index}/_search?size=10000")["hits"]["hits"]]


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), OpenSearchServer(int(sys.argv[1]) if sys.argv[1:] else 9200) as server:
        print(f"OpenSearch runs at {server.url}. Ctrl-C stops it and deletes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
