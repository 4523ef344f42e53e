"""A profile: the seed settings that change how a URL is fetched or stored. A URL is fetched once for each."""

import base64
import hashlib
import json
import re
from typing import Any

from hostwise_schemas.seed_settings import SeedSettings

_NOT_IN_A_PROFILE = {
    "guess_sitemap",
    "max_stale_pages",
    "scope",
    "time_limit",
    "max_pages",
    "metadata",
    "delay",
    "embeds",
    "sitemaps",
    "archive",
}
_FIELDS = set(SeedSettings.model_fields) - _NOT_IN_A_PROFILE
_ARCHIVE_FIELDS = {"prefix", "blocks", "mime_filters", "dedup_buckets"}
_INCLUDED: dict[str, Any] = dict.fromkeys(_FIELDS, True) | {"archive": _ARCHIVE_FIELDS}


def profile_of(seed: SeedSettings, job: SeedSettings) -> str:
    """Empty for the job's own profile, else a short name that is the same in every run. Call it before sealing."""
    if seed is job or (_agree(seed, job, _FIELDS) and _agree(seed.archive, job.archive, _ARCHIVE_FIELDS)):
        return ""
    fields = seed.model_dump(mode="json", include=_INCLUDED, exclude_defaults=True)
    _leave_out_passwords(fields)
    return hashlib.blake2b(json.dumps(fields, sort_keys=True).encode(), digest_size=8).hexdigest()


def _agree(one: object, other: object, names: set[str]) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in names)


def _leave_out_passwords(fields: dict[str, Any]) -> None:
    """A hash would let anyone test guesses. The user name tells accounts apart, and tokens are too long to guess."""
    if "password" in fields:
        fields["password"] = ""
    if "basic_auth" in fields:
        fields["basic_auth"]["password"] = ""
    if "proxy" in fields:
        fields["proxy"] = re.sub(r"(?<=//)([^:@]*):.*@", r"\1@", fields["proxy"])
    for name, value in fields.get("headers", {}).items():
        if name.lower().endswith("authorization") and value.lower().startswith("basic "):
            fields["headers"][name] = _basic_user(value)


def _basic_user(header: str) -> str:
    try:
        return base64.b64decode(header[6:]).partition(b":")[0].hex()
    except ValueError:
        return ""
