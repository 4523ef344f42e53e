"""Takes session ids and tracking parameters out of links, so that they do not make one page into many."""

import re
from collections.abc import Iterable

from hostwise_config.settings.parsing import Traps

_ASP_NET_SESSION = r"/\((?:[A-Z]\([\w-]{16,}\))+\)(?=/)|/\((?=[a-z]*[0-5])[a-z0-5]{24}\)(?=/)"
_CFTOKEN = re.compile(r"[?&;]cftoken=", re.IGNORECASE)


class NamedParameters:
    """Parameters by name, in any case. `*` matches any letters."""

    def __init__(self, names: Iterable[str], also_in_path: str = "(?!)") -> None:
        name = "|".join(re.escape(name).replace(r"\*", r"\w*") for name in names) or "(?!)"
        self._in_path = re.compile(rf"(?i:;(?:{name})=[^/;]*)|{also_in_path}", re.ASCII)
        self._in_query = re.compile(rf"[&;](?:{name})(?:=[^&;]*)?(?=[&;]|\Z)", re.ASCII | re.IGNORECASE)

    def remove(self, url: str) -> str:
        """The URL without those parameters. Nothing else in it changes."""
        path, mark, query = url.partition("?")
        if ";" in path or "/(" in path:
            path = self._in_path.sub("", path)
        kept, removed = self._in_query.subn("", f"&{query}") if query else ("", 0)
        if not removed:
            return path + mark + query
        return f"{path}?{kept[1:]}" if kept.strip("&;") else path


class SessionIds:
    def __init__(self, settings: Traps) -> None:
        names = settings.session_parameters
        self._enabled = settings.remove_session_ids
        self._named = NamedParameters(names, _ASP_NET_SESSION)
        self._cfid = NamedParameters(["cfid"] if "cftoken" in map(str.lower, names) else [])

    def remove(self, url: str) -> str:
        if not self._enabled or ("=" not in url and "/(" not in url) or (bare := self._named.remove(url)) == url:
            return url
        # ColdFusion's session is a pair. Alone, `cfid` is some record's number.
        return self._cfid.remove(bare) if _CFTOKEN.search(url) else bare
