"""The URLs that a style sheet loads, by the tokens of CSS Syntax 3."""

import re
from collections.abc import Iterator

_ESCAPED = r"\\(?:[0-9a-f]{1,6}+\s?|.)"
_TOKEN = re.compile(
    rf"""(?=[/"'@ui()\\;{{}}])(?:
        /\*.*?(?:\*/|\Z)
      | "(?P<double>(?:[^"\\\n]++|{_ESCAPED})*+)(?:"|(?P<broken>\n))?
      | '(?P<single>(?:[^'\\\n]++|{_ESCAPED})*+)(?:'|(?P<broken_single>\n))?
      | (?<![\w-])url\(\s*+(?!["'])(?P<bare>(?:[^)\\]++|{_ESCAPED})*+)\)?
      | (?P<opener>(?<![\w-])url\(|image-set\(|@import|@namespace|[();{{}}])
      | \\.
    )""",
    re.I | re.S | re.X | re.ASCII,
)
_MAY_LOAD = re.compile(r"\(|@import", re.I)
_VALID_BARE = re.compile(rf"""((?:[^\s"'(\\]++|{_ESCAPED})*+)\s*""", re.I | re.S | re.ASCII)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S | re.ASCII)


def css_references(css: str) -> Iterator[str]:
    """From url(), image-set() and @import. Comments, other strings and @namespace load nothing."""
    if not _MAY_LOAD.search(css):
        return
    statement = ""
    functions: list[str] = []
    for token in _TOKEN.finditer(css.replace("\r\n", "\n")):
        kind = token.lastgroup
        if kind == "opener":
            opener = token[0].lower()
            if opener == ")":
                del functions[-1:]
            elif opener.endswith("("):
                functions.append(opener)
            else:
                statement, functions = opener, []
        elif statement == "@namespace":
            continue
        elif kind == "bare":
            if valid := _VALID_BARE.fullmatch(token[kind]):
                yield _ESCAPE.sub(_unescape, valid[1])
        elif kind in ("double", "single") and (functions[-1] != "(" if functions else statement == "@import"):
            yield _ESCAPE.sub(_unescape, token[kind])


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
