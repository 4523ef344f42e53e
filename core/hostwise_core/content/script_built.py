"""Guesses whether a page needs a browser, because its scripts make its content."""

import re

AMPLE_TEXT = 2000
"""A page with this much text never counts as script-built."""

_ENOUGH_TEXT = 200
_ENOUGH_LINKS = 5

_SCRIPT = re.compile(rb"<script(?=[\s>])(?![^<>]{0,200}(?:json|template)[\"'\s>](?<!\.json.))", re.I)
_MOUNT_POINT = re.compile(
    rb"""id=(?<=\sid=)["']?(?:root|app|__next|__nuxt|___gatsby|svelte|react-root)(?=["'\s>])[^<>]{0,200}>\s*</"""
)
_MOUNT_ELEMENT = re.compile(rb"<app-root[^<>]{0,200}>\s*</")
_TOKEN = re.compile(
    rb"<(script|style|noscript|template|title|svg)[\s>].*?(?:</\1[^>]*>?|\Z)|<!--.*?(?:-->|\Z)"
    rb"|<(a\s)?[^>]*>?|([^<]+)",
    re.I | re.S,
)


def has_script(html: bytes) -> bool:
    return _SCRIPT.search(html) is not None


def looks_script_built(html: bytes) -> bool:
    """True for a page with scripts and next to no content, or little beside an application's empty mount point."""
    if not has_script(html):
        return False
    text = links = 0
    has_mount_point = False
    for token in _TOKEN.finditer(html):
        if token[3]:
            text += len(token[3].strip())
        elif token[2]:
            links += 1
        if text >= AMPLE_TEXT:
            return False
        if not has_mount_point and (text >= _ENOUGH_TEXT or links >= _ENOUGH_LINKS):
            has_mount_point = bool(_MOUNT_POINT.search(html) or _MOUNT_ELEMENT.search(html))
            if not has_mount_point:
                return False
    return True
