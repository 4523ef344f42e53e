"""What a URL's metadata, its routes and its last capture add to its request.

Metadata is read here, once, as the fetcher takes a request. The rest of the fetcher sees only the typed fields.
"""

from hostwise_core.hash_routes import without_route
from hostwise_core.reserved_metadata import custom_request
from hostwise_fetcher.transports.http import Request
from hostwise_schemas.fetching import FetchRequest


def http_request(request: FetchRequest, *, conditional: bool) -> Request:
    http = Request(without_route(request.url))
    if (route := request.routes[0]).role == "embed":
        http.referrer = route.embedded_in or route.parent
    if conditional and (validators := request.validators):
        if validators.etag:
            http.headers["If-None-Match"] = validators.etag
        if validators.last_modified:
            http.headers["If-Modified-Since"] = validators.last_modified
    if metadata := request.metadata:
        http.method, headers, http.body, http.max_bytes = custom_request(metadata)
        http.headers |= headers
    return http
