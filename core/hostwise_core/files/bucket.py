"""The output store as S3, Google Cloud Storage or Azure Blob Storage."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from obstore.exceptions import BaseError
from obstore.store import from_url

from hostwise_core.errors import InputError, OutputError
from hostwise_core.files.base import CHUNK, FileStore, checked, folder_of
from hostwise_core.files.object_store import ObjectStore

_SCHEMES = ("s3", "s3a", "gs", "az", "adl", "azure", "abfs", "abfss")
_PART_SIZE, _MAX_PARTS, _PARTS_AT_ONCE = 8 << 20, 10_000, 2


class Bucket(FileStore):
    def __init__(self, url: str, settings: ObjectStore) -> None:
        if not url.startswith(tuple(f"{scheme}://" for scheme in _SCHEMES)):
            raise InputError(f"the output is a folder or an s3://, gs:// or az:// URL, not {url.partition(':')[0]}://")
        self.location = url.rstrip("/")
        self._settings = settings
        self._connect = cache(self._connect_afresh)
        try:
            if urlsplit(url).password is not None:
                raise InputError("the output URL holds a password: set it under output.object_store instead")
            self._store = self._connect(0)
        except (BaseError, ValueError) as error:
            raise InputError(f"cannot use the output {self.location}: {_cause(error)}") from error

    def _connect_afresh(self, megabytes: int) -> Any:
        """obstore's read timeout runs while a request is still being sent, so each megabyte gets that time again."""
        settings = self._settings
        timeout = timedelta(seconds=settings.timeout)
        client: Any = {
            "allow_http": (settings.endpoint or "").startswith("http://") or None,
            "connect_timeout": timeout,
            "read_timeout": timeout * (1 + megabytes),
            "timeout": timedelta(days=1),  # of a whole request, which may be a long download
        }
        return from_url(
            self.location,
            config=_configuration(settings, is_s3=self.location.startswith("s3")),
            client_options=_without_none(client),
            retry_config={"max_retries": settings.retries, "retry_timeout": timeout},
        )

    def put_file(self, local: Path, name: str) -> None:
        self._put(name, local, local.stat().st_size)

    def put_bytes(self, name: str, data: bytes) -> None:
        self._put(name, data, len(data))

    def _put(self, name: str, content: Path | bytes, size: int) -> None:
        part_size = max(_PART_SIZE, size // _MAX_PARTS + 1)
        megabytes = min(size, part_size * _PARTS_AT_ONCE) >> 20
        with self._translating_errors("write", name):
            store = self._connect(megabytes and 1 << (megabytes - 1).bit_length())  # few sizes, so few clients
            store.put(checked(name), content, chunk_size=part_size, max_concurrency=_PARTS_AT_ONCE)

    def read(self, name: str, start: int = 0) -> Iterator[bytes]:
        with self._translating_errors("read", name, may_be_missing=True):
            reply = self._store.get(checked(name), options={"range": {"offset": start}} if start else None)
            for chunk in reply.stream(min_chunk_size=CHUNK):
                yield bytes(chunk)

    def delete(self, name: str) -> None:
        with self._translating_errors("delete", name), suppress(FileNotFoundError):
            self._store.delete(checked(name))

    def written_at(self, name: str) -> float | None:
        with self._translating_errors("read", name), suppress(FileNotFoundError):
            return float(self._store.head(checked(name))["last_modified"].timestamp())
        return None

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        with self._translating_errors("list", prefix):
            for batch in self._store.list(folder_of(prefix) or None, chunk_size=1000):
                for entry in batch:
                    if entry["path"].startswith(prefix):
                        yield entry["path"], entry["last_modified"].timestamp()

    @contextmanager
    def _translating_errors(self, action: str, name: str, *, may_be_missing: bool = False) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            if may_be_missing and isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                raise FileNotFoundError(f"{self.location}/{name} does not exist") from error
            raise OutputError(f"cannot {action} {self.location}/{name}: {_cause(error)}") from error


def _configuration(settings: ObjectStore, *, is_s3: bool) -> Any:
    secret = settings.secret_access_key
    named = {
        "endpoint": settings.endpoint,
        "region": settings.region,
        "access_key_id": settings.access_key_id,
        "secret_access_key": secret.get_secret_value() if secret else None,
    }
    # Files are deleted one at a time anyway, and some S3-compatible stores lack the bulk call.
    defaults = {"disable_bulk_delete": "true"} if is_s3 else {}
    return defaults | {key: value.get_secret_value() for key, value in settings.options.items()} | _without_none(named)


def _without_none(options: dict[str, Any]) -> Any:
    return {key: value for key, value in options.items() if value is not None}


def _cause(error: Exception) -> str:
    """One line. Of the Rust structures that obstore appends, it keeps only the system's own words."""
    if re.search("redirect without LOCATION|PermanentRedirect|AuthorizationHeaderMalformed", str(error)):
        return "the bucket is in another region. Set output.object_store.region to the bucket's own"
    summary, _, details = str(error).partition("\n\nDebug source:")
    roots = re.findall(r'(?:message|error): "(.*)"', details)[-1:]
    return ": ".join((" ".join(summary.split())[:600], *roots))
