"""Fragments such as `#/guide`, `#!/guide` and `#guide/intro`, by which a script chooses the page that it shows."""

import re

import ada_url

from hostwise_core.urls import normalize

_ROUTE = re.compile(r"[/!]|[A-Za-z][\w-]*/\w")
_START_VIEWS = ("/", "!", "!/")


def page_url(url: str) -> str | None:
    """Like `normalize`, but a fragment that is a route is kept. `#/` is the page itself."""
    base = normalize(url)
    if base is None or "#" not in url:
        return base
    route = ada_url.normalize_url(url).partition("#")[2]
    return f"{base}#{route}" if _ROUTE.match(route) and route not in _START_VIEWS else base


def without_route(url: str) -> str:
    """The URL that is requested from the server."""
    return url.partition("#")[0]
