"""Serves the API and the console."""

import logging
import socket
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote

from aiohttp import ClientError, ClientSession, ClientTimeout, web
from aiohttp.typedefs import Handler, Middleware
from pydantic import ValidationError
from yarl import URL

from hostwise_config.settings.cluster import Api
from hostwise_config.settings.keys import dotted
from hostwise_control.api import endpoints, openapi
from hostwise_control.api import guard as api_guard
from hostwise_control.api.access import ControlAccess, DeadLetterTopic, NotLeaderError
from hostwise_control.api.operations import Operations
from hostwise_control.api.permissions import ADMIN, Caller, ForbiddenError, authorize, claim, shown_to
from hostwise_core.errors import ConflictError, HostwiseError, InputError, NotFoundError
from hostwise_schemas.api import JobReport

log = logging.getLogger(__name__)

_CONSOLE = Path(__file__).parent.parent / "console"
_ASSET_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_ASSETS = {"/": _CONSOLE / "index.html"} | {
    f"/console/{path.relative_to(_CONSOLE).as_posix()}": path
    for path in _CONSOLE.rglob("*")
    if path.suffix in (".js", ".css")
}
_MAX_REQUEST_LINE = 1 << 18  # a URL that was too long to crawl can still be explained
_FORWARDED = "Hostwise-Forwarded"
_CALLER = web.RequestKey("caller", Caller)
_STATUSES = ((ForbiddenError, 403), (NotFoundError, 404), (ConflictError, 409), (InputError, 400), (HostwiseError, 503))
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Backend(Protocol):
    """Carries out an endpoint, given the parameters of its path and query by name, and its `body`."""

    async def call(self, endpoint: endpoints.Endpoint[Any], /, **arguments: Any) -> Any: ...

    def stream(self, endpoint: endpoints.Endpoint[Any], /, **arguments: Any) -> AsyncIterator[bytes]: ...


async def serve(
    access: ControlAccess, settings: Api, listener: socket.socket, letters: DeadLetterTopic | None = None
) -> web.AppRunner:
    return await serve_backend(Operations(access, letters), settings, listener)


async def serve_backend(backend: Backend, settings: Api, listener: socket.socket) -> web.AppRunner:
    """A Unix socket needs no token: its folder's permissions guard it."""
    callers = _callers(settings) if listener.family != socket.AF_UNIX else {}
    app = web.Application(middlewares=[_errors, _guard(callers), _to_leader], client_max_size=settings.max_request_size)
    for endpoint in endpoints.ALL:
        path = endpoint.path.replace("{job}", "{job:[^/]+}")  # by default, a part may not hold braces
        app.router.add_route(endpoint.method, path, partial(_call, backend, endpoint))
        if endpoint is endpoints.DOWNLOAD:  # a browser's form can carry the token, which its links cannot
            app.router.add_post(path, partial(_call, backend, endpoint), name=api_guard.FORM_ROUTE)
    app.router.add_get("/api/openapi.json", _description)
    for path in _ASSETS:
        app.router.add_get(path, _asset)
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, max_line_size=_MAX_REQUEST_LINE)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        return _error(413, f"the request is larger than api.max_request_size ({request.client_max_size} bytes)")
    except web.HTTPNotFound:
        return _error(404, "there is no such route. /api/openapi.json lists them")
    except web.HTTPMethodNotAllowed as error:
        allowed = ", ".join(sorted(error.allowed_methods))
        return _error(405, f"this route takes {allowed}, not {request.method}", {"Allow": allowed})
    except web.HTTPClientError as error:
        challenge = {name: value for name, value in error.headers.items() if name == "WWW-Authenticate"}
        return _error(error.status, error.text or error.reason, challenge)
    except (web.RequestPayloadError, ConnectionResetError):
        return _error(400, "the body is cut short, or is not in its Content-Encoding")
    except HostwiseError as error:
        return _error(next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error))
    except Exception:
        log.exception("%s %s failed", request.method, request.rel_url.raw_path)
        return _error(500, "control failed at this request. Its log says why")


def _callers(settings: Api) -> dict[bytes, Caller]:
    others = {each.token: Caller(name, each.access) for name, each in settings.tokens.items()}
    callers = others | {settings.token: ADMIN} if settings.token else {}
    return {token.get_secret_value().encode(): caller for token, caller in callers.items()}


def _guard(callers: dict[bytes, Caller]) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not callers:
            api_guard.require_loopback_name(request)
        if request.path not in _ASSETS:  # they hold no data, and any page may link to the console
            if callers:
                request[_CALLER] = await api_guard.identify(request, callers)
            else:
                request[_CALLER] = ADMIN
                api_guard.require_own_page(request)
        return await handler(request)

    return guard


@web.middleware
async def _to_leader(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except NotLeaderError as error:
        if not error.leader_url or _FORWARDED in request.headers:
            raise
        return await _forward(request, error.leader_url)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _arguments(endpoint: endpoints.Endpoint[Any], request: web.Request) -> dict[str, Any]:
    known = endpoint.required + endpoint.optional
    if unknown := [name for name in request.query if name not in known]:
        raise InputError(f"the query takes {', '.join(known) or 'nothing'}, not {unknown[0]!r}")
    if len(request.query) > len(set(request.query)):
        raise InputError("the query gives a parameter twice")
    arguments: dict[str, Any] = {name: value for name, value in request.query.items() if value} | request.match_info
    if missing := [name for name in endpoint.required if name not in arguments]:
        raise InputError(f"the query needs {missing[0]}")
    if endpoint is endpoints.STEER and arguments["action"] not in endpoints.ACTIONS:
        raise InputError(f"the actions are {', '.join(endpoints.ACTIONS)}, not {arguments['action']!r}")
    if endpoint.body:
        try:
            arguments["body"] = endpoint.body_type.validate_json(await request.read())
        except ValidationError as error:
            raise InputError(_describe_error(error)) from None
    return arguments


def _describe_error(error: ValidationError) -> str:
    """A seed may be text or an object, so a bad one gives two errors. The one with the longer path says more."""
    first, *others = error.errors()
    worst = max([first, *(each for each in others if each["loc"][:2] == first["loc"][:2])], key=lambda e: len(e["loc"]))
    steps = [step for step in worst["loc"] if step not in ("str", "Seed")]
    return f"{dotted(steps) or 'the body'}: {worst['msg']}"


async def _call(backend: Backend, endpoint: endpoints.Endpoint[Any], request: web.Request) -> web.StreamResponse:
    async def owner_of(job: str) -> str | None:
        report: JobReport = await backend.call(endpoints.PROGRESS, job=job)
        return report.owner

    # First, so that a caller without permission learns nothing from what else is wrong.
    job = request.query.get("job") if "job" in endpoint.optional else request.match_info.get("job")
    await authorize(request[_CALLER], endpoint, job, owner_of)
    arguments = await _arguments(endpoint, request)
    if endpoint is endpoints.SUBMIT:
        claim(request[_CALLER], arguments["body"])
    if endpoint.streams is None:
        result = shown_to(request[_CALLER], endpoint, await backend.call(endpoint, **arguments))
        return web.Response(body=endpoint.reply_type.dump_json(result), content_type="application/json")
    chunks = backend.stream(endpoint, **arguments)
    first = await anext(chunks, b"")  # errors come before the status line
    headers = {"Content-Type": endpoint.streams}
    if endpoint.streams == endpoints.IMAGE:
        headers["Content-Type"] = "image/jpeg" if first.startswith(b"\xff\xd8") else "image/png"
    elif endpoint.streams == endpoints.FILE:  # it is saved, and so never runs as a page of this origin
        name = f"{arguments['job']}-{arguments['name']}" if endpoint is endpoints.DOWNLOAD else arguments["name"]
        headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return await _stream(request, 200, headers, first, chunks)


async def _stream(
    request: web.Request, status: int, headers: dict[str, str], first: bytes, rest: AsyncIterator[bytes]
) -> web.StreamResponse:
    response = web.StreamResponse(status=status, headers=headers)
    await response.prepare(request)
    try:
        await response.write(first)
        async for chunk in rest:
            if request.transport is None:  # a search can go on for long with nothing to write
                break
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
            kept = {
                name: reply.headers[name] for name in ("Content-Type", "Content-Disposition") if name in reply.headers
            }
            return await _stream(request, reply.status, kept, b"", reply.content.iter_any())
    except (ClientError, TimeoutError):
        return _error(503, f"the control replica that leads, at {leader_url}, does not answer")


async def _description(_: web.Request) -> web.Response:
    return web.json_response(openapi.describe())


async def _asset(request: web.Request) -> web.Response:
    path = _ASSETS[request.path]
    return web.Response(text=path.read_text(encoding="utf-8"), content_type=_ASSET_TYPES[path.suffix])
