"""A real single-node Apache Kafka broker on loopback."""

import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from devtools.maven import jars
from devtools.ports import reserve_port
from devtools.programs import ROOT, require

POM = ROOT / "scripts/kafka-pom.xml"
LONE_BROKER = ROOT / "deploy/k8s/chart/files/lone-broker.sh"
START_TIMEOUT = 180
STARTED = b"Kafka Server started"
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")

JVM_OPTIONS = (
    *("-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)

PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "controlled.shutdown.enable": "false",  # on a lone broker it can leave transactions hanging: see docs/kafka.md
    # What takes minutes in production takes a second, so that tests can wait for it.
    "broker.heartbeat.interval.ms": 500,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
    "log.segment.delete.delay.ms": 1000,
    # Hundreds of small partitions in a small heap.
    "log.index.size.max.bytes": 262_144,
    "log.cleaner.dedupe.buffer.size": 16_777_216,
}


class Broker:
    """Keeps its data in `folder`, and its ports, from one start to the next.

    `address` is always plain. `sasl_users` (name to password) adds `sasl_address`, which takes PLAIN, OAUTHBEARER
    and both SCRAM mechanisms. `tls` adds `tls_address`, signed by `ca_file`. Both together add `sasl_tls_address`.
    `forwarded` adds a plain port for clients in another network, with the address by which they reach it.
    """

    lone = True
    """Whether it is its own controller."""

    def __init__(
        self,
        folder: Path,
        *,
        properties: Mapping[str, object] = {},
        sasl_users: Mapping[str, str] = {},
        tls: bool = False,
        port: int | None = None,
        forwarded: tuple[int, str] | None = None,
    ) -> None:
        self.folder = folder.resolve()
        self.log = self.folder / "broker.log"
        self.config = self.folder / "server.properties"
        self.ca_file = self.folder / "ca.pem"
        self._sasl_users = sasl_users
        self._process: subprocess.Popen[bytes] | None = None
        self._listeners: dict[str, str] = {}
        self.address = self._listen("PLAINTEXT", port)
        self.sasl_address = self._listen("SASL_PLAINTEXT") if sasl_users else None
        self.tls_address = self._listen("SSL") if tls else None
        self.sasl_tls_address = self._listen("SASL_SSL") if sasl_users and tls else None
        self._listen("CONTROLLER")
        self._advertised = dict(self._listeners)
        if forwarded:
            self._listen("FORWARDED", forwarded[0])
            self._advertised["FORWARDED"] = forwarded[1]

        self.folder.mkdir(parents=True, exist_ok=True)
        merged = {
            **PROPERTIES,
            "log.dirs": self.folder / "data",
            **self._listener_properties(),
            **self._sasl_properties(),
            **(self._issue_certificate() if tls else {}),
            **properties,
        }
        self.config.write_text("".join(f"{key}={_escaped(value)}\n" for key, value in merged.items()), "ascii")

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        assert self._process, "the broker is not running"
        return self._process.pid

    def start(self, *, detached: bool = False) -> Self:
        """Returns once clients are served. A detached broker outlives this process and its terminal."""
        assert not self._process, "the broker is already running"
        java = [require("java"), *JVM_OPTIONS, "-cp", f"{libraries()}/*"]
        command = [*java, "kafka.Kafka", self.config]
        if not (self.folder / "data").exists():
            self._format(java)
        elif self.lone:
            command = ["sh", LONE_BROKER, self.config, *java]
        with self.log.open("ab") as log:
            start_of_run = log.tell()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=detached,
            )
        try:
            self._wait_until_started(self._process, start_of_run)
        except BaseException:
            self.stop()  # a kill would leave the script's own child behind
            raise
        return self

    def stop(self) -> None:
        """A clean shutdown."""
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(60)
            finally:
                self.kill()

    def kill(self) -> None:
        """A crash."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _listen(self, name: str, port: int | None = None) -> str:
        self._listeners[name] = f"127.0.0.1:{port or reserve_port()}"
        return self._listeners[name]

    def _listener_properties(self) -> dict[str, str]:
        listeners = ",".join(f"{name}://{address}" for name, address in self._listeners.items())
        protocols = {name: name for name in self._listeners} | {"CONTROLLER": "PLAINTEXT", "FORWARDED": "PLAINTEXT"}
        return {
            "listeners": listeners,
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in self._advertised.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "controller.quorum.bootstrap.servers": self._listeners["CONTROLLER"],
        }

    def _sasl_properties(self) -> dict[str, str]:
        if not self._sasl_users:
            return {}
        users = " ".join(f'user_{name}="{password}"' for name, password in self._sasl_users.items())
        logins = {"PLAIN": f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"}
        logins |= dict.fromkeys(SCRAM, "org.apache.kafka.common.security.scram.ScramLoginModule required;")
        # It takes any well-formed token that has not expired, unsigned.
        logins["OAUTHBEARER"] = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;"
        return {"sasl.enabled.mechanisms": ",".join(logins)} | {
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config".lower(): login
            for listener in ("SASL_PLAINTEXT", "SASL_SSL")
            for mechanism, login in logins.items()
        }

    def _issue_certificate(self) -> dict[str, str]:
        import trustme
        from cryptography.hazmat.primitives import serialization

        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        issued = authority.issue_cert("127.0.0.1", "localhost")
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), password=None)
        pkcs8 = key.private_bytes(  # the only form of key that Kafka reads
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": pkcs8.decode(),
            "ssl.keystore.certificate.chain": issued.cert_chain_pems[0].bytes().decode(),
        }

    def _format(self, java: list[str | Path]) -> None:
        command = [*java, "kafka.tools.StorageTool", "format", "--config", self.config]
        command += ["--standalone" if self.lone else "--no-initial-controllers"]
        command += ["--cluster-id", "aG9zdHdpc2UtYnJva2VyAA"]  # as in LONE_BROKER
        for name, password in self._sasl_users.items():
            command += [f"--add-scram={mechanism}=[name={name},password={password}]" for mechanism in SCRAM]
        done = subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT)
        if done.returncode:
            raise RuntimeError(f"Kafka, which needs Java 17 or newer, could not format its disk:\n{done.stderr}")

    def _wait_until_started(self, process: subprocess.Popen[bytes], start_of_run: int) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while STARTED not in (output := self.log.read_bytes()[start_of_run:]):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start. {self.log} ends:\n{output[-2000:].decode(errors='replace')}")
            time.sleep(0.1)


def libraries() -> Path:
    return jars("kafka", POM)


def _escaped(value: object) -> str:
    """As a Java properties file wants it, which is Latin-1 with backslash escapes."""
    return "".join(c if " " <= c <= "~" and c != "\\" else f"\\u{ord(c):04x}" for c in str(value))
