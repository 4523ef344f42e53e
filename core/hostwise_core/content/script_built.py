"""Guesses whether a page needs a browser, because its scripts make its content."""

import re
from itertools import islice

from hostwise_core.content.markup_patterns import in_one_pass

AMPLE_TEXT = 2000
"""A page with this much text counts as script-built only if it `loads_more`."""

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
    re.compile(rb"JavaScript (?:to run this app|enabled\. Please enable it)"),
    re.compile(rb"-(?:(?<=[\s<]ng-)view|(?<=[\s<]ui-)view|(?<=<router-)view|(?<=\sv-)cloak)\b"),
]
_LISTED = rb"(?:posts|results|stories|articles|items|products|photos|pictures|news|entries|comments|reviews|events)"
_LISTS = rb"(?:feed|list|results|items|posts|gallery|products|stream|timeline|sentinel|comments|reviews|slides)"
_HOLDERS = rb"(?:sentinel|load-?more|carousel|carousel-inner|slides|slideshow|tab-?panel?|accordion-(?:body|panel))"
_UNFILLED = rb"\s*(?:Loading[^<>]*)?</"
_PANEL = rb"\s*(?:</\w+>\s*)*<(?:div|section)(?:\s[^<>]*)?>" + _UNFILLED
_BUTTON_END = rb"""(?:["'\s][^<>]*)?>[^<>]*</button>"""
_FIRST_TAB_PANEL = rb"""role=["']?tab%s\s*</\w+>\s*<\w+\s[^<>]*(role=["']?tabpanel)""" % _BUTTON_END
_BARE_ROUTE = rb"""href=["']#([a-z][\w-]*/\w[^<>"']*["'])"""
_SIGNS_OF_MORE = (
    rb"""href=["']#!?/\w[^<>]*>""",  # a route
    _BARE_ROUTE,
    rb">\s*(?:load(?:ing)? more|mehr laden|charger plus|cargar m..s)[^<>.]*\.*\s*<",
    rb"<button[^<>]*>(?:\s*<[^<>]*>)*\s*(?:(?:show|view|see|load) )?(?:more|older|earlier) " + _LISTED,
    rb">\s*(?:show|view|see) more\s*</button",
    rb"<(?:button|a)\s[^<>]*load[-_]?more",
    rb"""<(?:div|ul|ol|section|main)\s(?:[^<>]*\s)?id=["']?%s(?:["'\s][^<>]*)?>%s""" % (_LISTS, _UNFILLED),
    rb"""<(?:div|ul|section)\s[^<>]*["'\s=]%s(?:["'\s][^<>]*)?>%s""" % (_HOLDERS, _UNFILLED),
    # A tab or a folded section with nothing to show, and a carousel of one picture.
    rb"""(?:(?:role|class)=["']?tab|aria-expanded=["']?false|data-tab=[^<>\s]*)%s%s""" % (_BUTTON_END, _PANEL),
    _FIRST_TAB_PANEL,
    rb"</summary>(?:\s*</details|%s\w+>\s*</details)" % _PANEL,
    rb"(?:carousel|slider|slideshow|gallery)[^<>]*>\s*(?:<button[^<>]*>[^<>]*</button>\s*)?<img[^<>]*>\s*<button",
    # Markup that tells a script what to fetch.
    rb"<[a-z][^<>]*(?:\shx-get=|\sdata-infinite|\sclass=[^<>=]*infinite[-_]?scroll|\sdata-next-?(?:page|url)=)",
    rb"""<(?:button|details)\s(?:[^<>]*\s)?data-(?:url|src|endpoint)=["']?/\w""",
)
_REQUEST = rb"fetch\(|XMLHttpRequest|\$\.(?:ajax|get)|axios[.(]"
_ANY_SIGN = b"(?i)" + b"|".join((*_SIGNS_OF_MORE, _REQUEST))
_INSERTS = re.compile(rb"innerHTML|insertAdjacent|\.(?:append|html)\(|IntersectionObserver")
_MAX_OWN_SCRIPT = 20_000  # a longer one is a library, which has every word
_MAX_REQUESTS = 20
_SHOWN = re.compile(rb"<(?:a|img|video|audio|canvas|iframe|svg|object|embed|input)[\s>]", re.I)
_TOKEN = re.compile(
    rb"<(script|style|noscript|template|title|svg)[\s>].*?(?:</\1[^>]*>?|\Z)|<!--.*?(?:-->|\Z)"
    rb"|<(a\s)?[^>]*>?|([^<]+)",
    re.I | re.S,
)


def has_script(html: bytes) -> bool:
    return _SCRIPT.search(html) is not None


def loads_more(html: bytes) -> bool:
    """Whether it has routes, a list or panel that is yet to be filled, or a script that fetches something to show."""
    signs = islice(in_one_pass(_ANY_SIGN).finditer(html), _MAX_REQUESTS)
    return any(_holds(html, found[0], found.start()) for found in signs)


def _holds(html: bytes, sign: bytes, at: int) -> bool:
    """Whether a sign that matched is confirmed by the rest of the page. Most signs need no confirming."""
    if route := re.fullmatch(_BARE_ROUTE, sign, re.I):  # or a place in the page
        return not any(quote + route[1] in html for quote in (b'="', b"='"))
    if panel := re.fullmatch(_FIRST_TAB_PANEL, sign, re.I):  # the only one, which the other tabs have to fill
        return html.count(panel[1]) == 1
    return not re.fullmatch(_REQUEST, sign, re.I) or _shows_its_reply(html, at)


def _shows_its_reply(html: bytes, request_at: int) -> bool:
    if (start := html.rfind(b"<script", max(request_at - _MAX_OWN_SCRIPT, 0), request_at)) < 0:
        return False
    end = html.find(b"</script", start, start + _MAX_OWN_SCRIPT)
    return end > request_at and _INSERTS.search(html, start, end) is not None


def shows_nothing(html: bytes) -> bool:
    """For a rendered page: it has no link, picture or field, and no more text than "Loading"."""
    text = 0
    for token in _TOKEN.finditer(html):
        text += len((token[3] or b"").strip())
        if text >= _PLACEHOLDER_TEXT or _SHOWN.match(token[0]):
            return False
    return True


def looks_script_built(html: bytes) -> bool:
    """True for a page with scripts and either more to load, next to no content, or little beside a mount point."""
    if not has_script(html):
        return False
    if loads_more(html):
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
