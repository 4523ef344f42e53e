"""The addresses that JavaScript names literally. No script is run, and an address that one computes is not found."""

import json
import re
from collections.abc import Iterator

_LITERAL = r"""(?P<quote>["'`])(?P<address>(?:[^"'`\\\n$]|\$(?!\{)|\\.|\b'\b){1,2000}+)(?P=quote)"""
# Any object may have a field called location, but only a window's has a method or an href.
_WINDOW = (
    r"(?:(?:window|document|top|self|parent|opener|frames|globalThis|\w++(?=[\w.]{0,80}\.location\.))"
    r"(?:\.\w++|\[[^\]]{1,40}\]){0,3}?\.)?"
)
_PART = r"(?:\.href|\.pathname|\.search(?=\s*+=\s*+.\?))"
_SET_LOCATION = rf"location(?:{_PART}?\s*+=\s*+\(?|\.(?:assign|replace)\s*+\(|\)\.attr\(.href.,)"
_OWN_SUFFIX = r"(?:\s*+\+\s*+(?:\w++\.)?location\.(?:search|hash))*+"
_GO = rf"{_WINDOW}{_SET_LOCATION}\s*+{_LITERAL}{_OWN_SUFFIX}"
_NAVIGATION = re.compile(rf"(?<![\w.$]){_GO}(?!\s*+[+.])")
_JOINTS = re.compile(r"""(["'])\s*+\+\s*+\1|(?<![\w.])(?:\w++\.)?location\.origin\s*+\+\s*+(?=["']/)""")
_VARIABLE = re.compile(rf"\s*+(?:var|let|const)\s++(?P<name>\w++)\s*+=\s*+(?P<literal>{_LITERAL})\s*+;")
_CALL = re.compile(r"""(?<![\w$])([\w$]++)\s*+\((?=((?:[^()"'`]++|"[^"]*+"|'[^']*+'|`[^`]*+`)*+))""")
_ARGUMENT = re.compile(rf"(?:^|[,:])\s*+{_LITERAL}\s*+(?=[,}}]|\Z)")
_POPUP_NAME = re.compile(r"pop|open|win(?:dow|$)|go_?to|navigate|redirect|jump|dialog|^(?:show|view)", re.I)
_NO_POPUP_NAME = re.compile(r"track|log|^(?:ga|gtag|push)$|del|remove", re.I)
_STATIC_FILE = re.compile(r"[^\s?]+\.(?:s?html?|pdf|jpe?g|png|gif)", re.I)
_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\?\w+=).*|(?:[^\s#:]+/|[^#:]+\.(?:s?html?|php\d?|aspx?|jsp|cfm|cgi|do|pdf|jpe?g|png|gif))(?:[?#]\S*)?",
    re.I,
)
_SCAFFOLDING = re.compile(
    r"""(?:[\s(){};,.=>!$"']++|(?<![a-zA-Z])(?:function|window|document|jQuery|ready|(?:on)?load|addEventListener
    |DOMContentLoaded|setTimeout|use[ ]strict|return|true|false|e|event|\d{1,9})\b)*+""",
    re.X,
)
"""Wrappers around a statement that only run it, now or later."""
_DELAY = re.compile(r",\s*+(\d{1,9})")
_FUNCTION_NAME = re.compile(r"function\s++(\w++)")
_COMMENT = re.compile(r"(?<![^\s;{}])(?://|<!--|-->).*+|/\*(?s:.*?)(?:\*/|\Z)")
_ESCAPE = re.compile(r"\\(?:u00([0-9a-fA-F]{2})|x([0-9a-fA-F]{2})|(.))")

_GAP = r"(?:\s++|/\*[^*]{0,500}+\*/)*+"
_MAY_IMPORT = re.compile(rf"""(?:from|import\(?){_GAP}["'][./h]""")
_MODULE_TOKEN = re.compile(
    r"""(?=[/"'`ie])(?:
        //.*+ | /\*(?s:.*?)(?:\*/|\Z)
      | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\(?s:.))*+`?
      | (?:(?<=[(,=:\[!&|?])|(?<=[(,=:\[!&|?][ ]))/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)++/?
      | (?<![\w$.])(?:import|export)(?![\w$])
        GAP(?:(?:[\w$]++\s*+,?GAP)?(?:\*\s*+(?:as\s++[\w$]++)?|\{[^{}]*+\})?GAP from GAP
              | \(GAP(?=["'][^"'\n]{1,500}\.m?js["']\s*+\)))?
        ["'](?P<module>[^"'\n]++)["']
    )""".replace("GAP", _GAP),
    re.X,
)
_MODULE_ADDRESS = ("./", "../", "/", "http://", "https://")


def looks_like_address(value: str) -> bool:
    return len(value) < 2000 and _ADDRESS.fullmatch(value) is not None


def navigations(script: str) -> Iterator[str]:
    """Where a short script, such as a click handler, goes or opens a window."""
    if "confirm(" in script:  # it asks first, so it probably changes something
        return
    script = _simplified(script)
    if "location" in script:
        yield from (_unescaped(found["address"]) for found in _NAVIGATION.finditer(script))
    for call in _CALL.finditer(script):
        is_method = script.endswith(".", 0, call.start())
        for argument in _ARGUMENT.finditer(call[2]):
            address, is_first = _unescaped(argument["address"]), argument.start() == 0
            if _POPUP_NAME.search(call[1]) and (is_first or not is_method):
                if looks_like_address(address) or script.endswith("window.", 0, call.start()):
                    yield address
            elif _STATIC_FILE.fullmatch(address) and not _NO_POPUP_NAME.search(call[1]):
                yield address  # Whatever the function does, asking for such a file changes nothing.


def _simplified(script: str) -> str:
    """With literals joined and a variable put in, as for `var url = "/a" + "/b"; location = url`."""
    if "+" in script:
        script = _JOINTS.sub("", script)
    if not (found := _VARIABLE.match(script)):
        return script
    parts = re.split(rf"\b{found['name']}\b", script[found.end() :])
    return found["literal"].join(parts).lstrip() if len(parts) == 2 else script


def redirect_of(script: str) -> tuple[str, float] | None:
    """The address and the delay in seconds, if going there is all that a short script does."""
    script = _simplified(without_comments(script))
    if not (found := _NAVIGATION.search(script)):
        return None
    rest = f"{script[: found.start()]} {script[found.end() :]}"
    if function := _FUNCTION_NAME.search(rest):
        rest, mentions = re.subn(rf"\b{function[1]}\b", "", rest)
        if mentions < 2:  # only declared
            return None
    if not _SCAFFOLDING.fullmatch(rest):
        return None
    return _unescaped(found["address"]), max(map(int, _DELAY.findall(rest)), default=0) / 1000


def without_comments(script: str) -> str:
    return _COMMENT.sub("", script).strip()


def literal_imports(module: str) -> Iterator[str]:
    """The modules that one names in full. A bare name means nothing without an import map."""
    if _MAY_IMPORT.search(module):
        yield from (name for name in _MODULE_TOKEN.findall(module) if name.startswith(_MODULE_ADDRESS))


def mapped_imports(import_map: str) -> list[str]:
    """The modules that an import map names one by one."""
    try:
        whole = json.loads(import_map)
        maps = (whole.get("imports", {}), *whole.get("scopes", {}).values())
        addresses = [address for each in maps for address in each.values()]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []
    return [each for each in addresses if isinstance(each, str) and each.isprintable() and not each.endswith("/")]


def _unescaped(literal: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[3] or chr(int(escape[1] or escape[2], 16)), literal)
