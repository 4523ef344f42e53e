"""How a command reaches a job: over HTTP, through a running crawl's socket, or in a folder's store."""

import asyncio
import http.client
import json
import logging
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from hostwise_config.settings import Settings
from hostwise_control.api import endpoints
from hostwise_control.api.endpoints import Endpoint
from hostwise_core.errors import ConflictError, HostwiseError, InputError, NotFoundError
from hostwise_runtime.embedded.folder import CrawlFolder, newest_folder

if TYPE_CHECKING:
    from hostwise_control.api.operations import Operations

log = logging.getLogger(__name__)

R = TypeVar("R")

_TIMEOUT = 3600  # a listing of a large crawl is silent while control reads the topic
_SLOW = (endpoints.EXPLAIN, endpoints.REPORT, endpoints.AFFECTED)


class UnavailableError(HostwiseError):
    """Control may answer if it is asked again."""


class Client(Protocol):
    folder: CrawlFolder | None

    def call(self, endpoint: Endpoint[R], **arguments: Any) -> R: ...

    def stream(self, endpoint: Endpoint[Any], **arguments: Any) -> Generator[bytes, None, None]: ...


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(self._path))


class HttpClient:
    def __init__(self, settings: Settings, folder: CrawlFolder | None = None) -> None:
        self.folder = folder
        self._url = settings.api.url or f"http://127.0.0.1:{settings.api.port}"
        try:
            self._parts = urlsplit(self._url if "://" in self._url else f"http://{self._url}")
        except ValueError as error:
            raise InputError(f"api.url: {error}") from None
        self._token = settings.api.token and settings.api.token.get_secret_value()
        self._connect_timeout = settings.kafka.connect_timeout
        self.patience = 0.0 if folder else settings.kafka.connect_timeout
        """How long a call is tried for while control does not answer."""

    def _connection(self) -> http.client.HTTPConnection:
        if self.folder:
            return _UnixConnection(self.folder.socket_path or Path())
        kind = http.client.HTTPSConnection if self._parts.scheme == "https" else http.client.HTTPConnection
        try:
            return kind(self._parts.netloc, timeout=self._connect_timeout)
        except http.client.InvalidURL as error:
            raise InputError(f"api.url: {error}") from None

    @contextmanager
    def _reply(self, endpoint: Endpoint[Any], arguments: dict[str, Any]) -> Iterator[http.client.HTTPResponse]:
        body = endpoint.body_type.dump_json(arguments["body"], warnings=False) if endpoint.body else None
        path = endpoint.path.format_map(
            {name: quote(str(value), safe="") for name, value in arguments.items() if name != "body"}
        )
        query = urlencode(
            {name: arguments[name] for name in endpoint.required + endpoint.optional if arguments.get(name)}
        )
        target = ("" if self.folder else self._parts.path.rstrip("/")) + path + (f"?{query}" if query else "")
        headers = {"Content-Type": b"application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}".encode()
        where = f"the crawl in {self.folder.path}" if self.folder else f"control at {self._url} (api.url)"
        with closing(self._connection()) as connection:
            try:
                connection.connect()
                connection.sock.settimeout(_TIMEOUT if endpoint.streams or endpoint in _SLOW else 60)
                connection.request(endpoint.method, target, body, headers)
                reply = connection.getresponse()
                if reply.status != 200:
                    raise _refusal(reply, where)
                yield reply
            except (OSError, http.client.HTTPException) as error:
                raise UnavailableError(f"cannot reach {where}: {getattr(error, 'strerror', None) or error}") from None

    def call(self, endpoint: Endpoint[R], **arguments: Any) -> R:
        began, complained = time.monotonic(), False
        while True:
            try:
                with self._reply(endpoint, arguments) as reply:
                    return endpoint.reply_type.validate_json(reply.read())
            except UnavailableError as error:
                if (waited := time.monotonic() - began) >= self.patience:
                    raise
                if waited > self._connect_timeout and not complained:
                    complained = True
                    log.warning("%s. Still trying", error)
                time.sleep(0.25)
            except ValueError:
                raise HostwiseError(f"what answers at {self._url} (api.url) is not Hostwise") from None

    def stream(self, endpoint: Endpoint[Any], **arguments: Any) -> Generator[bytes, None, None]:
        with self._reply(endpoint, arguments) as reply:
            yield from iter(lambda: reply.read(1 << 16), b"")


def _refusal(reply: http.client.HTTPResponse, where: str) -> HostwiseError:
    try:
        message = str(json.loads(reply.read(1 << 20))["error"])
    except (ValueError, KeyError, TypeError):
        message = f"{where} answered {reply.status} {reply.reason}"
    if reply.status >= 502:
        return UnavailableError(message)
    kind = {404: NotFoundError, 409: ConflictError}.get(reply.status, InputError)
    return kind(message) if reply.status < 500 else HostwiseError(message)


class FolderClient:
    """Asks a folder's crawl if it is running, and otherwise its store. A crawl may end at any moment."""

    def __init__(self, settings: Settings, folder: CrawlFolder) -> None:
        folder.check_format()
        self.folder: CrawlFolder | None = folder
        self._settings, self._folder, self._crawl = settings, folder, HttpClient(settings, folder)

    def call(self, endpoint: Endpoint[R], **arguments: Any) -> R:
        try:
            return self._crawl.call(endpoint, **arguments)
        except UnavailableError:
            if self._folder.is_running():
                raise
        if endpoint is endpoints.UPDATE:
            raise InputError("the crawl is not running. Resuming it with `hostwise crawl --job FILE` updates it")
        with self._stored(writes=endpoint.method != "GET") as operations:
            result: R = asyncio.run(operations.call(endpoint, **arguments))
            return result

    def stream(self, endpoint: Endpoint[Any], **arguments: Any) -> Generator[bytes, None, None]:
        lines = self._crawl.stream(endpoint, **arguments)
        try:
            yield next(lines, b"")
        except UnavailableError:
            if self._folder.is_running():
                raise
            with self._stored(writes=False) as operations, asyncio.Runner() as runner:
                stored = operations.stream(endpoint, **arguments)

                async def more() -> bytes | None:
                    return await anext(stored, None)

                yield from iter(lambda: runner.run(more()), None)
        else:
            yield from lines

    @contextmanager
    def _stored(self, *, writes: bool) -> Iterator["Operations"]:
        from hostwise_control.api.operations import Operations
        from hostwise_runtime.embedded.stored_crawl import StoredCrawl

        if writes and not self._folder.try_lock():
            raise HostwiseError(f"the crawl in {self._folder.path} is starting or stopping. Try again")
        try:
            with self._folder.database(self._settings, read_only=not writes) as database:
                yield Operations(StoredCrawl(self._settings, database, self._folder.path))
        finally:
            self._folder.unlock()


def connect(settings: Settings, out: Path | None) -> Client:
    if out is None and settings.api.url:
        return HttpClient(settings)
    return FolderClient(settings, CrawlFolder(out or newest_folder()))
