"""Tells secrets from other values."""

import re

MASK = "********"

_SECRET_NAME = (
    r"passw|passphrase|secret|token|credential|authorization|cookie|signature|bearer|jaas|connection.?string"
    r"|(api|access|account|private|auth|sas|master|encryption|customer|subscription|license).?key|key.pem"
    r"|(^|[^a-z])(pass|pwd|auth|sig|sas|session(.?id)?$)($|[^a-z])|oauthbearer.config"
)


def is_secret_name(name: str) -> bool:
    return re.search(_SECRET_NAME, name.lower()) is not None


def without_credentials(text: str) -> str:
    """Masks the user and password of each URL, and query parameters that are named like secrets."""
    text = re.sub(r"(?<=://)\S*@|(?<![^\s'\"])[^\s'\":/]+:(?!//)\S*@", f"{MASK}@", text)
    return re.sub(
        r"([?&;][\w.-]+=)[^&;\s']+", lambda pair: pair[1] + MASK if is_secret_name(pair[1]) else pair[0], text
    )
