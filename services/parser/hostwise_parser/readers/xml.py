"""Streams the elements of XML as sites really write it. No entity is ever expanded or fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5

from lxml import etree

Element = etree._Element

_PIECE = 1 << 16
_FORBIDDEN = bytes(set(range(0x20)) - set(b"\t\n\r"))
_CAPITALS = re.compile(
    rb"<(?:!\[CDATA\[.*?(?:\]\]>|\Z)|!--.*?(?:-->|\Z)|/?+(?:[\w.-]++:)?+(?P<name>[a-z]*+[A-Z]\w*+)(?=>|[\s/][^<>]*+>))",
    re.S,
)
_SMALL_PARTS = b"abcdefghijklmnopqrstuvwxyz0123456789/:._-"
_CAPITALS_AS_A = bytes.maketrans(b"BCDEFGHIJKLMNOPQRSTUVWXYZ", b"A" * 25)
_PREFIX = re.compile(rb"</([A-Za-z_][\w.-]{0,40}+):")
_MAX_PREFIXES = 32
_MAX_DEPTH = 2048
_FRAGILE = re.compile(
    rb"<(?:!\[CDATA\[.*?(?:\]\]>|\Z)|!--.*?(?:-->|\Z)"
    rb"|(?P<prose>description|content:encoded|content|summary)(?:\s[^<>]*+)?(?<!/)>"
    rb"(?:<!\[CDATA\[.*?(?:\]\]>|\Z)|[^<]++|<(?!/(?:(?P=prose)|item|entry)>|item[\s>]|entry[\s>]))*+(?:</(?P=prose)>)?"
    rb"|(?:(?P<void>br|hr|img|p|/p)|(?P<inline>/?+(?:[abiu]|em|font|span|strong|su[bp])))(?:[\s/][^<>]*+)?>"
    rb"|(?![A-Za-z_/?][^<>]*+>))"
    rb"|&(?:(?P<number>#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});|(?P<name>[A-Za-z][A-Za-z0-9]{0,31};))?|\]\]>",
    re.S,
)


def elements(xml: bytes, names: tuple[str, ...]) -> Iterator[Element]:
    """Each element with one of these local names, once it is complete. It is emptied afterwards, to save memory.

    All local names are put in lower case. A prefix that was never declared becomes its own namespace.
    `xml` is valid UTF-8 that begins at the root element, so there is no DTD that could define an entity.
    """
    xml = _FRAGILE.sub(_repair, _with_lower_names(xml.translate(None, _FORBIDDEN)))
    parser = etree.XMLPullParser(
        events=("end",),
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        recover=True,
        huge_tree=True,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    prefixes = list(dict.fromkeys(_PREFIX.findall(xml)))[:_MAX_PREFIXES]
    declarations = b"".join(b' xmlns:%s="%s"' % (prefix, prefix) for prefix in prefixes)
    # The wrapper also keeps the parser going when a stray end tag closes the root early.
    # Any end tag closes an element, so those after the document complete the entries that it left open.
    xml = b"<_%s>" % declarations + b"<_>" * 7 + _up_to_last_end_tag(xml) + b"</_>" * _MAX_DEPTH
    for at in range(0, len(xml), _PIECE):
        with suppress(etree.XMLSyntaxError):
            parser.feed(xml[at : at + _PIECE])
        for _, element in parser.read_events():
            yield element
            element.clear()


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def text_of(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


def children(element: Element) -> dict[str, str]:
    """The text of the first child of each name, of those in the element's own namespace."""
    namespace = str(element.tag).removesuffix(local_name(element))
    return {str(child.tag).removeprefix(namespace): text_of(child) for child in reversed(element)}


def _up_to_last_end_tag(xml: bytes) -> bytes:
    """Cuts a truncated file after its last end tag, since what follows may be half a URL."""
    start = xml.rfind(b"</", 0, xml.rfind(b">") + 1)
    return xml[: xml.find(b">", max(start, 0)) + 1]


def _with_lower_names(xml: bytes) -> bytes:
    has_capitals = b"<A" in xml.translate(_CAPITALS_AS_A, _SMALL_PARTS)  # much quicker than a look at each tag
    return _CAPITALS.sub(_lower, xml) if has_capitals else xml


def _lower(found: re.Match[bytes]) -> bytes:
    name = found["name"]
    return found[0].removesuffix(name) + name.lower() if name else found[0]


def _repair(found: re.Match[bytes]) -> bytes:
    """After any error the parser drops named references, even `&amp;`, so all of them become numeric."""
    text = found[0]
    if found["prose"] or text.startswith(b"<!--"):  # prose is not needed, and is where broken HTML gets in
        return b""
    if found["void"] or found["inline"]:  # HTML in a title, which is often left open
        return b" " if found["void"] else b""
    if text.startswith(b"<!["):
        return text
    if found["number"]:
        digits = found["number"][1:].lower()
        code = int(digits[1:], 16) if digits.startswith(b"x") else int(digits)
        return b"&#%d;" % code if 0x20 <= code < 0xD800 or 0xE000 <= code <= 0x10FFFF else b" "
    if found["name"] and (characters := html5.get(found["name"].decode())):
        return b"".join(b"&#%d;" % ord(character) for character in characters)
    return b"&#%d;%s" % (text[0], text[1:])
