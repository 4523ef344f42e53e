"""Guesses whether a page needs a browser, because its scripts make its content."""

import re

_ENOUGH_TEXT = 200
_ENOUGH_LINKS = 5

_SCRIPT = re.compile(rb"<script(?=[\s>])(?![^<>]{0,200}(?:json|template)[\"'\s>](?<!\.json.))", re.I)
_MOUNT_POINT = re.compile(
    rb"""<(?:(?:div|main)\s[^<>]{0,200}?(?<=\s)id=["']?(?:root|app|__next|__nuxt|___gatsby|svelte|react-root)"""
    rb"""(?=["'\s>])|app-root)[^<>]{0,200}>\s*</"""
)
_TOKEN = re.compile(
    rb"<(script|style|noscript|template|title|svg)[\s>].*?(?:</\1[^>]*>?|\Z)|<!--.*?(?:-->|\Z)"
    rb"|<(a\s)?[^>]*>?|([^<]+)",
    re.I | re.S,
)


def looks_script_built(html: bytes) -> bool:
    """True for a page with scripts and either next to no content or the empty mount point of an application."""
    if not _SCRIPT.search(html):
        return False
    text = links = 0
    for token in _TOKEN.finditer(html):
        if token[3]:
            text += len(token[3].strip())
        elif token[2]:
            links += 1
        if text >= _ENOUGH_TEXT or links >= _ENOUGH_LINKS:
            return _MOUNT_POINT.search(html) is not None
    return True
