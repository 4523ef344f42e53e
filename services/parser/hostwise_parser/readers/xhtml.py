"""Respells XHTML so that the HTML parser builds the same tree, and ill-formed XHTML still gives one."""

import re

from hostwise_parser.readers.elements import VOID

_PREFIX = re.compile(rb"""xmlns:([\w.-]{1,40})\s*=\s*["']http://www.w3.org/1999/xhtml["']""")
_XML_ONLY = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)"""
    rb"""|<([a-zA-Z][^\s/<>]*+)(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+(?<=/)>""",
    re.S,
)


def as_html(xhtml: bytes) -> bytes:
    if prefix := _PREFIX.search(xhtml, 0, 4096):
        xhtml = xhtml.replace(b"<%s:" % prefix[1], b"<").replace(b"</%s:" % prefix[1], b"</")
    return _XML_ONLY.sub(_respell, xhtml)


def _respell(found: re.Match[bytes]) -> bytes:
    text, name = found.groups()
    if text is not None:
        return text.replace(b"<", b"&lt;")
    if name is None or name.decode("latin-1") in VOID:
        return found[0]
    return b"%s></%s>" % (found[0][:-2], name)
