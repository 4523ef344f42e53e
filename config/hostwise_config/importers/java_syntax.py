"""Rewrites Java's regexes and StormCrawler's XPath where the same text would mean something else here."""

import re

_ASCII_CLASSES = {
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Lower": "a-z",
    "Upper": "A-Z",
    "XDigit": "0-9a-fA-F",
    "Space": r"\s",
    "Blank": r" \t",
    "Punct": r"!-/:-@\[-`{-~",
    "ASCII": r"\x00-\x7f",
}
_REGEX_TOKEN = re.compile(r"\\Q.*?(?:\\E|\Z)|\\p\{\w+\}|\\.|\(\?<(?=[A-Za-z])|\[\^?\]?|&&|.", re.DOTALL)
_XPATH_TOKEN = re.compile(r"""("[^"]*"|'[^']*')|/(?:tidyText|allText)\(\)|[^"'/]+|.""", re.DOTALL)


def regex(java: str) -> str:
    parts = []
    in_class = False
    for token in _REGEX_TOKEN.findall(java):
        if token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith(r"\p{") and (members := _ASCII_CLASSES.get(token[3:-1])):
            token = members if in_class else f"[{members}]"
        elif token == "(?<" and not in_class:
            token = "(?P<"
        elif in_class and token.startswith(("[", "&&")):
            raise ValueError(f"{java!r} nests or intersects character classes, which cannot be translated")
        elif token.startswith(("[", "]")):
            in_class = token != "]"
        parts.append(token)
    return "".join(parts)


def replacement(java: str) -> str:
    """`$1` and `${name}` become Python's group references."""

    def convert(token: re.Match[str]) -> str:
        return token[1].replace("\\", r"\\") if token[1] else rf"\g<{token[2] or token[3]}>"

    return re.sub(r"\\(.)|\$(\d)|\$\{(\w+)\}", convert, java)


def xpath(theirs: str) -> str:
    """Their DOM has element names in upper case, and Xsoup has functions of its own for an element's text."""

    def convert(token: re.Match[str]) -> str:
        return token[1] or ("" if token[0].endswith("Text()") and token[0][0] == "/" else token[0].lower())

    return _XPATH_TOKEN.sub(convert, theirs)
