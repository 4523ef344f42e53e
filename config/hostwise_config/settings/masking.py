"""Tells secrets from other values."""

import re

MASK = "********"

_SECRET_NAME = (
    r"passw|passphrase|secret|token|credential|authorization|cookie|-signature|bearer|jaas|connection.?string"
    r"|(api|access|account|private|auth|sas|master|encryption|customer|subscription|license).?key|key.pem"
    r"|(^|[^a-z])(pass|pwd|auth|sig|sas|session(.?id)?$)($|[^a-z])|oauthbearer.config"
)
# After a scheme, or `user:password@host` with none. A password may hold an unescaped `/` or `@`.
_USER_INFO = r"(?<=://)(?:[^\s/:]*:\S*|[^\s/]*)@|(?<![^'])(?!mailto:)[\w.%-]+:(?![/:])\S*@"


def is_secret_name(name: str) -> bool:
    return re.search(_SECRET_NAME, name.lower()) is not None


def without_credentials(text: str) -> str:
    """Masks the user and password of each URL, and the value of each `name=value` that is named like a secret."""
    text = re.sub(_USER_INFO, f"{MASK}@", text)
    return "".join(map(_without_secret_value, re.split(r"([&;])", text)))


def _without_secret_value(text: str) -> str:
    for name in re.finditer(r"(?<![\w.-])[\w.-]+=|(?i:authorization|cookie): ", text):
        if is_secret_name(name[0]):
            return text[: name.end()] + MASK
    return text
