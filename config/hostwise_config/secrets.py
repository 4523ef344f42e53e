"""A job's secrets: sealed by intake, unsealed by fetchers, and masked wherever settings are shown."""

import base64
import hashlib
import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from hostwise_config.settings import Settings
from hostwise_config.settings.masking import MASK as MASK
from hostwise_core.errors import HostwiseError, InputError
from hostwise_schemas.seed_settings import SeedSettings

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_SEALED = "sealed:v1:"
_CREDENTIAL_HEADER = re.compile(r"auth|cookie|token|secret|passw|credential|session|signature|key\b", re.IGNORECASE)


class Vault:
    """AES-SIV, which is authenticated and deterministic: sealed settings can still be compared."""

    def __init__(self, key: str | None) -> None:
        self._key = key

    def seal(self, text: str) -> str:
        if not self._key:
            raise InputError(
                "the job holds a password, a cookie or another credential, and secrets.key is not set to encrypt it"
            )
        # The leading byte is there because some OpenSSL versions refuse an empty message.
        return _SEALED + base64.urlsafe_b64encode(self._cipher.encrypt(b"\0" + text.encode(), None)).decode()

    def unseal(self, text: str) -> str:
        """Text that is not sealed passes unchanged."""
        if not text.startswith(_SEALED):
            return text
        if not self._key:
            raise HostwiseError("a job's secret cannot be decrypted: secrets.key is not set")
        from cryptography.exceptions import InvalidTag

        try:
            return self._cipher.decrypt(base64.urlsafe_b64decode(text.removeprefix(_SEALED)), None)[1:].decode()
        except (InvalidTag, ValueError):
            raise HostwiseError(
                "a job's secret cannot be decrypted: secrets.key is not the key that sealed it"
            ) from None

    @cached_property
    def _cipher(self) -> "AESSIV":
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        # The key may be a passphrase, so it is stretched.
        secret = (self._key or "").encode(errors="surrogateescape")
        return AESSIV(hashlib.scrypt(secret, salt=b"hostwise.secrets.v1", n=1 << 14, r=8, p=1, dklen=64))


def vault_of(settings: Settings) -> Vault:
    return Vault(settings.secrets.key.get_secret_value() if settings.secrets.key else None)


def is_credential_header(name: str) -> bool:
    return _CREDENTIAL_HEADER.search(name) is not None


def seal_settings(settings: SeedSettings, vault: Vault) -> SeedSettings:
    """Even seals text that looks sealed. Otherwise a job could paste another's secret, and get it sent to its site."""
    return _replace_secrets(settings, vault.seal)


def masked(settings: SeedSettings) -> SeedSettings:
    return _replace_secrets(settings, lambda _: MASK)


def _replace_secrets(settings: SeedSettings, replace: Callable[[str], str]) -> SeedSettings:
    changes: dict[str, object] = {}
    for key in ("username", "password", "browser_state"):
        if (value := getattr(settings, key)) is not None:
            changes[key] = replace(value)
    if auth := settings.basic_auth:
        changes["basic_auth"] = auth.model_copy(
            update={"username": replace(auth.username), "password": replace(auth.password)}
        )
    if settings.proxy and ("@" in settings.proxy or settings.proxy.startswith(_SEALED)):
        changes["proxy"] = replace(settings.proxy)
    if settings.cookies:
        changes["cookies"] = tuple(c.model_copy(update={"value": replace(c.value)}) for c in settings.cookies)
    if settings.headers:
        headers = changes["headers"] = dict(settings.headers)
        for name, value in settings.headers.items():
            if is_credential_header(name) or value.startswith(_SEALED):
                headers[name] = replace(value)
    return settings.model_copy(update=changes) if changes else settings
