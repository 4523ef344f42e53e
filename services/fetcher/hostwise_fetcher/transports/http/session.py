"""Requests on behalf of one seed."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from uuid import uuid4

from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.client import WebClient
from hostwise_fetcher.transports.http.cookies import Cookies
from hostwise_fetcher.transports.http.dialer import ProxyDownError
from hostwise_fetcher.transports.http.head import Head
from hostwise_fetcher.transports.http.identity import Identity
from hostwise_fetcher.transports.http.proxies import Proxy
from hostwise_fetcher.transports.http.reply import Reply, lower_limit
from hostwise_fetcher.transports.http.request import Request, masked_url, referer, write_request
from hostwise_fetcher.transports.http.versions import ResendError, VersionRefusedError
from hostwise_fetcher.transports.http.wire import TOKEN, Fields, Origin, checked_fields, split_url
from hostwise_schemas.fetching import Capture, FailedRequest
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Cookie, SeedSettings

_MAX_RESENDS = 5


class Session:
    __slots__ = ("_client", "_jar", "delay", "key", "on_no_reply", "seed", "seed_url")

    def __init__(self, client: WebClient, job: str, profile: str, seed_url: str, seed: SeedSettings) -> None:
        self.key, self.seed_url, self.seed = (job, profile), seed_url, seed
        self._client, self._jar = client, client.jar(self.key)
        self.on_no_reply: Callable[[FailedRequest], None] = lambda _: None
        self.delay: Callable[[], float] = lambda: 0.0
        """The host's delay, which is waited out before a request is sent again."""

    @property
    def identity(self) -> Identity:
        """Secrets are unsealed when they are first needed, which may raise a final `FetchError`."""
        return self._client.identity(self.seed)

    @property
    def user_agent(self) -> str:
        return self.seed.user_agent or self.identity.fields["user-agent"][1]

    def cookies(self) -> list[Cookie]:
        return list(self._cookies())

    def set_cookies(self, cookies: Iterable[Cookie]) -> None:
        """Adds or replaces them. One that has expired deletes the cookie of the same name."""
        self._cookies().store(cookies)

    async def send(self, request: Request) -> Capture:
        """Sends one request and returns the reply, whatever its status.

        It is sent again only if the server refused its version of HTTP or its stream, or was shutting down.
        The file at `body_at` is the caller's to delete, also that of a `FetchError`'s capture.
        """
        refusals = 0
        for _ in range(_MAX_RESENDS):
            try:
                return await self._send_and_report(request, may_switch=not refusals)
            except ResendError as error:
                refusals += isinstance(error, VersionRefusedError)
                if refusals > 1:
                    raise
            await asyncio.sleep(self.delay())
        return await self._send_and_report(request, may_switch=False)

    async def _send_and_report(self, request: Request, *, may_switch: bool) -> Capture:
        started_at, began = time.time(), time.monotonic()
        # A request that waits for room on the disk is not made, so it is not reported either.
        max_bytes = lower_limit(request.max_bytes, self._client.settings.max_body_size)
        max_bytes = self._client.spool.allowance(request.url, max_bytes)

        def report(reason: str, message: str | None) -> None:
            self.on_no_reply(
                FailedRequest(
                    url=masked_url(self.identity, request.method, request.url),
                    method=request.method[:20],
                    started_at=started_at,
                    seconds=round(time.monotonic() - began, 4),
                    reason=reason,
                    message=message,
                )
            )

        try:
            capture = await self._send(request, max_bytes, may_switch)
        except FetchError as error:
            if error.capture:
                error.capture.seconds = round(time.monotonic() - began, 4)
            else:
                report(error.reason, error.message)
            raise
        except asyncio.CancelledError:
            report("cancelled", None)
            raise
        capture.seconds = round(time.monotonic() - began, 4)
        return capture

    async def _send(self, request: Request, max_bytes: int | None, may_switch: bool) -> Capture:
        """If `may_switch`, a reply that refuses HTTP/1.1, such as a 505, raises VersionRefusedError."""
        client, identity = self._client, self.identity
        origin, target = split_url(request.url)
        if request.method != "GET" and (request.method == "CONNECT" or not TOKEN.fullmatch(request.method)):
            raise FetchError(Reason.PROTOCOL_ERROR, f"{request.method[:40]!r} cannot be used as a method", final=True)
        fields = self._fields(identity, origin, target, request)
        http2 = client.versions.wants_http2(origin)
        reply = Reply(request.method, Body(client.spool.path), client.settings.max_header_size, max_bytes)
        reply.max_unsized = client.settings.max_unsized_body_size
        client.downloads[reply.body] = self.key[0]
        try:
            capture = await self._exchange(identity, origin, target, fields, request, reply, http2)
            switches = may_switch and capture.status > 400 and not http2 and client.settings.version != "1.1"
            if switches and _refuses_http1(capture, origin):
                raise VersionRefusedError(f"the server refuses HTTP/1.1 with status {capture.status}")
        except BaseException as error:
            if not (isinstance(error, FetchError) and error.capture):
                reply.body.discard()
            if isinstance(error, VersionRefusedError) and not client.versions.refused(origin, http2=http2):
                raise FetchError(error.reason, f"{error.message}, and http.version is 1.1", final=True) from None
            if isinstance(error, FetchError) and error.reason == Reason.DISK_FULL:
                client.spool.overflowed(request.url, reply.body.size, reply.length)
            raise
        finally:
            del client.downloads[reply.body]
        client.spool.fitted(request.url)
        return capture

    async def _exchange(
        self,
        identity: Identity,
        origin: Origin,
        target: str,
        fields: Fields,
        request: Request,
        reply: Reply,
        http2: bool,
    ) -> Capture:
        client, method, started_at = self._client, request.method, time.time()
        body = b"" if request.body is None and method in ("POST", "PUT", "PATCH") else request.body
        connection, proxy = await client.connect(origin, identity.proxy, http2)
        keep = 0.0
        try:
            forwarded = proxy is not None and proxy.speaks_http and origin.scheme == "http"
            if proxy:
                fields |= self._proxy_fields(identity, proxy, forwarded)
            sent, stored = write_request(identity, method, origin, target, forwarded, fields, body)
            capture = partial(
                Capture,
                url=masked_url(identity, method, request.url),
                record_id=f"<{uuid4().urn}>",
                started_at=started_at,
                address=connection.address,
                request=stored,
            )
            if wanted := request.wanted:
                reply.wanted = lambda head: wanted(capture(status=head.status, head=head.text, headers=head.headers))
            protocol = None if connection.http2 is None else "h2" if origin.scheme == "https" else "h2c"
            try:
                await connection.exchange(sent, reply)
            except FetchError as error:
                hung_up = error.reason == Reason.CONNECTION_LOST and connection.is_unconfirmed and method == "GET"
                if hung_up and origin.scheme == "https" and not http2 and client.settings.version != "1.1":
                    raise VersionRefusedError(error.message, error.reason) from None
                if reply.truncated == "disconnect":
                    error.capture = _completed(capture, reply.final_head(), reply, protocol)
                raise
            finally:
                if reply.head and "set-cookie" in reply.head.headers and client.settings.cookies:
                    self._cookies().receive(origin, target, reply.head.headers["set-cookie"])
            head = reply.final_head()
            if proxy and forwarded and _refuses_login(head):
                client.rotation.mark_down(proxy)
                raise ProxyDownError(proxy, f"wants other credentials (HTTP {head.status})")
            if reply.reusable:
                keep = head.idle_time(client.settings.keep_alive)
            return _completed(capture, head, reply, protocol)
        finally:
            if keep:
                client.pool.keep((origin, proxy, http2), connection, keep)
            else:
                connection.close()

    def _fields(self, identity: Identity, origin: Origin, target: str, request: Request) -> Fields:
        """The headers that differ from one request to the next."""
        fields = identity.credentials(origin, self._seed_origin()) if identity.has_credentials else {}
        if origin.authorization:
            fields["authorization"] = "Authorization", origin.authorization
        if (self._jar.sites or identity.cookies.sites) and (cookies := self._cookies().header(origin, target)):
            fixed = fields.get("cookie") or identity.fields.get("cookie")
            fields["cookie"] = "Cookie", f"{fixed[1]}; {cookies}" if fixed else cookies
        if request.referrer and "referer" not in identity.fields:
            fields["referer"] = "Referer", referer(request.referrer, origin)
        if not self._client.settings.keep_alive:
            fields["connection"] = "Connection", "close"
        return fields | checked_fields(request.headers) if request.headers else fields

    def _proxy_fields(self, identity: Identity, proxy: Proxy, forwarded: bool) -> Fields:
        fields = proxy.authorization() if forwarded else {}
        if self._client.rotation.is_warcprox(proxy):  # warcprox decrypts tunnels, so it sees this header there too.
            fields["warcprox-meta"] = "Warcprox-Meta", identity.warcprox_meta()
        return fields

    def _cookies(self) -> Cookies:
        seed = self._seed_origin()
        return Cookies(self._jar, self.identity.cookies, seed.host if seed else "")

    def _seed_origin(self) -> Origin | None:
        try:
            return split_url(self.seed_url)[0]
        except FetchError:  # A plug-in's scheme.
            return None


def _refuses_login(head: Head) -> bool:
    """Tinyproxy answers a wrong password with 401, which would pass for the web server's own reply."""
    return head.status == 407 or (head.status == 401 and head.headers.get("server", "").startswith("tinyproxy"))


def _refuses_http1(head: Capture, origin: Origin) -> bool:
    upgrade = head.headers.get("upgrade", "").lower() if head.status == 426 else ""
    return "h2" in upgrade or "http/2" in upgrade or (head.status == 505 and origin.scheme == "https")


def _completed(capture: Callable[..., Capture], head: Head, reply: Reply, protocol: str | None) -> Capture:
    return capture(
        protocol=protocol or ("http/1.0" if head.text.startswith("HTTP/1.0") else "http/1.1"),
        status=head.status,
        head=head.text,
        headers=head.headers,
        body=reply.body.in_memory(),
        body_at=reply.body.path,
        size=reply.body.size,
        truncated=reply.truncated,
        live_stream=reply.live_stream,
    )
