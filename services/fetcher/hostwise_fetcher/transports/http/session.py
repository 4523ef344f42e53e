"""Requests on behalf of one seed."""

import asyncio
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.body import Body
from hostwise_fetcher.transports.http.cookies import Cookies, Jar
from hostwise_fetcher.transports.http.dialer import ProxyDownError
from hostwise_fetcher.transports.http.head import Head
from hostwise_fetcher.transports.http.identity import Identity
from hostwise_fetcher.transports.http.masking import MASK, Password
from hostwise_fetcher.transports.http.network import Network
from hostwise_fetcher.transports.http.proxies import Proxy
from hostwise_fetcher.transports.http.reply import Reply
from hostwise_fetcher.transports.http.wire import TOKEN, Fields, Origin, basic, checked_fields, lines, split_url
from hostwise_schemas.fetching import Capture, FailedRequest
from hostwise_schemas.reasons import Reason
from hostwise_schemas.seed_settings import Cookie, SeedSettings

_MAX_STORED_REQUEST_BODY = 65_536


class Session:
    """Secrets are unsealed when they are first needed, which may raise a final `FetchError`."""

    __slots__ = ("_identify", "_jar", "_network", "key", "on_no_reply", "seed", "seed_url")

    def __init__(
        self,
        network: Network,
        identify: Callable[[SeedSettings], Identity],
        jar: Jar,
        key: tuple[str, str],
        seed_url: str,
        seed: SeedSettings,
    ) -> None:
        self._network = network
        self._identify = identify
        self._jar = jar
        self.key = key
        """The job and the profile."""
        self.seed_url = seed_url
        self.seed = seed
        self.on_no_reply: Callable[[FailedRequest], None] = lambda _: None

    @property
    def user_agent(self) -> str:
        return self.seed.user_agent or self._identify(self.seed).fields["user-agent"][1]

    @property
    def password(self) -> str | None:
        return self._identify(self.seed).password

    def cookies(self) -> list[Cookie]:
        return list(self._cookies())

    def set_cookies(self, cookies: Iterable[Cookie]) -> None:
        """Adds or replaces them. One that has expired deletes its namesake."""
        self._cookies().store(cookies)

    async def send(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        max_bytes: int | None = None,
        wanted: Callable[[Capture], bool] | None = None,
    ) -> Capture:
        """Sends one request, once, and returns the reply whatever its status.

        `wanted` sees the capture without its body, and decides whether that is downloaded. The file at `body_at` is the
        caller's to delete, also that of a `FetchError`'s capture.
        """
        started_at, began = time.time(), time.monotonic()

        def report(reason: str, message: str | None) -> None:
            identity, seconds = self._identify(self.seed), round(time.monotonic() - began, 4)
            shown = _masked_url(identity, url) if identity.password else url
            self.on_no_reply(
                FailedRequest(
                    url=shown,
                    method=method[:20],
                    started_at=started_at,
                    seconds=seconds,
                    reason=reason,
                    message=message,
                )
            )

        try:
            capture = await self._send(url, method, headers, body, max_bytes, wanted)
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

    async def _send(
        self,
        url: str,
        method: str,
        headers: Mapping[str, str] | None,
        body: bytes | None,
        max_bytes: int | None,
        wanted: Callable[[Capture], bool] | None,
    ) -> Capture:
        network, identity = self._network, self._identify(self.seed)
        settings = network.settings
        origin, target = split_url(url)
        if method != "GET":
            if method == "CONNECT" or not TOKEN.fullmatch(method):
                raise FetchError(Reason.PROTOCOL_ERROR, f"{method[:40]!r} cannot be used as a method", final=True)
            if body is None and method in ("POST", "PUT", "PATCH"):
                body = b""
        if settings.max_body_size is not None:
            max_bytes = settings.max_body_size if max_bytes is None else min(max_bytes, settings.max_body_size)
        fields = self._fields(identity, origin, target, headers)
        started_at = time.time()

        connection, proxy = await network.connect(origin, identity.proxy)
        reply = Reply(method, Body(network.spool), settings.max_header_size, max_bytes)
        keep = 0.0
        try:
            forwarded = proxy is not None and proxy.speaks_http and origin.scheme == "http"
            if proxy:
                fields |= self._proxy_fields(identity, proxy, forwarded)
            request, stored = _request(identity, method, origin, target, forwarded, fields, body)
            capture = partial(
                Capture,
                url=_masked_url(identity, url) if identity.password else url,
                record_id=_record_id(),
                started_at=started_at,
                address=connection.address,
                request=stored,
            )
            if wanted:
                reply.wanted = lambda head: wanted(capture(status=head.status, head=head.text, headers=head.headers))
            try:
                await connection.exchange(request, reply)
            except FetchError as error:
                if reply.truncated == "disconnect":
                    error.capture = _completed(capture, reply.settle(), reply)
                raise
            finally:
                if reply.head and "set-cookie" in reply.head.headers and settings.cookies:
                    self._cookies().receive(origin, target, reply.head.headers["set-cookie"])
            head = reply.settle()
            if proxy and forwarded and _refuses_login(head):
                network.rotation.rest(proxy)
                raise ProxyDownError(proxy, f"wants other credentials (HTTP {head.status})")
            if reply.reusable:
                keep = head.idle_time(settings.keep_alive)
            return _completed(capture, head, reply)
        except BaseException as error:
            if not (isinstance(error, FetchError) and error.capture):
                reply.body.discard()
            raise
        finally:
            if keep:
                network.pool.keep((origin, proxy), connection, keep)
            else:
                connection.close()

    def _fields(self, identity: Identity, origin: Origin, target: str, headers: Mapping[str, str] | None) -> Fields:
        """Those that differ from one request to the next."""
        fields = identity.credentials(origin, self._seed_origin()) if identity.has_credentials else {}
        if origin.authorization:
            fields["authorization"] = "Authorization", origin.authorization
        if (self._jar.sites or identity.cookies.sites) and (cookies := self._cookies().header(origin, target)):
            fixed = fields.get("cookie") or identity.fields.get("cookie")
            fields["cookie"] = "Cookie", f"{fixed[1]}; {cookies}" if fixed else cookies
        if not self._network.settings.keep_alive:
            fields["connection"] = "Connection", "close"
        return fields | checked_fields(headers) if headers else fields

    def _proxy_fields(self, identity: Identity, proxy: Proxy, forwarded: bool) -> Fields:
        fields = {}
        if forwarded and proxy.username:
            fields["proxy-authorization"] = "Proxy-Authorization", basic(proxy.username, proxy.password)
        if self._network.rotation.is_warcprox(proxy):  # It reads inside tunnels too.
            fields["warcprox-meta"] = "Warcprox-Meta", identity.warcprox_meta()
        return fields

    def _cookies(self) -> Cookies:
        given = self._identify(self.seed).cookies
        seed = self._seed_origin()
        return Cookies(self._jar, given, seed.host if seed else "")

    def _seed_origin(self) -> Origin | None:
        try:
            return split_url(self.seed_url)[0]
        except FetchError:  # A plug-in's scheme.
            return None


def _refuses_login(head: Head) -> bool:
    """Tinyproxy answers a wrong password with 401, which would pass for the web server's own reply."""
    return head.status == 407 or (head.status == 401 and head.headers.get("server", "").startswith("tinyproxy"))


def _request(
    identity: Identity, method: str, origin: Origin, target: str, forwarded: bool, fields: Fields, body: bytes | None
) -> tuple[bytes, str]:
    """As it is sent, and as it is stored."""
    sent, stored = identity.lines, identity.masked_lines
    if fields and identity.fields.keys().isdisjoint(fields):
        sent, stored = sent + lines(fields), stored + identity.masked(fields)
    elif fields:
        fields = identity.fields | fields
        sent, stored = lines(fields), identity.masked(fields)
    password = identity.password_pattern
    before = f"{method} http://{origin.authority}" if forwarded else f"{method} "
    after = f" HTTP/1.1\r\nHost: {origin.authority}\r\n"
    sent = f"{before}{target}{after}{sent}"
    stored = f"{before}{_masked_target(identity, target) if password else target}{after}{stored}"
    if body is None:
        return f"{sent}\r\n".encode("latin-1"), f"{stored}\r\n"
    text = body[: 2 * _MAX_STORED_REQUEST_BODY].decode("latin-1")
    text = (password.sub(MASK, text) if password else text)[:_MAX_STORED_REQUEST_BODY]
    return (
        f"{sent}Content-Length: {len(body)}\r\n\r\n".encode("latin-1") + body,
        f"{stored}Content-Length: {len(text)}\r\n\r\n{text}",
    )


def _masked_target(identity: Identity, target: str) -> str:
    return "/" + Password(identity.password).mask_url(target).removeprefix("/")


def _masked_url(identity: Identity, url: str) -> str:
    """The host stays as it is, even if the password is a part of its name."""
    origin, target = split_url(url)
    return f"{origin.scheme}://{origin.authority}{_masked_target(identity, target)}"


def _completed(capture: Callable[..., Capture], head: Head, reply: Reply) -> Capture:
    return capture(
        status=head.status,
        head=head.text,
        headers=head.headers,
        body=reply.body.in_memory(),
        body_at=reply.body.path,
        size=reply.body.size,
        truncated=reply.truncated,
    )


def _record_id() -> str:
    """A version 4 UUID, without the cost of making a `uuid.UUID`."""
    digits = os.urandom(16).hex()
    return f"<urn:uuid:{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}>"
