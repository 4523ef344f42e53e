"""A browser's cookies and local storage, in Playwright's storage-state format."""

from pydantic import Field

from hostwise_schemas.base import Part


class StoredCookie(Part):
    name: str
    value: str
    domain: str
    """A leading dot includes subdomains."""
    path: str = "/"
    secure: bool = False
    expires: float = -1
    """In seconds since 1970, or -1 for a session cookie."""


class StoredItem(Part):
    name: str
    value: str


class StoredOrigin(Part):
    origin: str
    local_storage: list[StoredItem] = Field(default_factory=list, alias="localStorage")


class BrowserState(Part):
    cookies: list[StoredCookie] = Field(default_factory=list)
    origins: list[StoredOrigin] = Field(default_factory=list)
