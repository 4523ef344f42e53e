"""A seed's URL as people type or paste it."""

import re
from urllib.parse import unquote

from hostwise_core.errors import InputError
from hostwise_core.hash_routes import page_url

_LONGEST = 65_536
_PLAIN = re.compile(r"https?://[a-z0-9.-]+\.[a-z]+(?:/[!-~]*)?")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?!\d+(?:[/?#]|\Z))")
_HOST_FIRST = re.compile(
    r"(?:[^/?#\s]*@)?(?:localhost|\[[\da-f:.]+\]|\d+(?:\.\d+){3}|[^/?#:\s.][^/?#:\s]*\.[^\W\d][\w-]+\.?|[\w-]*[a-z][\w-]*(?=:))"
    r"(?::\d+)?(?:[/?#]|\Z)",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"[^/]*\.(?:txt|[ct]sv|ya?ml|jsonl?|xlsx?|html?)", re.IGNORECASE)
_AUTHORITY = re.compile(r"[a-z][a-z0-9+.-]*://(?:([^/]*)@)?([^/]*)")
_HOST_AND_PORT = re.compile(r"(?!https?\Z)(?:[a-z0-9_.-]*[a-z0-9][.]?|\[[\da-f:.]+\])(?::\d+)?")
_COMMENT = re.compile(r"\s#.*")
_MORE_THAN_A_URL = re.compile(r"\s(?:https?://|www\.)|^[^?]*\s[\w.-]+=|[\r\n]", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_QUOTES = {'"': '"', "'": "'", "<": ">", "“": "”", "‘": "’", "„": "“", "«": "»", "`": "`"}
_BLANK = " \t\r\n\xa0\u3000\ufeff\u200b\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069"


def trimmed(text: str) -> str:
    """Without the spaces, invisible marks and quotes that come along when text is pasted."""
    text = text.strip(_BLANK)
    while len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        text = text[1:-1].strip(_BLANK)
    return text


def parse_seed_url(text: str, schemes: frozenset[str]) -> tuple[str, tuple[str, str] | None]:
    """The normalized URL, and the user name and password that were taken out of it. Raises InputError."""
    if len(text) > _LONGEST:
        raise InputError(f"the URL is longer than {_LONGEST} characters")
    if _PLAIN.fullmatch(text) and (url := page_url(text)) and url[: url.find(":")] in schemes:
        return url, None
    text = trimmed(_COMMENT.sub("", text.strip(_BLANK)))
    url = page_url(_with_scheme(text, schemes))
    if url is None:
        raise InputError(f"{_shown(text)} is not a valid URL: its host or port is missing or malformed")
    authority = _AUTHORITY.match(url)
    if authority is None:
        return url, None
    if url.startswith(("http:", "https:")) and not _HOST_AND_PORT.fullmatch(authority[2]):
        raise InputError(f"{_shown(text)} is not a valid URL: its host is not a name or an address")
    if authority[1] is None:
        return url, None
    username, _, password = authority[1].partition(":")
    return url[: authority.start(1)] + url[authority.start(2) :], (unquote(username), unquote(password))


def _with_scheme(text: str, schemes: frozenset[str]) -> str:
    if not text:
        raise InputError("there is no URL")
    if _MORE_THAN_A_URL.search(text):
        raise InputError(f"{_shown(text)} holds more than a URL; give one a line, with a tab before each key=value")
    if _CONTROL.search(text):
        raise InputError(f"{_shown(text)} holds a control character")
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() in schemes:
        return text
    if scheme and (text.startswith("//", scheme.end()) or "@" not in text or scheme[1].lower() == "mailto"):
        raise InputError(f"{_shown(text)} has the scheme {scheme[1][:20]}, and only {', '.join(sorted(schemes))} work")
    text = text.removeprefix("//")
    if _FILE_NAME.fullmatch(text):
        raise InputError(f"{_shown(text)} is a file name, not a URL")
    if not _HOST_FIRST.match(text):
        raise InputError(f"{_shown(text)} is not a URL: it starts with neither a scheme nor a host name")
    return f"https://{text}"


def _shown(text: str) -> str:
    """Whatever stands before an `@` may be a password."""
    if "@" in text:
        text = "…@" + text.rpartition("@")[2]
    return repr(text if len(text) <= 100 else text[:100] + "…")
