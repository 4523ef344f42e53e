"""The only use of protego's private parts: its tolerant line reader and its backtracking-free pattern matcher.

Its public interface cannot name the deciding rule, and departs from RFC 9309 on groups, escapes and precedence.
"""

from collections.abc import Callable

from protego import _protego, _urlpattern

_FIELDS = {
    spelling: field
    for field, spellings in {
        "user-agent": _protego._USER_AGENT_DIRECTIVE,
        "allow": _protego._ALLOW_DIRECTIVE,
        "disallow": _protego._DISALLOW_DIRECTIVE,
        "crawl-delay": _protego._CRAWL_DELAY_DIRECTIVE,
        "sitemap": _protego._SITEMAP_DIRECTIVE,
    }.items()
    for spelling in spellings
}


def read_line(line: str) -> tuple[str | None, str]:
    """The field, in its right spelling, and the value. The field is None for any line that we have no use for."""
    spelling, value = _protego._extract_directive(line) or ("", "")
    return _FIELDS.get(spelling), value


def matcher(pattern: str) -> Callable[[str], bool]:
    """Tests a path and query against a pattern with `*` and `$`, comparing characters as they are."""
    return _urlpattern._URLPattern(pattern).match
