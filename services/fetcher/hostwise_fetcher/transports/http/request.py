"""A request as it is sent, and as it is stored."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hostwise_fetcher.transports.http.identity import Identity
from hostwise_fetcher.transports.http.masking import MASK
from hostwise_fetcher.transports.http.wire import Fields, Origin, lines, split_url
from hostwise_schemas.fetching import Capture

_MAX_STORED_BODY = 65_536
_MAX_REFERRER = 4096


@dataclass(slots=True)
class Request:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    max_bytes: int | None = None
    wanted: Callable[[Capture], bool] | None = None
    """Sees the capture without its body, and decides whether that is downloaded."""
    referrer: str | None = None
    """The page or style sheet that embeds the URL."""


def write_request(
    identity: Identity, method: str, origin: Origin, target: str, forwarded: bool, fields: Fields, body: bytes | None
) -> tuple[bytes, str]:
    """Returns both forms. `forwarded` is for an HTTP proxy, which needs the whole URL."""
    sent, stored = identity.lines, identity.masked_lines
    if fields and identity.fields.keys().isdisjoint(fields):
        sent, stored = sent + lines(fields), stored + identity.masked(fields)
    elif fields:
        fields = identity.fields | fields
        sent, stored = lines(fields), identity.masked(fields)
    secrets = identity.secrets.pattern
    before = f"{method} http://{origin.authority}" if forwarded else f"{method} "
    after = f" HTTP/1.1\r\nHost: {origin.authority}\r\n"
    sent = f"{before}{target}{after}{sent}"
    stored = f"{before}{_masked_target(identity, method, target) if secrets else target}{after}{stored}"
    if body is None:
        return f"{sent}\r\n".encode("latin-1"), f"{stored}\r\n"
    text = body[: 2 * _MAX_STORED_BODY].decode("latin-1")
    text = identity.without_username(secrets.sub(MASK, text) if secrets else text)[:_MAX_STORED_BODY]
    return (
        f"{sent}Content-Length: {len(body)}\r\n\r\n".encode("latin-1") + body,
        f"{stored}Content-Length: {len(text)}\r\n\r\n{text}",
    )


def masked_url(identity: Identity, method: str, url: str) -> str:
    """The host stays as it is, even if the password is a part of its name."""
    if not identity.secrets.pattern:
        return url
    origin, target = split_url(url)
    return f"{origin.scheme}://{origin.authority}{_masked_target(identity, method, target)}"


def _masked_target(identity: Identity, method: str, target: str) -> str:
    """The user name stays in an ordinary link, such as that to the member's own page, or it could not be replayed."""
    masked = "/" + identity.secrets.mask_url(target).removeprefix("/")
    if method == "GET" and masked == target:
        return target
    path, mark, query = masked.partition("?")
    return path + mark + identity.without_username(query)


def referer(page: str, to: Origin) -> str:
    """The header by the browsers' default policy, strict-origin-when-cross-origin. It is empty if none is sent."""
    if not page.startswith(("http://", "https://")):
        return ""
    origin, target = split_url(page)
    if origin.scheme == "https" and to.scheme != "https":
        return ""
    site = f"{origin.scheme}://{origin.authority}"
    same_origin = (origin.scheme, origin.host, origin.port) == (to.scheme, to.host, to.port)
    return site + target if same_origin and len(site + target) <= _MAX_REFERRER else f"{site}/"
