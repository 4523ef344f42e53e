"""Guesses whether a page needs a browser, because its scripts make its content."""

import re

AMPLE_TEXT = 2000
"""A page with this much text counts as script-built only if it links to routes."""

_PLACEHOLDER_TEXT = 30
_ENOUGH_TEXT = 200
_ENOUGH_LINKS = 5
_NEARBY = 10_000  # Every page with a script is judged, so signs are looked for only around its first content.

_SCRIPT = re.compile(rb"<script(?=[\s>])(?![^<>]{0,200}(?:json|template)[\"'\s>](?<!\.json.))", re.I)
_MOUNT_IDS = rb"root|app|__next|__nuxt|___gatsby|svelte|react-root|q-app|main|content|view|gallery|feed"
_EMPTY = rb"[^<>]{0,200}>(?:\s*<(?:div|span|p)\b[^<>]{0,200}>){0,3}\s*(?:Loading[^<>]{0,30})?</"
# Each starts with fixed text, which is far quicker to search for than alternatives are.
_APPLICATION_SIGNS = [
    re.compile(rb"""id=(?<=\sid=)["']?(?:%s)(?=["'\s>])%s(?!a>|span>)""" % (_MOUNT_IDS, _EMPTY)),
    re.compile(rb"<app-root" + _EMPTY),
    re.compile(rb"<main" + _EMPTY),
    re.compile(rb"Loading(?:\.\.\.|\xe2\x80\xa6|&hellip;)\s*</"),
    re.compile(rb"Load [Mm]ore[^<>]{0,20}</"),
    re.compile(rb"JavaScript (?:to run this app|enabled\. Please enable it)"),
    re.compile(rb"-(?:(?<=[\s<]ng-)view|(?<=[\s<]ui-)view|(?<=<router-)view|(?<=\sv-)cloak)\b"),
]
_ROUTE_LINK = re.compile(rb"""#(?<=href=["']#)!?/\w[^<>]{0,500}>""")
_SHOWN = re.compile(rb"<(?:a|img|video|audio|canvas|iframe|svg|object|embed|input)[\s>]", re.I)
_TOKEN = re.compile(
    rb"<(script|style|noscript|template|title|svg)[\s>].*?(?:</\1[^>]*>?|\Z)|<!--.*?(?:-->|\Z)"
    rb"|<(a\s)?[^>]*>?|([^<]+)",
    re.I | re.S,
)


def has_script(html: bytes) -> bool:
    return _SCRIPT.search(html) is not None


def has_route_links(html: bytes) -> bool:
    """Links such as `#/guide`, which only a browser can follow."""
    return _ROUTE_LINK.search(html) is not None


def shows_nothing(html: bytes) -> bool:
    """For a rendered page: it has no link, picture or field, and no more text than "Loading"."""
    text = 0
    for token in _TOKEN.finditer(html):
        text += len((token[3] or b"").strip())
        if text >= _PLACEHOLDER_TEXT or _SHOWN.match(token[0]):
            return False
    return True


def looks_script_built(html: bytes) -> bool:
    """True for a page with scripts and either routes, next to no content, or little beside an empty mount point."""
    if not has_script(html):
        return False
    if has_route_links(html):
        return True
    text = links = 0
    is_application = False
    for token in _TOKEN.finditer(html):
        if token[3]:
            text += len(token[3].strip())
        elif token[2]:
            links += 1
        if text >= AMPLE_TEXT:
            return False
        if not is_application and (text >= _ENOUGH_TEXT or links >= _ENOUGH_LINKS):
            around = max(token.start() - _NEARBY, 0), token.start() + _NEARBY
            is_application = any(sign.search(html, *around) for sign in _APPLICATION_SIGNS)
            if not is_application:
                return False
    return True
