"""Tells whether building a page's tree is sure to be cheap.

The standard's tree construction is quadratic in the depth of nesting, in the attributes of one element and in
unclosed formatting elements, and the parser is quadratic in the number of different names. These estimates err on the
safe side: a page that fails them is still parsed as it is written, but in a child process.
"""

import re

from hostwise_core.content.markup_patterns import in_one_pass

# The worst page of this size takes about half a second.
_MAX_TAGS = 14_000
_MAX_BYTES = 300_000  # a longer page has room for too many names, and counting them costs more than isolation
_TOO_SHORT_TO_CROWD = 48_000

_MAX_COPIED_BYTES = 100_000_000
_NODE_BYTES = 150  # in the tree, for an element or an attribute
_MAX_GROWTH = _NODE_BYTES // 2  # an attribute takes at least two bytes to write

_MANY_ATTRIBUTES = rb"""<[a-zA-Z][^\s/>]*(?:[\s/]+[^\s/>"'=]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>"']+))?){300}"""
_REST_OF_TAG = rb"""[\s/][^>"']*+(?:(?:"[^"]*+"?|'[^']*+'?)[^>"']*+)*+"""
# Start tags with attributes that the parser may copy: a, b, big, body, code, em, font, html, i, nobr, s, small,
# strike, strong, tt and u. Those that are closed at once are left out.
_LEFT_OPEN = re.compile(
    rb"<(?=[abcefhinstuABCEFHINSTU])(?!sp)(([a-zA-Z](?i:|ig|ody|ode|m|ont|tml|obr|mall|trike|trong|t))%s)(?![^<]*+</\2>)"
    % _REST_OF_TAG
)


def may_be_costly(html: bytes) -> bool:
    size = len(html)
    if size > _MAX_BYTES or (tags := html.count(b"<")) > _MAX_TAGS:
        return True
    if size > _TOO_SHORT_TO_CROWD and in_one_pass(_MANY_ATTRIBUTES).search(html):
        return True
    return size * tags * _MAX_GROWTH > _MAX_COPIED_BYTES and _copied_bytes(html) * tags > _MAX_COPIED_BYTES


def _copied_bytes(html: bytes) -> int:
    """The memory that each block may add: the parser copies into it every unclosed formatting element, and one `a`."""
    found = set(_LEFT_OPEN.findall(html))
    anchor = max((tag for tag, name in found if name in b"aA"), key=len, default=b"")
    tags = b" ".join([anchor, *(tag for tag, name in found if name not in b"aA")])
    return len(tags) + _NODE_BYTES * (len(tags.split()) + tags.count(b"/") + tags.count(b'"') // 2)
