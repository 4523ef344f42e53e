"""Three real brokers and their controller, with the replication that production has."""

from contextlib import ExitStack, contextmanager

from devtools.broker import Broker
from devtools.ports import reserve_port

SIZE = 3
PROPERTIES = {
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "controlled.shutdown.enable": "true",
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": SIZE,
    "offsets.topic.num.partitions": 2 * SIZE,
    "transaction.state.log.replication.factor": SIZE,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 2 * SIZE,
    "leader.imbalance.check.interval.seconds": 5,  # so that a broker leads again before its next fault
}


class Peer(Broker):
    lone = False


@contextmanager
def replicated_brokers(folder):
    quorum = f"127.0.0.1:{reserve_port()}"

    def node(number, role, listener):
        own = {"node.id": number, "process.roles": role, "listeners": listener, "advertised.listeners": listener}
        return PROPERTIES | own | {"controller.quorum.bootstrap.servers": quorum}

    with ExitStack() as running:
        running.enter_context(Broker(folder / "controller", properties=node(0, "controller", f"CONTROLLER://{quorum}")))
        peers = []
        for number in range(1, SIZE + 1):
            port = reserve_port()
            properties = node(number, "broker", f"PLAINTEXT://127.0.0.1:{port}")
            peers.append(running.enter_context(Peer(folder / str(number), port=port, properties=properties)))
        yield peers
