"""One broker for several processes, such as pytest's workers, since each broker costs seconds of CPU to start."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from devtools.broker import Broker

PROPERTIES = {"broker.session.timeout.ms": 120_000}  # or its controller would take a stall for its death


class SharedBroker(NamedTuple):
    address: str


@contextmanager
def shared_broker(folder: Path) -> Iterator[SharedBroker]:
    """The first process that names `folder` starts the broker. On leaving, it waits until the others have left."""
    folder.mkdir(exist_ok=True)
    address = folder / "address"
    with (folder / "users.lock").open("w") as users, ExitStack() as own:
        fcntl.flock(users, fcntl.LOCK_SH)
        with (folder / "start.lock").open("w") as start:
            fcntl.flock(start, fcntl.LOCK_EX)
            if not address.exists():
                broker = Broker(Path(mkdtemp(dir=folder)), properties=PROPERTIES)
                address.write_text(own.enter_context(broker).address)
                own.callback(address.unlink)
                own.callback(fcntl.flock, users, fcntl.LOCK_EX)
        yield SharedBroker(address.read_text())
