"""What a URL's metadata, its routes and its last capture add to its request.

Metadata is read here, once, as the fetcher takes a request. The rest of the fetcher sees only the typed fields.
"""

from dataclasses import dataclass, field

from hostwise_core.reserved_metadata import custom_request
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
        options.method, headers, options.body, options.max_bytes = custom_request(metadata)
        options.headers |= headers
    return options
