"""Rewrites a page's tags where the standard's tree would lose its words or links, or take too much memory."""

import re
from collections.abc import Iterable

from hostwise_parser.readers import elements

_FRAME = re.compile(r"""<frame(?=[\s/])((?:[^>=]|=\s*+"[^"]*+"?|=\s*+'[^']*+'?|=)*+)>?""", re.I)


def flatten(html: str, names: Iterable[str]) -> str:
    """Makes the elements with these names empty, so that they cannot nest. They keep their attributes and lines."""
    names = set(names) - {"a", "html", "body"}
    if "table" in names:  # outside a table, the parser would drop these and run their words together
        names |= {"caption", "tr", "th", "td"}
    blocks = names & elements.SEPARATING
    for group, start, end in ((blocks, "<hr", "</br"), (names - blocks, "<wbr", "</wbr")):
        if name := "|".join(map(re.escape, group)):
            html = re.sub(rf"<(?:{name})(?=[\s/>])", start, html, flags=re.I | re.A)
            html = re.sub(rf"</(?:{name})(?=[\s/>])", end, html, flags=re.I | re.A)
    return html


def without_frameset(html: str) -> str:
    """The parser drops everything but the frames from a frameset page. As iframes they leave the rest alone."""
    return flatten(_FRAME.sub(r"<iframe\1></iframe>", html), ("frameset", "noframes"))
