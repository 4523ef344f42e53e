"""Routes a URL to the protocol that the settings name for it, and makes captures of a plug-in's responses."""

import asyncio
import json
import time
import uuid
from collections.abc import Callable, Mapping
from copy import deepcopy
from http.client import responses
from typing import Literal

from pydantic_core import to_json

from hostwise_config.plugin_loading import close_plugins, closed_on_failure, load_plugins
from hostwise_config.settings import Settings
from hostwise_config.settings.plugins import ProtocolEntry
from hostwise_core.errors import InputError
from hostwise_core.metadata import values_of
from hostwise_core.patterns import compile_pattern
from hostwise_core.plugins.base import Protocol, Request
from hostwise_core.urls import host_of, target_of
from hostwise_fetcher import metrics
from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.base import Metadata
from hostwise_schemas.fetching import Capture, FailedRequest
from hostwise_schemas.reasons import Reason

BuiltIn = Literal["http", "browser"]


class _Choice:
    def __init__(self, entry: ProtocolEntry) -> None:
        self._entry = entry
        try:
            self._patterns = [compile_pattern(source) for source in entry.url_regex]
        except ValueError as error:
            raise InputError(f"plugins.protocols: {entry.use}: url_regex: {error}") from None
        self.protocol: Protocol | BuiltIn
        if entry.use in ("http", "browser"):
            if entry.params:
                raise InputError(
                    f"plugins.protocols: {entry.use}: unknown parameter {next(iter(entry.params))}. "
                    f"It takes none: use the {entry.use}.* settings"
                )
            self.protocol = "http" if entry.use == "http" else "browser"
        else:
            (self.protocol,) = load_plugins([entry], Protocol, "plugins.protocols")  # type: ignore[type-abstract]

    def matches(self, url: str, metadata: Mapping[str, object]) -> bool:
        entry = self._entry
        if entry.schemes and url.partition(":")[0] not in entry.schemes:
            return False
        conditions = [pattern.search(url) for pattern in self._patterns]
        conditions += [
            value in values_of(metadata, key) if value else key in metadata for key, value in entry.metadata.items()
        ]
        return any(conditions) if entry.match_any and conditions else all(conditions)


class Protocols:
    def __init__(self, settings: Settings) -> None:
        with closed_on_failure():
            self._choices = [_Choice(entry) for entry in settings.plugins.protocols]
        self._timeout = settings.http.max_download_time if settings.http.max_download_time >= 0 else None

    def __bool__(self) -> bool:
        return bool(self._choices)

    def choose(self, url: str, metadata: Mapping[str, object]) -> Protocol | BuiltIn:
        return next((choice.protocol for choice in self._choices if choice.matches(url, metadata)), "http")

    def close(self) -> None:
        close_plugins([choice.protocol for choice in self._choices if isinstance(choice.protocol, Protocol)])

    async def robots(self, protocol: Protocol, url: str) -> str | None:
        try:
            async with asyncio.timeout(self._timeout):
                text = await protocol.robots(url)
            if not isinstance(text, str | None):
                raise TypeError(f"robots returned {type(text).__name__}, not text or None")
            return text
        except Exception as error:
            raise _failure(protocol, error) from error

    async def fetch(
        self, protocol: Protocol, url: str, metadata: Metadata, on_no_reply: Callable[[FailedRequest], None]
    ) -> tuple[Capture, Metadata]:
        started = time.time()
        try:
            async with asyncio.timeout(self._timeout):
                response = await protocol.fetch(Request(url, deepcopy(metadata)))
            if not isinstance(response.body, bytes) or not 200 <= response.status <= 599:
                raise TypeError("a Response needs bytes as its body, and a status from 200 to 599")
            fields = {_one_line(name): _one_line(value) for name, value in response.headers.items()}
            fields = {name: value for name, value in fields.items() if name.lower() not in _FRAMING}
            fields["Content-Length"] = str(len(response.body))
            lines = [f"HTTP/1.1 {response.status:d} {responses.get(response.status, '')}"]
            lines += [f"{name}: {value}" for name, value in fields.items()]
            metrics.BYTES.inc(len(response.body))
            capture = Capture(
                url=url,
                record_id=f"<urn:uuid:{uuid.uuid4()}>",
                started_at=started,
                seconds=_since(started),
                request=f"GET {target_of(url)} HTTP/1.1\r\nHost: {host_of(url)}\r\n\r\n",
                status=response.status,
                head="\r\n".join((*lines, "", "")),
                headers={name.lower(): value for name, value in fields.items()},
                body=response.body,
                size=len(response.body),
            )
            return capture, json.loads(to_json(dict(response.metadata), inf_nan_mode="null"))
        except Exception as error:
            failure = _failure(protocol, error)
            cause = {"reason": failure.reason, "message": failure.message}
            on_no_reply(FailedRequest(url=url, started_at=started, seconds=_since(started), **cause))
            raise failure from error


_FRAMING = ("content-length", "transfer-encoding")


def _since(started: float) -> float:
    return round(max(time.time() - started, 0), 4)


def _one_line(text: str) -> str:
    return " ".join(str(text).split()).encode().decode("latin-1")


def _failure(protocol: Protocol, error: Exception) -> FetchError:
    reason = Reason.TIMEOUT if isinstance(error, TimeoutError) else Reason.PROTOCOL_ERROR
    return FetchError(reason, f"{type(protocol).__name__}: {error!r:.500}")
