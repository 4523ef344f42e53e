"""What a URL's metadata, its routes and its last capture add to its request.

Metadata is read here, once, as the fetcher takes a request. The rest of the fetcher sees only the typed fields.
"""

from dataclasses import dataclass, field

from hostwise_core.metadata import as_text, values_of
from hostwise_schemas.fetching import FetchRequest


@dataclass(slots=True)
class RequestOptions:
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    max_bytes: int | None = None
    referrer: str | None = None
    """The page or style sheet that embeds the URL."""


def request_options(request: FetchRequest, *, conditional: bool) -> RequestOptions:
    options = RequestOptions()
    if (route := request.routes[0]).role == "embed":
        options.referrer = route.embedded_in or route.parent
    if conditional and (validators := request.validators):
        if validators.etag:
            options.headers["If-None-Match"] = validators.etag
        if validators.last_modified:
            options.headers["If-Modified-Since"] = validators.last_modified
    if metadata := request.metadata:
        for key, header in (("http.accept", "Accept"), ("http.accept.language", "Accept-Language")):
            if values := values_of(metadata, key):
                options.headers[header] = values[0]
        for entry in values_of(metadata, "protocol.set-header"):
            name, _, value = entry.partition("=")
            options.headers[name.strip()] = value.strip()
        for limit in values_of(metadata, "http.content.limit"):
            options.max_bytes = int(limit) if limit.isascii() and limit.isdigit() else None
        if "true" in values_of(metadata, "http.method.head"):
            options.method = "HEAD"
        elif "http.post.json" in metadata:
            options.method, options.body = "POST", as_text(metadata["http.post.json"]).encode()
            options.headers["Content-Type"] = "application/json"
    return options
