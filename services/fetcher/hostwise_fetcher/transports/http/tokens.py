"""Picks the secrets out of cookies, headers and a browser's saved state, which also hold settings such as a theme."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from hostwise_schemas.browser_state import BrowserState
from hostwise_schemas.seed_settings import Cookie

_MAX_TOKENS = 100
_CREDENTIAL_NAME = re.compile(r"token|sess|secret|auth(?!or\b)|jwt|bearer|passw|credential|[cx]srf|(?:sid|key)$", re.I)
_COOKIE = re.compile(r"([^\s;=]++)=([^;]*+)")
_SINGLE_VALUE = re.compile(r"(?![/#]|\w+://|\d{4}-\d\d-\d\d)[^\s{}\[\]<>\"]{8,8192}")
_WORD_OR_NUMBER = re.compile(r"[A-Za-z]{,15}|[\d.]{,15}")
_NOT_WORDS = re.compile(r"\d[A-Za-z]|[a-z][A-Z]{2}")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=%|:-]+")
_RANDOM_COOKIE, _RANDOM_ITEM = 12, 24  # Least lengths. Local storage also holds short ids that scripts need.


class Tokens(NamedTuple):
    named: tuple[str, ...] = ()
    """Stored under a name such as `session` or `access_token`."""
    likely: tuple[str, ...] = ()
    """They look random, and so may also be ids that links need."""


NO_TOKENS = Tokens()


def tokens_in(state: BrowserState, cookies: Iterable[Cookie] = (), headers: Iterable[tuple[str, str]] = ()) -> Tokens:
    given = [(cookie.name, cookie.value) for cookie in cookies]
    for name, value in headers:
        # What follows a space is the credential, and what precedes it a scheme such as Basic.
        given += _COOKIE.findall(value) if name.lower() == "cookie" else [(name, value.rpartition(" ")[2])]
    # People also write cookies to choose an edition or a view, whose name the site's links then hold.
    given = [(name, value) for name, value in given if _CREDENTIAL_NAME.search(name) and _NOT_WORDS.search(value)]
    stored = [(name, value, _RANDOM_COOKIE) for name, value in given]
    stored += [(cookie.name, cookie.value, _RANDOM_COOKIE) for cookie in state.cookies]
    stored += [(item.name, item.value, _RANDOM_ITEM) for origin in state.origins for item in origin.local_storage]
    named, likely = {}, {}
    for outer_name, whole, least in stored:
        for name, value in _values(outer_name, whole):
            if not _SINGLE_VALUE.fullmatch(value) or _WORD_OR_NUMBER.fullmatch(value):
                continue
            if _CREDENTIAL_NAME.search(name):
                named[value] = True
            elif len(value) >= least and _RANDOM.fullmatch(value):
                likely[value] = True
    return Tokens(tuple(named)[:_MAX_TOKENS], tuple(likely)[:_MAX_TOKENS])


def _values(name: str, whole: str) -> Iterator[tuple[str, str]]:
    """The value, and the strings inside it: it may be percent-encoded, or JSON that holds more JSON."""
    waiting: list[tuple[str, object]] = [(name, form) for form in dict.fromkeys((whole, unquote(whole)))]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif isinstance(value, str):
            yield name, value.removeprefix("Bearer ")
            if value.startswith(("{", "[", '"')):
                with suppress(ValueError, RecursionError):
                    waiting.append((name, json.loads(value)))
