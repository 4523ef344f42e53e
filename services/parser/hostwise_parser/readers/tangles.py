"""Keeps the cost of parsing HTML in line with its size.

The standard's tree construction is quadratic in the depth of nesting, in the attributes of one tag and in unclosed
formatting elements. Markup that may be so tangled is rewritten as a flat page with the same text and references.
"""

import re

from hostwise_parser.readers import elements

# Up to these sizes the worst case takes tens of milliseconds, so ordinary pages skip the checks.
_FEW_TAGS = 1500
_SHALLOW_TAGS = 4000
_FEW_BYTES = 1 << 15
# Past these the estimates, which markup can be made to fool, are not trusted.
_MANY_TAGS = 40_000
_HUGE = 1 << 22
_MANY_BYTES = 1 << 18

_MAX_DEPTH = 1500
_MAX_REOPENED = 500_000
_WINDOW = 4096

_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_TAG = rb"(?P<name>[a-zA-Z][^\s/>]*+)(?P<attributes>(?:%s){0,200}+)(?P<excess>(?:%s)*+)" % (_ATTRIBUTE, _ATTRIBUTE)
_TIDY_TAGS = rb'(?:</?[a-z][a-z0-9]*+(?: [a-z-]++="[^"]*+"){0,9}+>[^<]*+)++'  # quicker to pass over together
_CROWDED = re.compile(rb"%s|<[a-zA-Z][^\s/>]*+(?:%s){0,200}+(%s)?" % (_TIDY_TAGS, _ATTRIBUTE, _ATTRIBUTE))
# The start tags, with attributes, of b, big, code, em, font, i, nobr, s, small, strike, strong, tt and u.
_FORMATTING = re.compile(
    rb"""<[bcefinstuBCEFINSTU](?!pan)(?i:ig|ode|m|ont|obr|mall|trike|trong|t|)[\s/](?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+"""
)
_TOKEN = re.compile(
    rb"<(?:(?P<slash>/?)%s(?P<end>[\s/]*+>?)|!--(?:-?>|.*?(?:--!?>|\Z))|[!?/][^>]*+>?|(?P<stray>))" % _TAG, re.S
)
# Most of a long page is text and a few kinds of tag, which can be flattened without a look at each.
_BLOCKS = rb"li|ul|p|div|dd|dt|dl|ol"
_ORDINARY_RUN = re.compile(
    rb'(?:[^<]*+</?(?:a|span|code|em|strong|b|i|%s)(?: (?:class|href|id|title)="[^"<>]*+"){0,9}+>){8,}+' % _BLOCKS
)
_BLOCK_TAG = re.compile(rb"</?(?:%s)\b[^>]*+>" % _BLOCKS)
_TAG_BUT_ANCHOR = re.compile(rb"<(?!/?a)[^>]*+>")
_EACH_ATTRIBUTE = re.compile(_ATTRIBUTE)
_WANTED_ATTRIBUTE = re.compile(rb"[\s/]*(?:href|src|srcset|poster|data|rel|style|name|content|http-equiv)\s*=", re.I)
_HAS_STYLE = re.compile(rb"style\s*=|background\s*=", re.I)


def _encoded(names: frozenset[str]) -> frozenset[bytes]:
    return frozenset(name.encode() for name in names)


_SEPARATING = _encoded(elements.SEPARATING)
_RAW_TEXT_ENDS = {name: re.compile(rb"</%s(?=[\s/>])|\Z" % name, re.I) for name in _encoded(elements.RAW_TEXT)}
_KEPT_EMPTY = _encoded(frozenset(elements.EMBEDDING) | {"area", "base", "link", "meta"})
_FOREIGN = _encoded(elements.FOREIGN)
_BACK_TO_HTML = _encoded(elements.ENDING_FOREIGN | elements.HOLDING_HTML - elements.UNSEEN)
_ENDS_ANCHOR = frozenset({b"td", b"th", b"tr", b"table"})
_UNSEEN_CONTAINERS = _encoded(elements.UNSEEN - elements.RAW_TEXT - {"noframes"} | {"template"})


def is_tangled(html: bytes) -> bool:
    if len(html) <= 3 * _FEW_TAGS:
        return False
    tags = html.count(b"<")
    if tags > _MANY_TAGS or len(html) > _HUGE or has_crowded_tag(html):
        return True
    if tags > _SHALLOW_TAGS and _is_deep(html):
        return True
    # Each different formatting tag that is left open is made again in every block after it.
    return tags > _FEW_TAGS and len(set(_FORMATTING.findall(html))) * tags > _MAX_REOPENED


def has_crowded_tag(html: bytes) -> bool:
    size = len(html)
    if size <= _FEW_BYTES:
        return False
    if size <= _MANY_BYTES and all(html.find(b">", at, at + _WINDOW) >= 0 for at in range(0, size - _WINDOW, _WINDOW)):
        return False
    return any(_CROWDED.findall(html))


def _is_deep(html: bytes) -> bool:
    depth = 0
    for at in range(0, len(html), _WINDOW):
        depth = max(0, depth + html.count(b"<", at, at + _WINDOW) - 2 * html.count(b"</", at, at + _WINDOW + 1))
        if depth > _MAX_DEPTH:
            return True
    return False


def flatten(html: bytes) -> bytes:
    """The page with no element inside another, apart from those in a link or a template. Frames become iframes."""
    flat = bytearray()
    position = svg_depth = unseen_depth = 0
    has_root = is_foreign = False
    while True:
        if run := _ORDINARY_RUN.match(html, position):
            flat += _TAG_BUT_ANCHOR.sub(b"", _BLOCK_TAG.sub(b" ", run[0]))
            position = run.end()
        if not (token := _TOKEN.search(html, position)):
            break
        flat += html[position : token.start()]
        position = token.end()
        slash, name, attributes, excess, end, stray = token.groups()
        if name is None:
            if stray is not None:
                flat += b"&lt;"
            continue
        name = name.lower()
        if excess:
            wanted = [each for each in _EACH_ATTRIBUTE.findall(excess) if _WANTED_ATTRIBUTE.match(each)]
            attributes = b" ".join([attributes, *wanted[:20]])
        is_empty = svg_depth > 0 and end.endswith(b"/>")
        if name in _SEPARATING:
            flat += b"</a> " if name in _ENDS_ANCHOR else b" "
        if name == b"svg" and not end.endswith(b"/>"):
            svg_depth = max(0, svg_depth + (-1 if slash else 1))
        if name in _FOREIGN:
            is_foreign = svg_depth > 0 or not (slash or end.endswith(b"/>"))
        elif is_foreign and name in _BACK_TO_HTML:
            is_foreign = False
        if name == b"a":
            flat += b"</a>" if slash else b"<a%s>" % attributes
        elif name in _UNSEEN_CONTAINERS and not is_empty and (name == b"template" or svg_depth):
            if unseen_depth == (1 if slash else 0):
                flat += b"</template>" if slash else b"<template>"
            unseen_depth = max(0, unseen_depth + (-1 if slash else 1))
        elif slash or (is_foreign and name == b"base"):
            continue
        elif name in _RAW_TEXT_ENDS:
            close = None if is_empty else _RAW_TEXT_ENDS[name].search(html, position)
            content = html[position : close.start()] if close else b""
            position += len(content)
            if not (svg_depth and name == b"title"):
                flat += b"<%s%s>%s</%s>" % (name, attributes, b"" if name == b"script" else content, name)
        elif name in _KEPT_EMPTY:
            name = b"iframe" if name == b"frame" else name
            flat += b"<%s%s></%s>" % (name, attributes, name)
        elif name == b"html" and not has_root:
            flat += b"<html%s>" % attributes
            has_root = True
        elif attributes and _HAS_STYLE.search(attributes):
            flat += b"<wbr%s>" % attributes
    flat += html[position:]
    return bytes(flat)
