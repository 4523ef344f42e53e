"""Running out of something on this machine is told from a fault of the site."""

import errno
import resource
import ssl

import pytest

from hostwise_fetcher.resources import Throttle
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason


@pytest.mark.parametrize(
    ("root", "ours"),
    [
        (OSError(errno.EMFILE, "files"), True),
        (OSError(errno.ENOBUFS, "buffers"), True),
        (MemoryError(), True),
        (FetchError(Reason.NO_RESOURCES, "ports"), True),
        (OSError(errno.ECONNREFUSED, "refused"), False),
        (ssl.SSLError(errno.ENOMEM, "its codes are not the system's"), False),
    ],
)
def test_the_root_of_a_failure_decides(root, ours):
    try:
        raise RuntimeError("a library's own error") from root
    except RuntimeError:
        error = FetchError(Reason.TLS_ERROR, "no handshake", final=True)
    assert (error.reason, error.final) == ((Reason.NO_RESOURCES, False) if ours else (Reason.TLS_ERROR, True))


def test_connections_halve_at_a_shortage_and_grow_back(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (65_536, 65_536))
    throttle = Throttle(256)
    for now in (0, 0.1, 0.2):  # they failed together
        throttle.shortage("no ports", 100, now)
    assert throttle.limits(1) == (50, 49)
    assert [throttle.limits(3 + tick / 20)[0] for tick in range(200)][-1] == 256
