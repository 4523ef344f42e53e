"""The effective settings, for people to read."""

from typing import Any

import yaml
from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from hostwise_config.settings import Settings
from hostwise_config.settings.masking import MASK, is_secret_name, without_credentials

_KEYED_BY_HOST = ("hosts", "overrides")


def settings_as_yaml(settings: Settings) -> str:
    """With every secret masked. Apart from those, `--config` reads it back as the same settings."""
    return yaml.safe_dump(shown(settings), sort_keys=False, width=120)


def shown(value: Any, secret: bool = False, by_name: bool = True) -> Any:
    """As plain data. A field is secret by its type, and an entry of a map by its name."""
    if isinstance(value, BaseModel):
        return {name: shown(item, secret, name not in _KEYED_BY_HOST) for name, item in value}
    if isinstance(value, dict):
        return {key: shown(item, secret or (by_name and is_secret_name(str(key)))) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item, secret) for item in value]
    if value is None or (isinstance(value, bool) and not secret):
        return value
    if secret or isinstance(value, SecretStr):
        return MASK
    if isinstance(value, float) and value.is_integer():
        return int(value)
    value = to_jsonable_python(value, fallback=str)
    return without_credentials(value) if isinstance(value, str) else value
