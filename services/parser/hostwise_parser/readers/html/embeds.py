"""What a page loads: images, media, style sheets, scripts and frames."""

import re
from collections.abc import Iterator

from turbohtml import Element

from hostwise_core.content.css import css_references
from hostwise_parser.readers import elements, scripts
from hostwise_parser.readers.html.tree import Elements
from hostwise_parser.readers.references import References

_MAX_LAZY = 2000
_BACKGROUNDS = ("data-bg", "data-background", "data-background-image", "data-bg-src")
WITH_BACKGROUND = '[style*="("],[background],[data-src],[data-bgset],' + ",".join(f"[{name}]" for name in _BACKGROUNDS)

# Where scripts that load images lazily keep the real address.
_LAZY = re.compile(r".*(?:[\w-]src(?:set)?|lazy(?:load)?)|data-(?:original|echo|poster|url|image|img)")
_OTHER_DATA = re.compile(rf"(?!(?:{_LAZY.pattern})\Z)data-(?!.*(?:alt|title|name|caption))").match
_PICTURE_FILE = re.compile(r"[^?{}]{1,2000}\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?[^{}]*)?", re.I)
_PLAIN_ATTRIBUTES = frozenset(("src", "srcset", "sizes", "alt", "class", "width", "height", "loading", "decoding"))
_LAZY_ADDRESS = re.compile(r"[^{}<>]*[./][^{}<>]*")
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_LOADING = frozenset((*elements.EMBEDDING, "link"))


def read_embeds(page: Elements, with_background: list[Element], references: References) -> None:
    for node in page.in_order(_LOADING):
        for reference in _loaded_by(node):
            references.add_embed(reference)
    sheets = [node.text for node in page.named("style")]
    for node in with_background:
        references.add_embed(node.attr("background"))
        sheets.append(node.attr("style") or "")
        if (lazy := node.attr("data-bgset") or node.attr("data-src")) and node.tag not in _LOADING:
            for reference in filter(_PICTURE_FILE.fullmatch, _srcset(lazy)):
                references.add_embed(reference)
        for value in filter(None, map(node.attr, _BACKGROUNDS)):
            if "url(" in value:
                sheets.append(value)
            elif scripts.looks_like_address(value):
                references.add_embed(value)
    for sheet in sheets:
        for reference in css_references(sheet):
            references.add_embed(reference)


def _loaded_by(node: Element) -> Iterator[str | None]:
    name = node.tag
    if name == "link":
        if not elements.EMBED_RELATIONS.isdisjoint((node.attr("rel") or "").lower().split()):
            yield node.attr("href")
            yield from _srcset(node.attr("imagesrcset") or "")
        return
    kind = (node.attr("type") or "").strip().lower()
    if name == "input" and kind != "image":
        return
    for attribute in elements.EMBEDDING[name]:
        if value := node.attr(attribute):
            yield from _srcset(value) if attribute == "srcset" else (value,)
    if name != "script":
        for attribute in sorted(filter(_LAZY.fullmatch, set(node.attrs) - _PLAIN_ATTRIBUTES)):
            value = node.attr(attribute) or ""
            candidates = _srcset(value) if attribute.endswith("srcset") else (value,)
            yield from (each for each in candidates if len(each) < _MAX_LAZY and _LAZY_ADDRESS.fullmatch(each))
        if name == "img" and (node.attr("src") or "data:").startswith("data:"):
            # An image with no real `src` gets it from a script, which may use any `data-` attribute.
            values = filter(None, map(node.attr, filter(_OTHER_DATA, node.attrs)))
            yield from filter(_PICTURE_FILE.fullmatch, (each for value in values for each in _srcset(value)))
    elif kind == "module":
        yield from scripts.literal_imports(node.text)
    elif kind == "importmap":
        yield from scripts.mapped_imports(node.text)


def _srcset(value: str) -> Iterator[str]:
    return (candidate[1].rstrip(",") for candidate in _SRCSET_CANDIDATE.finditer(value))
