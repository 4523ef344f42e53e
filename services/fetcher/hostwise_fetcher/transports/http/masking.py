"""Takes the secrets out of what is stored, and recognises a password however it has been encoded."""

import json
import re
from collections.abc import Container
from html.entities import codepoint2name
from typing import Any

from hostwise_config.secrets import is_credential_header
from hostwise_core.caches import memoize
from hostwise_fetcher.transports.http.tokens import NO_TOKENS, Tokens
from hostwise_fetcher.transports.http.wire import Fields

MASK = "***"

_LINK_PATH = (
    r"""(?i:\s(?:href|src|srcset|action|poster)=|;\s*url=|@import\s+(?=["']))["']?[^"'\s>?#@]*"""
    r"""|url\(["']?[^"'\s)?#@]*|https?://[\w.-]+(?::\d+)?/[^"'\s<>?#]*"""
)


def masked_fields(fields: Fields, secret_names: Container[str], secrets: re.Pattern[str] | None) -> Fields:
    masked = {}
    for key, (name, value) in fields.items():
        if value and key == "cookie":
            value = "; ".join(map(masked_cookie, value.split(";")))
        elif value and (key in secret_names or is_credential_header(key)):
            value = MASK
        masked[key] = name, _masked(secrets, value)
    return masked


def masked_cookie(pair: str) -> str:
    name, equals, _ = pair.strip().partition("=")
    return f"{name}={MASK}" if equals else MASK


class Secrets:
    """A seed's password, and the tokens in its other credentials, which are masked alike. It may have neither."""

    def __init__(self, plain: str | None, tokens: Tokens = NO_TOKENS) -> None:
        own = (plain,) if plain else ()
        # A password such as `admin` may be part of a host or a path by chance, and masking that would lose the link.
        common = bool(plain and (len(plain) < 8 or plain.isalpha() or plain.isdigit()))
        self._password = _any_of(own)
        self._everywhere = _any_of(tokens.named + (() if common else own))
        self._outside_paths = _any_of(tokens.likely + (own if common else ()))
        self.pattern = _any_of((*own, *tokens.named, *tokens.likely))
        """Finds any of the secrets."""

    def has_password(self, text: str) -> bool:
        """Tokens do not count, since a page may send those wherever it likes."""
        return bool(self._password and self._password.search(text))

    def encodings_in(self, text: str) -> set[str]:
        return set(self.pattern.findall(text)) if self.pattern else set()

    def mask(self, text: str) -> str:
        return _masked(self.pattern, text)

    def mask_url(self, url: str) -> str:
        path, mark, query = _masked(self._everywhere, url).partition("?")
        return path + mark + _masked(self._outside_paths, query)

    def mask_text(self, text: str) -> str:
        """For a page, a style sheet or a sitemap, whose links have yet to be read."""
        text = _masked(self._everywhere, text)
        if not (self._outside_paths and self._outside_paths.search(text)):
            return text
        return re.sub(f"({_LINK_PATH})|{self._outside_paths.pattern}", lambda match: match[1] or MASK, text)

    def mask_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value


def _masked(pattern: re.Pattern[str] | None, text: str) -> str:
    return pattern.sub(MASK, text) if pattern else text


def _any_of(secrets: tuple[str, ...]) -> re.Pattern[str] | None:
    if len(secrets) < 2:
        return password_pattern(secrets[0]) if secrets else None
    # The longest comes first, since one may begin with another.
    return re.compile("|".join(password_pattern(each).pattern for each in sorted(secrets, key=len, reverse=True)))


@memoize(8_000_000, growth=200)
def password_pattern(password: str) -> re.Pattern[str]:
    """Finds it in text, or in bytes read as Latin-1. Encoders differ, so each character may be in any form."""
    # These characters begin their own escapes, so each one doubles the worst case of backtracking.
    if sum(map(password.count, "\\%&")) <= 8:
        return re.compile("".join(_encodings(character, "?:") for character in password))
    literals = password, password.encode(errors="replace").decode("latin-1")
    return re.compile("|".join(("".join(_encodings(each, "?>") for each in password), *map(re.escape, literals))))


def username_pattern(username: str) -> re.Pattern[str]:
    """Finds it as a whole value in a form or in JSON. It may be a common word, or the name of a field."""
    return re.compile(rf"""(?:^|(?<=[="'>\n])|(?<=%22))(?:{password_pattern(username).pattern})(?![\w=.-]|"\s*:)""")


def _encodings(character: str, group: str) -> str:
    """As it is or escaped for JSON, JavaScript or HTML; in UTF-8 or Windows-1252; percent-encoded up to twice."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be", "replace").hex(" ", 2).split()
    texts = {character, json.dumps(character)[1:-1], f"&#{code};"}
    texts |= {"".join(f"\\u{case(unit)}" for unit in units) for case in (str.lower, str.upper)}
    texts |= {{" ": "+", "/": "\\/", "'": "\\'"}.get(character, character)}
    if name := "apos" if character == "'" else codepoint2name.get(code):
        texts.add(f"&{name};")
    forms = {text.encode(charset, "ignore") for text in texts for charset in ("utf-8", "cp1252")} - {b""}
    options = [f"&#0+{code};", f"(?i:&#x0*{code:x};)"]
    options += [
        "".join(f"(?:%(?:25)?(?i:{byte:02x})|{re.escape(chr(byte))})" for byte in form)
        for form in sorted(forms, key=len, reverse=True)
    ]
    if code > 0xFF:
        options.append(character)
    return f"({group}{'|'.join(options)})"
