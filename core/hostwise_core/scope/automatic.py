"""A seed's automatic scope: everything under it, as SSURT prefixes."""

import re

from hostwise_core.caches import memoize
from hostwise_core.scope.canonical import ssurt_without_query
from hostwise_core.urls import host_of, registered_domain
from hostwise_schemas.lineage import Route

EVERYTHING = ("",)

# Known endings only: `/people/j.doe` and `/docs/3.11` are not files, and their folders would be far too wide.
_FILE_NAME = re.compile(
    r"(?<=/)[^/]*\.(?:[sxpd]?html?|php\d?|as[ph]x?|js[pf]x?|cfml?|cgi|pl|do|action|xml|rss|atom|rdf|json|txt|md|csv"
    r"|pdf|rtf|epub|(?:doc|xls|ppt)x?|od[tsp]|gz|zip|png|jpe?g|gif|svg|webp|mp[34])(?:;[^/]*)?\Z",
    re.IGNORECASE,
)
_WEB = ("http", "https")
_SSURT = re.compile(r"(?P<host>[^/]*)//(?:(?P<port>\d+):)?(?P<scheme>[a-z][a-z0-9+.-]*):(?P<path>.*)", re.DOTALL)


def seed_prefixes(url: str, *, exact: bool) -> tuple[str, ...]:
    """Unless `exact`, a seed that ends in a file name scopes to its folder."""
    prefix = ssurt_without_query(url)
    return (prefix if exact else _FILE_NAME.sub("", prefix),)


def prefixes_of(route: Route) -> tuple[str, ...]:
    """What a link must start with. Outside job files a site is the same with and without `www.`, and on https."""
    return route.prefixes if route.exact else with_variants(route.prefixes)


def with_variants(prefixes: tuple[str, ...]) -> tuple[str, ...]:
    return _variants(prefixes[0]) if len(prefixes) == 1 else sum(map(_variants, prefixes), ())


@memoize(4_000_000, growth=5)
def _variants(prefix: str) -> tuple[str, ...]:
    parts = _SSURT.fullmatch(prefix)
    if not parts or parts["scheme"] not in _WEB:
        return (prefix,)
    bare = _bare_host(parts["host"])
    hosts = (bare, f"{bare}www,") if bare.endswith(",") else (bare,)  # An address has no comma.
    port = f"{parts['port']}:" if parts["port"] else ""
    return tuple(f"{host}//{port}{scheme}:{parts['path']}" for host in hosts for scheme in _WEB)


def site_key(ssurt: str) -> str:
    """The same for all variants of a prefix or URL."""
    host, _, rest = ssurt.partition("//")
    port_and_scheme, slash, path = rest.partition("/")
    return f"{_bare_host(host)} {port_and_scheme.replace('https:', 'http:')}{slash}{path}"


def _bare_host(host: str) -> str:
    return host.removesuffix("www,") if host.endswith(",www,") and host.count(",") > 2 else host


def seed_url_at(route: Route, host: str) -> str:
    """The seed's URL, moved to this host if that is the seed's `www.` twin and in its scope. Credentials go there."""
    url = route.seed_url
    own = host_of(url)
    if f"www.{own}" != host and f"www.{host}" != own:
        return url
    twin = url.replace(f"//{own}", f"//{host}", 1)
    start = ssurt_without_query(twin).partition("//")[0] + "//"
    in_scope = any(prefix.startswith(start) for prefix in prefixes_of(route))
    return twin if in_scope and registered_domain(host) == registered_domain(own) else url


def redirected_prefixes(prefixes: tuple[str, ...], seed_url: str, target: str, *, exact: bool) -> tuple[str, ...]:
    """The scope of a seed that has led to `target`. What earlier steps of the same redirect chain added is dropped."""
    added = list(seed_prefixes(target, exact=exact))
    old, new = _SSURT.fullmatch(seed_prefixes(seed_url, exact=exact)[0]), _SSURT.fullmatch(added[0])
    whole = ssurt_without_query(target)
    if old and new:
        if old["path"].endswith("/") and _last_name(old["path"][:-1]) == _last_name(whole) != "":
            added = [f"{whole}/", f"{whole}?"]  # As a prefix, `/art` would take in `/articles` too.
        if old.group("host", "port") == new.group("host", "port"):
            added.insert(0, new.string[: new.start("path")] + old["path"])  # The seed's own path, under the new scheme.
    kept = prefixes[:1]
    for prefix in added:
        if not prefix.startswith(kept if exact else with_variants(kept)):
            kept += (prefix,)
    return kept


def _last_name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def describe_prefix(prefix: str) -> str:
    """The URL that links must start with."""
    parts = _SSURT.fullmatch(prefix)
    if not parts:
        return prefix
    host = ".".join(reversed(parts["host"].rstrip(",").split(",")))
    port = f":{parts['port']}" if parts["port"] else ""
    return f"{parts['scheme']}://{host}{port}{parts['path']}"
