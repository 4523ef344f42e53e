"""Rewrites a page whose tree cannot be built in time as a flat page with the same text and references."""

import re

from hostwise_parser.readers import elements

_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_TAG = rb"(?P<name>[a-zA-Z][^\s/>]*+)(?P<attributes>(?:%s){0,200}+)(?P<excess>(?:%s)*+)" % (_ATTRIBUTE, _ATTRIBUTE)
_TOKEN = re.compile(
    rb"<(?:(?P<slash>/?)%s(?P<end>[\s/]*+>?)|!--(?:-?>|.*?(?:--!?>|\Z))|[!?/][^>]*+>?|(?P<stray>))" % _TAG, re.S
)
# Most of a long page is text and a few kinds of tag, which can be flattened without a look at each.
_BLOCKS = rb"li|ul|p|div|dd|dt|dl|ol"
_ORDINARY_RUN = re.compile(
    rb'(?:[^<]*+</?(?:a|span|code|em|strong|b|i|%s)(?: (?:class|href|id|title)="[^"<>]*+"){0,9}+>){8,}+' % _BLOCKS
)
_BLOCK_TAGS = re.compile(rb"(?:</?(?:%s)\b[^>]*+>)++" % _BLOCKS)
_INLINE_TAG = re.compile(rb"<(?!/?a|br>)[^>]*+>")
_EACH_ATTRIBUTE = re.compile(_ATTRIBUTE)
_WANTED_ATTRIBUTE = re.compile(rb"[\s/]*(?:href|src|srcset|poster|data|rel|style|name|content|http-equiv)\s*=", re.I)
_HAS_REFERENCE = re.compile(rb"(?:style|background|onclick)\s*=", re.I)


def _encoded(names: frozenset[str]) -> frozenset[bytes]:
    return frozenset(name.encode() for name in names)


_SEPARATING = _encoded(elements.SEPARATING)
_RAW_TEXT_ENDS = {name: re.compile(rb"</%s(?=[\s/>])|\Z" % name, re.I) for name in _encoded(elements.RAW_TEXT)}
_KEPT_EMPTY = _encoded(frozenset(elements.EMBEDDING) | {"area", "base", "link", "meta"})
_FOREIGN = _encoded(elements.FOREIGN)
_BACK_TO_HTML = _encoded(elements.ENDING_FOREIGN | elements.HOLDING_HTML - elements.UNSEEN)
_ENDS_ANCHOR = frozenset({b"td", b"th", b"tr", b"table"})
_WITHIN_LINE = frozenset({b"td", b"th", b"button", b"text"})
_UNSEEN_CONTAINERS = _encoded(elements.UNSEEN - elements.RAW_TEXT - {"noframes"} | {"template"})


def flatten(html: bytes) -> bytes:
    """The page with no element inside another, apart from those in a link or a template. Frames become iframes."""
    flat = bytearray()
    position = svg_depth = unseen_depth = 0
    has_root = is_foreign = False
    while True:
        if run := _ORDINARY_RUN.match(html, position):
            flat += _INLINE_TAG.sub(b"", _BLOCK_TAGS.sub(b"<br>", run[0]))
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
            flat += b"</a>" if name in _ENDS_ANCHOR else b""
            flat += b" " if name in _WITHIN_LINE else b"" if flat.endswith(b"<br>") else b"<br>"
        if name == b"svg" and not end.endswith(b"/>"):
            svg_depth = max(0, svg_depth + (-1 if slash else 1))
        if name in _FOREIGN:
            is_foreign = svg_depth > 0 or not (slash or end.endswith(b"/>"))
        elif is_foreign and name in _BACK_TO_HTML:
            is_foreign = False
        if name == b"a":
            flat += b"</a>" if slash else b"<a%s>" % attributes
        elif name == b"template" and not unseen_depth and b"shadowroot" in attributes:
            continue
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
                flat += b"<%s%s>%s</%s>" % (name, attributes, content, name)
        elif name in _KEPT_EMPTY:
            name = b"iframe" if name == b"frame" else name
            flat += b"<%s%s></%s>" % (name, attributes, name)
        elif name == b"html" and not has_root:
            flat += b"<html%s>" % attributes
            has_root = True
        elif attributes and _HAS_REFERENCE.search(attributes):
            flat += b"<wbr%s>" % attributes
    flat += html[position:]
    return bytes(flat)
