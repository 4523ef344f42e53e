"""Ports for servers that cannot be told to pick their own."""

import random
import socket

# Below the ephemeral range, so that no outgoing connection takes a port while its server restarts.
_CANDIDATES = range(20_000, 32_000)
_handed_out: set[int] = set()


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


def free_port() -> int:
    for port in random.SystemRandom().sample(_CANDIDATES, 200):
        if port not in _handed_out and is_free(port):
            _handed_out.add(port)
            return port
    raise RuntimeError("no free port on 127.0.0.1")
