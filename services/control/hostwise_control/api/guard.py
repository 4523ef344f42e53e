"""Who may use the API: whoever has a token or, if none is set, this machine's programs and the console."""

import hmac
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from aiohttp import web

from hostwise_control.api.permissions import Caller

FORM_ROUTE = "form"
"""The name of the route that also takes the token as a form field."""

_MAX_FORM = 16_384
_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


async def given_token(request: web.Request) -> bytes:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return given.encode(errors="surrogateescape")
    if request.match_info.route.name == FORM_ROUTE and (request.content_length or _MAX_FORM) < _MAX_FORM:
        return dict(parse_qsl((await request.read()).decode("latin-1"))).get("token", "").encode()
    return b""


async def identify(request: web.Request, callers: Mapping[bytes, Caller]) -> Caller:
    """`callers` maps each token to its holder."""
    given = await given_token(request)
    if found := [caller for token, caller in callers.items() if hmac.compare_digest(given, token)]:
        return found[0]
    raise web.HTTPUnauthorized(
        text="the API needs the token that is set as api.token", headers={"WWW-Authenticate": "Bearer"}
    )


def require_loopback_name(request: web.Request) -> None:
    """By DNS rebinding, a web page can reach loopback under its own name, and read the replies."""
    if not _LOOPBACK_HOST.fullmatch(request.headers.get("Host", "localhost")):
        raise web.HTTPForbidden(text="without api.token, the API answers only to localhost")


def require_own_page(request: web.Request) -> None:
    """Any web page can make a browser call loopback, but the browser says whose page it was."""
    own = f"http://{request.headers.get('Host')}"
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.headers.get("Origin", own) != own or site not in ("none", "same-origin"):
        raise web.HTTPForbidden(text="requests from other web pages are refused")
