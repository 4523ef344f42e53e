"""A request's body as the query that replay tools look it up by (IIPC, "CDX for non-GET requests")."""

import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any, NamedTuple
from urllib.parse import unquote_plus, urlencode

_MAX_QUERY = 4096
_CONTENT_TYPE = re.compile(r"^content-type:[ \t]*([^\r\n]*)", re.IGNORECASE | re.MULTILINE)
_LEFT_OUT_OF_URLS = str.maketrans("", "", "\t\r\n")


class Lookup(NamedTuple):
    url: str
    """With the method and the body in its query."""
    method: str
    body: str
    """An index line's `requestBody`."""


def lookup_of_stored(url: str, request: str) -> Lookup:
    """`request` is the request line, headers and body, as Latin-1."""
    head, _, body = request.partition("\r\n\r\n")
    content_type = found[1] if (found := _CONTENT_TYPE.search(head)) else ""
    return lookup_of(url, head.partition(" ")[0], content_type, body.encode("latin-1", "replace"))


def lookup_of(url: str, method: str, content_type: str, body: bytes) -> Lookup:
    if method == "GET":
        return Lookup(url, method, "")
    query = in_key = _query(content_type, body) if body and method in ("POST", "PUT") else ""
    if content_type.startswith("application/x-www-form-urlencoded") and not query.startswith("__wb_post_data="):
        in_key = unquote_plus(query)
    added = f"__wb_method={method}" + (f"&{in_key[:_MAX_QUERY]}" if in_key else "")
    added = added.partition("#")[0].translate(_LEFT_OUT_OF_URLS).rstrip()  # as in any URL
    return Lookup(f"{url}{'&' if '?' in url else '?'}{added}", method, query[:_MAX_QUERY])


def _query(content_type: str, body: bytes) -> str:
    try:
        if content_type.startswith("application/x-www-form-urlencoded"):
            return body.decode()
        if content_type.startswith("multipart/") and "boundary=" in content_type:
            return urlencode(list(_form_fields(content_type, body)))
        if content_type.startswith(("application/json", "text/plain")):
            return urlencode(_numbered(_json_fields(json.loads(body), "")))
    except (ValueError, RecursionError, IndexError):  # the email package raises the last for a parameter like `a*`
        if content_type.startswith("application/json"):
            return ""
    return f"__wb_post_data={b64encode(body[:_MAX_QUERY]).decode()}"


def _form_fields(content_type: str, body: bytes) -> Iterator[tuple[str, Any]]:
    form = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode("latin-1") + body)
    for part in form.iter_parts():
        yield str(part.get_param("name", "", "content-disposition")), part.get_payload(decode=True) or b""


def _json_fields(value: object, name: str) -> Iterator[tuple[str, str]]:
    """Each value under its nearest key, written as JavaScript would write it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _json_fields(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _json_fields(item, name)
    elif name:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        yield name, whole if isinstance(whole, str) else json.dumps(whole)


def _numbered(fields: Iterator[tuple[str, str]]) -> list[tuple[str, str]]:
    """The second `id` is `id.2_`."""
    counts: Counter[str] = Counter()
    numbered = []
    for name, value in fields:
        counts[name] += 1
        numbered.append((name if counts[name] == 1 else f"{name}.{counts[name]}_", value))
    return numbered
