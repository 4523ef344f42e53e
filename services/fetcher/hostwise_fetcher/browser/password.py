"""Recognises a password however a page, a script or a server has spelled it."""

import re
from html.entities import codepoint2name
from typing import Any

from hostwise_fetcher.http.masking import MASK

_LINK_PATH = r"""\s(?:href|src)="[^"?#]*"""


class Password:
    def __init__(self, plain: str | None) -> None:
        # `(?!)` matches nothing.
        self.pattern = "".join(map(_spellings, plain)) if plain else "(?!)"
        """A regex that Python and JavaScript read alike."""
        self._text = re.compile(self.pattern) if plain else None

    def found_in(self, text: str) -> bool:
        return bool(self._text and self._text.search(text))

    def mask(self, text: str) -> str:
        return self._text.sub(MASK, text) if self._text else text

    def mask_url(self, url: str) -> str:
        """Only the query. A password such as `admin` may well be part of a host or a path by chance."""
        path, mark, query = url.partition("?")
        return path + mark + self.mask(query)

    def mask_html(self, html: str) -> str:
        """All but the hosts and paths of links."""
        if not self.found_in(html):
            return html
        return re.sub(f"({_LINK_PATH})|{self.pattern}", lambda match: match[1] or MASK, html)

    def mask_bytes(self, data: bytes) -> bytes:
        return self.mask(data.decode("latin-1")).encode("latin-1")

    def mask_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self.mask_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        return self.mask(value) if isinstance(value, str) else value


def _spellings(character: str) -> str:
    """As it is, percent-encoded, escaped for JSON or HTML, or as UTF-8 that was read as Latin-1."""
    if character.isascii() and character.isalnum():
        return character
    code, utf8, utf16 = ord(character), character.encode(), character.encode("utf-16-be").hex()
    spellings = [
        _any_case("".join(f"%{byte:02x}" for byte in utf8)),
        "".join(rf"\\u{_any_case(utf16[start : start + 4])}" for start in range(0, len(utf16), 4)),
        f"&#0*{code};",
        f"&#[xX]0*{_any_case(f'{code:x}')};",
    ]
    if name := "apos" if character == "'" else codepoint2name.get(code):
        spellings.append(f"&{name};")
    if character == " ":
        spellings.append(r"\+")
    if character in "\"'/\\":
        spellings.append(rf"\\\x{code:02x}")
    if code > 0x7F:
        spellings.append(character)
    if 0x7F < code <= 0xFF:
        spellings.append(_any_case(f"%{code:02x}"))
    spellings.append("".join(rf"\x{byte:02x}" for byte in utf8))
    return f"(?:{'|'.join(spellings)})"


def _any_case(digits: str) -> str:
    return "".join(f"[{digit}{digit.upper()}]" if digit.isalpha() else digit for digit in digits)
