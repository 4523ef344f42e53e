"""Rewrites XHTML so that the HTML parser builds the same tree, and ill-formed XHTML still gives one."""

import re

_VOID = re.compile(rb"area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_PREFIX = re.compile(rb"""xmlns:([\w.-]{1,40})\s*=\s*["']http://www.w3.org/1999/xhtml["']""")
_XML_ONLY = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)"""
    rb"""|<([a-zA-Z][^\s/<>]*+)(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+(?<=/)>"""
    rb"""|(<(script|style)(?:\s[^<>]*+)?>)((?:[^<]++|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(?!/\4))*+)""",
    re.S,
)
_IN_CODE = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|&(lt|gt|amp|quot|apos);", re.S)
_ESCAPED = {b"lt": b"<", b"gt": b">", b"amp": b"&", b"quot": b'"', b"apos": b"'"}


def as_html(xhtml: bytes) -> bytes:
    if prefix := _PREFIX.search(xhtml, 0, 4096):
        xhtml = xhtml.replace(b"<%s:" % prefix[1], b"<").replace(b"</%s:" % prefix[1], b"</")
    return _XML_ONLY.sub(_to_html_syntax, xhtml)


def _to_html_syntax(found: re.Match[bytes]) -> bytes:
    text, name, code_tag, _, code = found.groups()
    if text is not None:
        return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
    if code_tag:  # HTML has no escapes in scripts and styles
        return code_tag + _IN_CODE.sub(lambda part: _ESCAPED[part[2]] if part[2] else part[1], code)
    if name is None or _VOID.fullmatch(name):
        return found[0]
    return b"%s></%s>" % (found[0][:-2], name)
