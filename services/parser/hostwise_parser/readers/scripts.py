"""The addresses that JavaScript names literally. No script is run, and an address that one computes is not found."""

import json
import re
from collections.abc import Iterator

_LITERAL = r"""(?P<quote>["'`])(?P<address>(?:[^"'`\\\n$]|\$(?!\{)|\\.){1,2000}+)(?P=quote)"""
_WINDOW = r"(?:(?:window|document|top|self|parent)\.){0,3}"
_GO = rf"{_WINDOW}location(?:(?:\.href)?\s*+=|\.(?:assign|replace)\s*+\()\s*+{_LITERAL}"
_NAVIGATION = re.compile(rf"(?<![\w.$]){_GO}(?!\s*+[+.])")
_POPUP = re.compile(rf"(?<![\w$])(?P<function>[\w$]++)\s*+\(\s*+{_LITERAL}\s*+[,)]")
_POPUP_NAME = re.compile(r"pop|open|win(?:dow|$)|go_?to|navigate|redirect|jump", re.I)
_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\?\w+=)\S*|[^\s#:]+(?:/|\.(?:s?html?|php\d?|aspx?|jsp|cfm|cgi|do|pdf|jpe?g|png|gif))(?:[?#]\S*)?",
    re.I,
)
_ONLY_NAVIGATION = re.compile(
    rf"""(?:(?:window\.)?(?:onload\s*+=|setTimeout\s*+\()\s*+(?:function\s*+\(\)|\(\)\s*+=>)?[\s{{"']*+)?
    {_GO}[\s);}}"']*+(?:,\s*+(?P<delay>\d{{1,9}})[\s);]*+)?""",
    re.X,
)
_COMMENT = re.compile(r"(?<![^\s;{}])(?://|<!--|-->).*+|/\*(?s:.*?)(?:\*/|\Z)")
_ESCAPE = re.compile(r"\\(?:u00([0-9a-fA-F]{2})|x([0-9a-fA-F]{2})|(.))")

_MAY_IMPORT = re.compile(r"""(?:from|import)\s*+["'][./h]""")
_MODULE_TOKEN = re.compile(
    r"""(?=[/"'`ie])(?:
        //.*+ | /\*(?s:.*?)(?:\*/|\Z)
      | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\(?s:.))*+`?
      | (?:(?<=[(,=:\[!&|?])|(?<=[(,=:\[!&|?][ ]))/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)++/?
      | (?<![\w$.])(?:import|export)(?![\w$])
        \s*+(?:(?:[\w$]++\s*+,?\s*+)?(?:\*\s*+(?:as\s++[\w$]++)?|\{[^{}]*+\})?\s*+from\s*+)?["'](?P<module>[^"'\n]++)["']
    )""",
    re.X,
)
_MODULE_ADDRESS = ("./", "../", "/", "http://", "https://")


def looks_like_address(value: str) -> bool:
    return len(value) < 2000 and _ADDRESS.fullmatch(value) is not None


def navigations(script: str) -> Iterator[str]:
    """Where a short script, such as a click handler, goes or opens a window."""
    if "confirm(" in script:  # it asks first, so it probably changes something
        return
    if "location" in script:
        yield from (_unescaped(found["address"]) for found in _NAVIGATION.finditer(script))
    for call in _POPUP.finditer(script):
        if _POPUP_NAME.search(call["function"]):
            address = _unescaped(call["address"])
            if looks_like_address(address) or script.endswith("window.", 0, call.start()):
                yield address


def redirect_of(script: str) -> tuple[str, float] | None:
    """The address and the delay in seconds, if going there is all that a short script does."""
    found = _ONLY_NAVIGATION.fullmatch(without_comments(script))
    return (_unescaped(found["address"]), int(found["delay"] or 0) / 1000) if found else None


def without_comments(script: str) -> str:
    return _COMMENT.sub("", script).strip()


def static_imports(module: str) -> Iterator[str]:
    """What a browser fetches before it runs a module. A bare name means nothing without an import map."""
    if _MAY_IMPORT.search(module):
        yield from (name for name in _MODULE_TOKEN.findall(module) if name.startswith(_MODULE_ADDRESS))


def mapped_imports(import_map: str) -> list[str]:
    """The modules that an import map names one by one."""
    try:
        addresses = json.loads(import_map)["imports"].values()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []
    return [each for each in addresses if isinstance(each, str) and each.isprintable() and not each.endswith("/")]


def _unescaped(literal: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[3] or chr(int(escape[1] or escape[2], 16)), literal)
