"""Conditions that are valid and still cannot match what their author meant."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hostwise_core.scope.canonical import canonical
from hostwise_core.urls import normalize
from hostwise_schemas.seed_settings import Rule

_SURT = re.compile(r"[a-z][a-z0-9+.-]*://\((?P<host>[^)]*)(?:\).*)?|[a-z]*:?/{0,2}")
_SSURT = re.compile(r"(?P<host>[^/()]*)(?:/|//(?:\d+:?)?|//(?:\d+:)?[a-z][a-z0-9+.-]*(?::(?:/.*)?)?)?")
_KEY_HOST = re.compile(r"[a-z0-9_,-]*(?::\d*)?|[\d.]+(?::\d*)?|\[[\da-f:.]*\]?(?::\d*)?")
_HOST_WITHOUT_COMMA = re.compile(r"[^/)]*,[^/),:]*[a-z](?://|\))|[a-z]+://\([^)]*,[^),:]*[a-z]\)")
_LITERAL_START = re.compile(r"(?:\(\?[a-z]+\))?\^?((?:[\w/:=&%,;~-]|\\[^\w])++)(?![?*{])")
_NEVER_IN_A_URL = re.compile(r"[^!\"$-~]")


def warnings_about(rule: Rule) -> Iterator[tuple[str, str]]:
    """Each is a condition's name and what is wrong with it."""
    checks = (
        ("domain", _domain),
        ("substring", _substring),
        ("surt", _surt),
        ("ssurt", _ssurt),
        ("regex", _regex),
        ("parent_url_regex", _regex),
    )
    for name, check in checks:
        if value := getattr(rule, name):
            warning = "has curly quotes, which YAML takes as part of the text" if value[0] in "“‘" else check(value)
            if warning:
                yield name, warning


def _domain(domain: str) -> str | None:
    url = normalize(domain if "://" in domain else f"http://{domain.lstrip('*.')}")
    host = canonical(url).host if url else None
    if host == domain and "*" not in domain:
        return None
    advice = f"; write {host}" if host and "*" not in host else ""
    if "*" in domain:
        return f"never matches: there are no wildcards, and a domain covers its subdomains{advice}"
    if "/" in domain or ":" in domain:
        return f"never matches: a domain is a host name, not a URL, and has no port or path{advice}"
    return f"never matches: hosts are compared in lower case and punycode, without outer dots{advice}"


def _substring(text: str) -> str | None:
    if _NEVER_IN_A_URL.search(text):
        return "never matches: in a canonical URL, spaces and non-ASCII letters are percent-encoded, and # is gone"
    if re.search(r"%(?!2[0356]|3[DF]|[01][0-9A-F]|7F|[89A-F][0-9A-F])[0-9A-Fa-f]{2}", text):
        return "never matches: a canonical URL has needless escapes decoded, and the others in capitals"
    if text.startswith(("*", "^", ".*")) or text.endswith("*") or "\\" in text:
        return "is plain text, with no wildcards; use regex for a pattern"
    _, mark, query = text.partition("?")
    parameters = query.split("&") if mark else text.split("&")[0 if re.match(r"\w+=", text) else 1 :]
    for earlier, later in pairwise(parameters):
        if earlier > later and not earlier.startswith(later):
            return f"query parameters are sorted before matching, so {later} comes before {earlier}"
    return None


def _surt(surt: str) -> str | None:
    if surt.startswith("+"):
        return "never matches: leave out the plus sign, which is Heritrix's"
    parts = _SURT.fullmatch(surt)
    if not parts or not _KEY_HOST.fullmatch(parts["host"] or "") or _HOST_WITHOUT_COMMA.match(surt):
        return "never matches: a SURT looks like https://(org,example,www,)/path"
    return None


def _ssurt(ssurt: str) -> str | None:
    parts = _SSURT.fullmatch(ssurt)
    if not parts or not _KEY_HOST.fullmatch(parts["host"]) or _HOST_WITHOUT_COMMA.match(ssurt) or "://" in ssurt:
        return "never matches: an SSURT looks like org,example,www,//https:/path, or has //8443:https: for a port"
    return None


def _regex(source: str) -> str | None:
    start = _LITERAL_START.match(source)
    text = start[1].replace("\\", "").lower() if start else "http"
    if "|" in re.sub(r"\(.*\)", "", source) or "http".startswith(text[:4]) or "://" in text:
        return None
    return "never matches: a regex must match the whole URL, from its scheme on; put .* before and after it"
