"""A seed's automatic scope: everything under it, as SSURT prefixes."""

import re

from hostwise_core.scope.canonical import ssurt_without_query

# Known endings only: `/people/j.doe` and `/docs/3.11` are not files, and their folders would be far too wide.
_FILE_NAME = re.compile(
    r"(?<=/)[^/]*\.(?:[sxpd]?html?|php\d?|as[ph]x?|js[pf]x?|cfml?|cgi|pl|do|action|xml|rss|atom|rdf|json|txt|md|csv"
    r"|pdf|rtf|epub|(?:doc|xls|ppt)x?|od[tsp]|gz|zip|png|jpe?g|gif|svg|webp|mp[34])(?:;[^/]*)?\Z",
    re.IGNORECASE,
)
_SSURT = re.compile(r"(?P<host>[^/]*)//(?:(?P<port>\d+):)?(?P<scheme>[a-z][a-z0-9+.-]*):(?P<path>.*)", re.DOTALL)


def seed_prefixes(url: str, *, exact: bool) -> tuple[str, ...]:
    """Unless `exact`, a seed that ends in a file name scopes to its folder."""
    prefix = ssurt_without_query(url)
    return (prefix if exact else _FILE_NAME.sub("", prefix),)


def redirected_prefixes(prefixes: tuple[str, ...], seed_url: str, target: str, *, exact: bool) -> tuple[str, ...]:
    """The scope of a seed that has led to `target`. What earlier steps of the same redirect chain added is dropped."""
    added = list(seed_prefixes(target, exact=exact))
    old, new = _SSURT.fullmatch(seed_prefixes(seed_url, exact=exact)[0]), _SSURT.fullmatch(added[0])
    if old and new and old.group("host", "port") == new.group("host", "port"):
        added.insert(0, added[0][: new.start("path")] + old["path"])  # The seed's own path, under the new scheme.
    kept = prefixes[:1]
    for prefix in added:
        if not prefix.startswith(kept):
            kept += (prefix,)
    return kept


def describe_prefix(prefix: str) -> str:
    """The URL that links must start with."""
    parts = _SSURT.fullmatch(prefix)
    if not parts:
        return prefix
    host = ".".join(reversed(parts["host"].rstrip(",").split(",")))
    port = f":{parts['port']}" if parts["port"] else ""
    return f"{parts['scheme']}://{host}{port}{parts['path']}"
