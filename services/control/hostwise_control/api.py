"""Serves the API and the dashboard."""

import hmac
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from importlib.resources import files
from typing import Any

from aiohttp import ClientError, ClientSession, ClientTimeout, web
from pydantic import ValidationError
from yarl import URL

from hostwise.errors import HostwiseError, InputError
from hostwise.settings.cluster import Api
from hostwise_control import endpoints, openapi
from hostwise_control.desk import Desk, NotLeaderError
from hostwise_control.operations import Operations
from hostwise_control.service import ConflictError, UnknownJobError

log = logging.getLogger(__name__)

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_ASSETS = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/app.css": ("app.css", "text/css"),
}
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_FORWARDED = "Hostwise-Forwarded"
_STATUSES = ((UnknownJobError, 404), (ConflictError, 409), (InputError, 400), (HostwiseError, 503))
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def serve(desk: Desk, settings: Api, listener: socket.socket) -> web.AppRunner:
    """A Unix socket needs no token: its folder's permissions guard it."""
    token = settings.token.get_secret_value() if settings.token and listener.family != socket.AF_UNIX else None
    app = web.Application(middlewares=[_guard(token), _errors], client_max_size=settings.max_request_size)
    operations = Operations(desk)
    for endpoint in endpoints.ALL:
        path = endpoint.path.replace("{action}", f"{{action:{'|'.join(endpoints.ACTIONS)}}}").replace(
            "{job}", "{job:[^/]+}"
        )
        app.router.add_route(endpoint.method, path, partial(_call, operations, endpoint))
    app.router.add_get("/api/openapi.json", _description)
    for path in _ASSETS:
        app.router.add_get(path, _asset)
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def _guard(token: str | None) -> Any:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token and request.path not in _ASSETS:
            given = request.headers.get("Authorization", "").encode(errors="surrogateescape")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                return _error(401, "the API needs the token that is set as api.token")
        elif not token and (refusal := _foreign(request)):
            return _error(403, refusal)
        return await handler(request)

    return guard


def _foreign(request: web.Request) -> str | None:
    """Any web page can make a browser call loopback, even under its own name by DNS rebinding."""
    name = request.host.rpartition(":")[0] if request.host.rpartition(":")[2].isdigit() else request.host
    if name.strip("[]") not in _LOOPBACK_NAMES:
        return "without api.token, the API answers only to localhost"
    other_origin = request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}"
    other_site = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    return "requests from other web pages are refused" if request.path != "/" and (other_origin or other_site) else None


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        return _error(413, f"the request is larger than api.max_request_size ({request.client_max_size})")
    except web.HTTPClientError as error:
        return _error(error.status, error.reason)
    except HostwiseError as error:
        if isinstance(error, NotLeaderError) and error.leader_url and _FORWARDED not in request.headers:
            return await _forward(request, error.leader_url)
        return _error(next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error))


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _call(operations: Operations, endpoint: endpoints.Endpoint[Any], request: web.Request) -> web.StreamResponse:
    arguments: dict[str, Any] = dict(request.match_info)
    arguments |= {name: request.query[name] for name in endpoint.required + endpoint.optional if name in request.query}
    if missing := [name for name in endpoint.required if name not in arguments]:
        raise InputError(f"the query needs {missing[0]}")
    if endpoint.body:
        try:
            arguments["body"] = endpoint.body_type.validate_json(await request.read())
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}") from None
    result = getattr(operations, endpoint.operation)(**arguments)
    if endpoint is endpoints.URLS:
        first_lines = await anext(result, b"")  # errors come before the status line
        return await _stream(request, 200, "application/x-ndjson", first_lines, result)
    return web.Response(body=endpoint.reply_type.dump_json(await result), content_type="application/json")


async def _stream(
    request: web.Request, status: int, kind: str, first: bytes, rest: AsyncIterator[bytes]
) -> web.StreamResponse:
    response = web.StreamResponse(status=status, headers={"Content-Type": kind})
    await response.prepare(request)
    try:
        await response.write(first)
        async for chunk in rest:
            await response.write(chunk)
    except (HostwiseError, ClientError, ConnectionError) as error:
        log.warning("a listing was cut short: %s", error)
        if request.transport:
            request.transport.abort()  # so that the client does not take a part for the whole
    return response


async def _forward(request: web.Request, leader_url: str) -> web.StreamResponse:
    headers = {_FORWARDED: "1", "Authorization": request.headers.get("Authorization", "")}
    url, body = URL(leader_url.rstrip("/") + request.raw_path, encoded=True), await request.read()
    try:
        async with (
            ClientSession(timeout=ClientTimeout(sock_connect=3, sock_read=600)) as session,
            session.request(request.method, url, data=body, headers=headers) as reply,
        ):
            return await _stream(request, reply.status, reply.content_type, b"", reply.content.iter_any())
    except (ClientError, TimeoutError):
        return _error(503, f"the control replica that leads, at {leader_url}, does not answer")


async def _description(_: web.Request) -> web.Response:
    return web.json_response(openapi.describe())


async def _asset(request: web.Request) -> web.Response:
    name, content_type = _ASSETS[request.path]
    text = (files("hostwise_control") / "dashboard" / name).read_text(encoding="utf-8")
    return web.Response(text=text, content_type=content_type)
