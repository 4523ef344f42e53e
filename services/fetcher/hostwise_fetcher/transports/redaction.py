"""Takes a member's session and password out of the replies that are kept."""

import re
from pathlib import Path
from typing import Any

from hostwise_core.content.encoding import decode_body
from hostwise_core.content.sniffing import parse_content_type
from hostwise_core.files import read_body
from hostwise_core.urls import host_of, registered_domain
from hostwise_fetcher.transports.http import Session
from hostwise_fetcher.transports.http.masking import MASK, Secrets, masked_cookie
from hostwise_schemas.fetching import Capture

_TEXTUAL = re.compile(r"^$|^text/|[/+](?:xml|json)$|script|urlencoded")
_FRAMING_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_LINKS = ("location", "content-location", "link", "refresh")
_FIELD = re.compile(r"^([^:\r\n]+)(:[^\r\n]*)", re.MULTILINE)
_FRAMING_FIELD = re.compile(rf"^(?:{'|'.join(_FRAMING_HEADERS)}):.*\n", re.MULTILINE | re.IGNORECASE)
_SESSION_NAME = r"[\w-]*cookie2?|authorization|authentication-info|[\w-]*(?:token|session)[\w-]*"
_JOINED_COOKIE = re.compile(r"(,\s*+[^\s;,=]++=)[^;]*")  # some proxies join several into one line
_SESSION_HEADER = re.compile(_SESSION_NAME)
_SESSION_FIELD = re.compile(  # with its folded lines
    rf"(?<=[\r\n])([ \t]*({_SESSION_NAME})[ \t]*:)([^\r\n]*(?:(?:\r\n?|\n)[ \t][^\r\n]*)*)", re.IGNORECASE
)


def without_secrets(capture: Capture, session: Session, limit: int) -> Capture:
    return without_password(_without_session(capture), session, limit) if session.identity.has_secrets else capture


def _without_session(capture: Capture) -> Capture:
    """A cookie keeps its name and attributes."""

    def masked(name: str, value: str) -> str:
        pair, semicolon, attributes = value.partition(";")
        attributes = _JOINED_COOKIE.sub(rf"\1{MASK}", attributes)
        return masked_cookie(pair) + semicolon + attributes if name.lower().startswith("set-cookie") else MASK

    head = _SESSION_FIELD.sub(lambda field: f"{field[1]} {masked(field[2], field[3])}", capture.head)
    headers = {
        name: "\n".join(masked(name, value) for value in values.split("\n"))
        for name, values in capture.headers.items()
        if _SESSION_HEADER.fullmatch(name)
    }
    return capture.model_copy(update={"head": head, "headers": capture.headers | headers})


def without_password(capture: Capture, session: Session, limit: int) -> Capture:
    """A member's page or a rejected form may print it, or a token that the job was given.

    Reads the first `limit` bytes of a body. One that holds the password is stored decoded, and cut there.
    """
    own_site = registered_domain(host_of(capture.url)) == registered_domain(host_of(session.seed_url))
    # The password is never sent to another site.
    secrets = session.identity.secrets if own_site else session.identity.tokens
    if not secrets.pattern or capture.kind != "response":
        return capture
    head = _FIELD.sub(lambda field: field[1] + _masked_value(field[1].lower(), field[2], secrets), capture.head)
    headers = {name: _masked_value(name, value, secrets) for name, value in capture.headers.items()}
    changes: dict[str, Any] = {"head": head, "headers": headers}
    if _TEXTUAL.search(parse_content_type(capture.headers.get("content-type")).media_type):
        plain, problem = decode_body(read_body(capture, None, limit), headers.get("content-encoding", ""), limit)
        body = secrets.mask_text(plain.decode("latin-1")).encode("latin-1")
        if body != plain:
            if capture.body_at:
                Path(capture.body_at).unlink()
            kept = {name: value for name, value in headers.items() if name not in _FRAMING_HEADERS}
            changes = {
                "head": _FRAMING_FIELD.sub("", head).rstrip("\r\n") + f"\r\nContent-Length: {len(body)}\r\n\r\n",
                "headers": kept | {"content-length": str(len(body))},
                "body": body,
                "body_at": None,
                "size": len(body),
                "truncated": capture.truncated or ("length" if problem or capture.size > limit else None),
            }
    return capture.model_copy(update=changes)


def _masked_value(name: str, value: str, secrets: Secrets) -> str:
    if name in (*_FRAMING_HEADERS, "content-type", "date"):  # These could hold it only by chance, and are needed whole.
        return value
    return secrets.mask_url(value) if name in _LINKS else secrets.mask(value)
