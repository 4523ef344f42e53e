"""What the parser and status both need to know about runs of pages that bring no new content."""

import re

from hostwise_core.urls import target_of

MAX_STALE_PAGES = 60
"""The default of the job key `max_stale_pages`."""
FREE_STALE_PAGES = 1
"""The links of this many stale pages in a row are always followed."""

_NAMES = "january february march april may june july august september october november december"
_NAMES += " monday tuesday wednesday thursday friday saturday sunday"
DATE_NAMES = frozenset(form for name in _NAMES.split() for form in (name, name[:3]))

_COUNTER = re.compile(rf"(?<![a-z\d])(?:-?\d{{1,10}}|{'|'.join(DATE_NAMES)})(?![a-z\d])|\d{{1,4}}", re.IGNORECASE)


def series_of(url: str, parent: str | None) -> str:
    """The URL's pattern, such as `/events/#/#`, if it differs from its parent only in numbers or dates. Else empty."""
    pattern = _COUNTER.sub("#", target_of(url))
    return pattern if parent and pattern == _COUNTER.sub("#", target_of(parent)) else ""
