"""Ports for servers that cannot be told to pick their own, and for addresses at which nothing answers."""

import socket
from collections import deque

_MAX_RESERVED = 256  # each is an open file. By then the oldest one's test is long over.
_reserved = deque[socket.socket]()


def reserve_port() -> int:
    """A port that the kernel gives to nobody else, even while its server restarts.

    It stays bound here, but not listening, so connections to it are refused. Linux lets a server that sets
    SO_REUSEADDR, as servers do, bind the same port and listen on it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))  # on every address, since a test's server may use any of 127.0.0.0/8
    _reserved.append(holder)
    if len(_reserved) > _MAX_RESERVED:
        _reserved.popleft().close()
    return holder.getsockname()[1]


def is_free(port: int) -> bool:
    """Whether no server listens there."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
