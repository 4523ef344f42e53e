"""Requests that would change something on a site. They are the check on a control whose label did not say so."""

import re
from urllib.parse import unquote, urlsplit

_LOGS_OUT = re.compile(r"[/=](?:log|sign)[-_]?(?:out|off)(?:$|[/?&]|\.(?:php|aspx?|do)\b)", re.IGNORECASE)
_RECORDS_CONSENT = re.compile(r"consent|cookie|gdpr", re.IGNORECASE)
_CHANGES = re.compile(
    r"\b(?:delete|remove|destroy|erase|cancel|add to|buy|purchase|checkout|(?:un)?subscribe)\b"
    r"|^(?:add|create|save|submit|send|pay|order|(?:un)?follow|(?:un)?like|vote)(?:$|\.)"
)
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]")
_ACTION = re.compile(r"(?:^|&)(?:action|_method|wc-ajax)=([^&]*)")
_GRAPHQL_MUTATION = re.compile(r'"query"\s*:\s*"(?:\s|\\[nrt])*mutation\b')
_BODY_START = 10_000


def changes_something(method: str, url: str, kind: str, body: bytes | None) -> bool:
    """`kind` is Chromium's resource type. Other POST requests pass, since many sites load their content by them."""
    if kind in ("Document", "XHR", "Fetch", "Ping") and _LOGS_OUT.search(url):
        return True
    parts, text = urlsplit(url), (body or b"")[:_BODY_START].decode("latin-1")
    if method in ("GET", "HEAD", "OPTIONS") or _RECORDS_CONSENT.search(parts.path):
        return False
    if method != "POST" or kind == "Document" or _GRAPHQL_MUTATION.search(text):
        return True
    # Only the path's end names an action. What comes before it may be an article's title.
    actions = parts.path.rstrip("/").rpartition("/")[2], *_ACTION.findall(f"{parts.query}&{text}")
    return any(_CHANGES.search(_BETWEEN_WORDS.sub(" ", unquote(action)).lower()) for action in actions)
