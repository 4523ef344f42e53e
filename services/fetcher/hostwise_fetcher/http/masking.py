"""Takes the secrets out of a request before it is stored."""

import json
import re
from collections.abc import Container

from hostwise.secrets import is_credential_header
from hostwise_fetcher.http.wire import Fields

MASK = "***"


def masked_fields(fields: Fields, secret_names: Container[str], password: re.Pattern[str] | None) -> Fields:
    masked = {}
    for key, (name, value) in fields.items():
        if value and key == "cookie":
            pairs = (pair.strip().partition("=") for pair in value.split(";"))
            value = "; ".join(f"{cookie}={MASK}" if equals else MASK for cookie, equals, _ in pairs)
        elif value and (key in secret_names or is_credential_header(key)):
            value = MASK
        masked[key] = name, password.sub(MASK, value) if password else value
    return masked


def password_pattern(password: str) -> re.Pattern[str]:
    """Finds the password in Latin-1 text. Encoders differ in what they escape, so each character may be in any form."""
    # These characters begin their own escapes, so each one doubles the worst case of backtracking.
    group = "?:" if sum(map(password.count, "\\%&")) <= 8 else "?>"
    spelled = "".join(f"({group}{'|'.join(_spellings(character))})" for character in password)
    return re.compile(f"{spelled}|{re.escape(password.encode(errors='replace').decode('latin-1'))}")


def _spellings(character: str) -> list[str]:
    units = character.encode("utf-16-be", "replace").hex(" ", 2).split()
    texts = {character, json.dumps(character)[1:-1], f"&#{ord(character)};"}
    texts |= {"".join(f"\\u{case(unit)}" for unit in units) for case in (str.lower, str.upper)}
    texts |= {{" ": "+", "/": "\\/", "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}.get(character, character)}
    forms = {text.encode(charset, "ignore") for text in texts for charset in ("utf-8", "cp1252")} - {b""}
    return [
        "".join(f"(?:%(?:25)?(?i:{byte:02x})|{re.escape(chr(byte))})" for byte in form)
        for form in sorted(forms, key=len, reverse=True)
    ]
