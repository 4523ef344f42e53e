"""The names that a crawler answers to in robots.txt, X-Robots-Tag and robots meta elements."""

import re

from hostwise_core.caches import memoize

_BROWSER_PARTS = frozenset(
    {"mozilla", "applewebkit", "gecko", "like", "chrome", "chromium", "headlesschrome", "safari", "firefox"}
    | {"version", "mobile", "edg", "edge", "opr", "msie", "trident", "http", "https"}
)
_COMPATIBLE = re.compile(r"compatible[;,]\s*([a-z][\w-]*)")
_COMMENT = re.compile(r"\([^()]*\)")
_PRODUCT = re.compile(r"(?<![^\s;(])[a-z][\w-]*(?=[/\s;,()]|$)")
_VERSIONED = re.compile(r"(?<![^\s;(])[a-z][\w-]*(?=/)")
_FIRST_WORD = re.compile(r"[\w-]+")


@memoize(500_000)
def product_tokens(user_agent: str) -> frozenset[str]:
    """The crawler's own name in lower case, without the browsers' names that many User-Agent strings carry."""
    text = user_agent.lower()
    first = _FIRST_WORD.findall(text)[:1]
    names = first + _COMPATIBLE.findall(text) + _PRODUCT.findall(_COMMENT.sub(" ", text)) + _VERSIONED.findall(text)
    return frozenset([name for name in names if name not in _BROWSER_PARTS][:1] or first)
