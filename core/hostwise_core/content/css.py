"""The URLs that a style sheet loads, by the tokens of CSS Syntax 3."""

import re
from collections.abc import Generator, Iterator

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
# Most of a style sheet loads nothing, and is passed over in one match.
_UP_TO_LOADING = re.compile(
    rf"""(?:
        [^/"'\\(@]++ | (?<!url)(?<!image-set)\( | @(?!import|namespace) | /\*.*?(?:\*/|\Z) | / | \\.?
      | "(?:[^"\\\n]++|{_ESCAPED})*+"? | '(?:[^'\\\n]++|{_ESCAPED})*+'?
    )*+""",
    re.I | re.S | re.X | re.ASCII,
)
_VALID_BARE = re.compile(rf"""((?:[^\s"'(\\]++|{_ESCAPED})*+)\s*""", re.I | re.S | re.ASCII)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S | re.ASCII)


def css_references(css: str) -> Iterator[str]:
    """From url(), image-set() and @import. Comments, other strings and @namespace load nothing."""
    css, position = css.replace("\r\n", "\n"), 0
    while (passed := _UP_TO_LOADING.match(css, position)) and (start := passed.end()) < len(css):
        if css[start] == "(":
            start -= len("url" if css[start - 1] in "lL" else "image-set")
        position = yield from _rest_of_statement(css, start)


def _rest_of_statement(css: str, start: int) -> Generator[str, None, int]:
    """Yields the addresses in one statement, and returns the offset at which it ends."""
    statement = ""
    functions: list[str] = []
    for token in _TOKEN.finditer(css, start):
        kind = token.lastgroup
        if kind == "opener":
            opener = token[0].lower()
            if opener == ")":
                del functions[-1:]
            elif opener.endswith("("):
                functions.append(opener)
            elif opener.startswith("@"):
                statement, functions = opener, []
            else:
                return token.end()
        elif statement == "@namespace":
            continue
        elif kind == "bare":
            if valid := _VALID_BARE.fullmatch(token[kind]):
                yield _ESCAPE.sub(_unescape, valid[1])
        elif kind in ("double", "single") and (functions[-1] != "(" if functions else statement == "@import"):
            yield _ESCAPE.sub(_unescape, token[kind])
    return len(css)


def _unescape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
