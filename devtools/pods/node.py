"""What the test needs of a one-node cluster, whether kind or qemu runs it."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from devtools.kubernetes import Client


class Node(ABC):
    name: str
    client: Client
    proxy_url: str
    """An HTTP proxy on the node, through which this machine reaches the pods."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder, self.cleanup = folder, cleanup

    @abstractmethod
    def forward(self, address: str, port: int) -> str:
        """Before `start`: lets pods reach a server on this machine's loopback. Returns their `address:port` for it."""

    @abstractmethod
    def start(self, image_archive: Path) -> None:
        """Returns once the node is ready, with the image loaded and the folders /volumes/0 to /volumes/3."""
