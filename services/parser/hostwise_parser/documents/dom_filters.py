"""The built-in parse filters that read the DOM."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal

from lxml import etree
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from hostwise_core.plugins.base import Page, ParseFilter
from hostwise_core.plugins.parameters import as_list
from hostwise_core.urls import resolve
from hostwise_parser.documents.selected_values import base_of, select
from hostwise_schemas.documents import Outlink

_MAX_JSON_DEPTH = 64


def _xpath(source: object) -> etree.XPath:
    try:
        query = etree.XPath(str(source), regexp=False)
        query(etree.Element("html"))  # an unknown function only shows when it is called
    except etree.XPathError as error:
        raise ValueError(f"{source!r} is not XPath 1.0: {error}") from None
    return query


def _css(source: object) -> etree.XPath:
    from cssselect import HTMLTranslator, SelectorError, parse

    try:
        return _xpath(" | ".join(HTMLTranslator().selector_to_xpath(one) + _ending(one) for one in parse(str(source))))
    except SelectorError as error:
        raise ValueError(f"{source!r} is not a CSS selector: {error}") from None


def _ending(selector: Any) -> str:
    """Scrapy's `::text` and `::attr(NAME)`, as the last step of an XPath."""
    pseudo = selector.pseudo_element
    if pseudo is None:
        return ""
    if pseudo == "text":
        return "/text()"
    if getattr(pseudo, "name", None) == "attr" and len(pseudo.arguments) == 1:
        return f"/@{pseudo.arguments[0].value.lower()}"
    raise ValueError("a selector may end only in ::text or ::attr(NAME)")


_XPaths = Annotated[tuple[Annotated[etree.XPath, PlainValidator(_xpath)], ...], BeforeValidator(as_list)]
_Selectors = Annotated[tuple[Annotated[etree.XPath, PlainValidator(_css)], ...], BeforeValidator(as_list)]


_Shape = Literal["list", "string"]
_Shapes = _Shape | dict[str, _Shape] | None


def _store_first_found(fields: dict[str, tuple[etree.XPath, ...]], shapes: _Shapes, page: Page) -> None:
    for key, queries in fields.items():
        values = next((found for query in queries if (found := select(query, page))), [])
        shape = shapes.get(key) if isinstance(shapes, dict) else shapes
        if shape == "string":
            values = ["\n".join(map(_as_string, values))] if values else []
        if values:
            page.metadata[key] = values if shape == "list" or len(values) > 1 else values[0]
        elif shape:
            page.metadata.setdefault(key, [] if shape == "list" else "")


def _as_string(value: str | float | bool) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _check_shapes(shapes: _Shapes, info: ValidationInfo) -> _Shapes:
    if isinstance(shapes, dict) and (unknown := shapes.keys() - info.data.get("fields", shapes).keys()):
        raise ValueError(f"{min(unknown)!r} is not one of the fields")
    return shapes


class XPath(ParseFilter):
    """Stores what XPath 1.0 expressions select. Attributes that hold URLs, such as `href`, are made absolute."""

    needs_dom: ClassVar[bool] = True

    fields: dict[str, _XPaths]
    """A metadata key to an expression, or to a list of which the first that selects something counts.
    A function such as `string()` sees the source as it is, with words joined and URLs relative."""
    shape: Annotated[_Shapes, AfterValidator(_check_shapes)] = None
    """`list` or `string`, for all fields or by key, whatever the number of matches. A string has a line for each.
    Without it, one match is stored as it is, several as a list, and none not at all."""

    def filter(self, page: Page) -> None:
        _store_first_found(self.fields, self.shape, page)


class Css(ParseFilter):
    """Stores the text of what CSS selectors select. Attributes that hold URLs, such as `href`, are made absolute."""

    needs_dom: ClassVar[bool] = True

    fields: dict[str, _Selectors]
    """A metadata key to a selector or a list of them, as for `xpath`. One may end in `::attr(NAME)` or `::text`."""
    shape: Annotated[_Shapes, AfterValidator(_check_shapes)] = None
    """As for `xpath`."""

    def filter(self, page: Page) -> None:
        _store_first_found(self.fields, self.shape, page)


class ExtraLinks(ParseFilter):
    """Adds what is selected to the page's links. Scope and URL filters apply to them as to any other."""

    needs_dom: ClassVar[bool] = True

    xpath: _XPaths = ()
    """Expressions such as `//div/@data-href`."""
    css: _Selectors = ()
    """Selectors such as `div::attr(data-href)`."""

    def filter(self, page: Page) -> None:
        references = [str(found) for query in (*self.xpath, *self.css) for found in select(query, page)]
        if page.dom is None or not references:
            return
        base = base_of(page)
        known = {link.url for link in page.outlinks}
        for reference in references:
            if (url := resolve(base, reference)) and url not in known:
                known.add(url)
                page.outlinks.append(Outlink(url=url))


class JsonLd(ParseFilter):
    """Stores a page's JSON-LD. A block that is not JSON is passed over."""

    needs_dom: ClassVar[bool] = True

    fields: dict[str, Annotated[str, Field(pattern="^/")]] = Field(default_factory=dict)
    """A metadata key to a JSON Pointer such as `/author/name`, tried in each block and each member of a `@graph`."""
    key: str = "json_ld"
    """Without `fields`, the list of all blocks is stored under this key."""

    def filter(self, page: Page) -> None:
        blocks = list(_json_blocks(page))
        if blocks and not self.fields:
            page.metadata[self.key] = blocks
        for key, pointer in self.fields.items():
            for item in _items(blocks):
                if (value := _pointed_at(item, pointer)) is not None:
                    page.metadata[key] = value
                    break


def _json_blocks(page: Page) -> Iterator[Any]:
    for script in () if page.dom is None else page.dom.iter("script"):
        if script.get("type", "").partition(";")[0].strip().lower() == "application/ld+json":
            text = re.sub(r"^\s*(?:<!--|(?://\s*)?<!\[CDATA\[)", "", script.text or "").strip()
            with suppress(ValueError, RecursionError):
                block, _ = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode(text)
                # What cannot be written out later (deep nesting, half a surrogate pair) would cost the whole page.
                json.dumps(block, ensure_ascii=False, allow_nan=False).encode()
                if _is_shallow(block, _MAX_JSON_DEPTH):
                    yield block


def _is_shallow(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in inner)


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield item
            yield from _items(item)
    elif isinstance(value, dict):
        yield from _items(value.get("@graph"))


def _pointed_at(value: Any, pointer: str) -> Any:
    for step in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value.get(step.replace("~1", "/").replace("~0", "~"))
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
