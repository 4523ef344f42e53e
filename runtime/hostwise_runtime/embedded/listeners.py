"""Where a running crawl serves its API: a private socket, which the commands and the console call."""

import asyncio
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from hostwise_config.settings.cluster import Api
from hostwise_control.api.access import ControlAccess
from hostwise_runtime.embedded.folder import CrawlFolder

_SOCKET = "hostwise.sock"
_LONGEST_PARENT = 70


class ApiListeners:
    def __init__(self, access: ControlAccess, settings: Api, folder: CrawlFolder) -> None:
        self._access, self._settings = access, settings
        self._server: asyncio.Task[Any] | None = None
        if not folder.is_running():  # a copy of a folder names the socket of the original
            _remove(folder.socket_path)
        # Not in the folder, since a socket's path must be short.
        parent = None if len(tempfile.gettempdirb()) <= _LONGEST_PARENT else "/tmp"
        self._path = Path(tempfile.mkdtemp(prefix="hostwise-", dir=parent)) / _SOCKET
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(self._path))
        self._socket.listen()
        folder.advertise(self._path)
        asyncio.get_running_loop().add_reader(self._socket.fileno(), self._on_first_call)

    def _on_first_call(self) -> None:
        """Most crawls are never called, and need not load a web server."""
        from hostwise_control.api import server as api

        asyncio.get_running_loop().remove_reader(self._socket.fileno())
        self._server = asyncio.create_task(api.serve(self._access, self._settings, self._socket.dup()))

    async def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket.fileno())
        _remove(self._path)
        if self._server:
            await (await self._server).cleanup()
        self._socket.close()


def _remove(path: Path | None) -> None:
    if path and path.name == _SOCKET and path.is_socket():
        with suppress(OSError):
            path.unlink()
            path.parent.rmdir()
