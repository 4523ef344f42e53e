"""Tells the XHTML that a browser shows from the XHTML that it gives up on."""

from xml.parsers import expat

_ROOT = "http://www.w3.org/1999/xhtml html"


def is_well_formed(xhtml: bytes) -> bool:
    """`xhtml` is UTF-8. With a root in no namespace, a browser shows the source. No DTD is fetched."""
    parser = expat.ParserCreate("utf-8", namespace_separator=" ")
    roots = []

    def note_root(name: str, _attributes: dict[str, str]) -> None:
        roots.append(name)
        parser.StartElementHandler = None

    parser.StartElementHandler = note_root
    parser.DefaultHandler = len  # Having one keeps the parser from expanding entities in text.
    try:
        parser.Parse(xhtml, True)
    except expat.ExpatError:
        return False
    return roots == [_ROOT]
