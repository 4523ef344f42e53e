"""Finds who wrote a page and when it was published: in JSON-LD, meta tags, microdata and `time` elements."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, tee
from typing import Any

from selectolax.lexbor import LexborNode

from hostwise_parser.documents.dates import iso_date

_AUTHOR_TAGS = ("author", "citation_author", "dc.creator", "dcterms.creator", "article:author", "parsely-author", "byl")
_DATE_TAGS = (
    *("article:published_time", "og:article:published_time", "og:published_time", "datepublished"),
    *("citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date"),
    *("dcterms.date", "parsely-pub-date", "sailthru.date", "pubdate", "publishdate", "publish-date", "publish_date"),
    "date",
)
_MAX_JSON = 1 << 20
_MAX_CANDIDATES = 30
_MAX_NAME = 120
_BY = re.compile(r"^(?:(?:written |posted )?by\b|author:)[: ]*", re.I)
_NOT_A_NAME = re.compile(r"https?:|www\.|/|\{\{|\W*$").match
_OTHER_WORK = re.compile(r"comment|review(?!.*article)|related|sidebar", re.I).search
_OTHER_DATE = re.compile(r"modified|updated|start|end(?:date|time)", re.I).search
_NOT_THE_PAGE = frozenset(("Comment", "Answer", "WebSite", "ImageObject", "Organization", "Person"))


def find_byline(
    metas: Mapping[str, list[str]], scripts: list[LexborNode], marked: Iterable[LexborNode], times: list[LexborNode]
) -> tuple[str | None, str | None]:
    """The author and the date. `scripts` hold JSON-LD, and `marked` have microdata for either, or `rel=author`."""
    if not (scripts or times) and metas.keys().isdisjoint(_AUTHOR_TAGS + _DATE_TAGS) and not (marked := list(marked)):
        return None, None
    for_authors, for_dates = tee(marked)
    items = [item for script in scripts for item in _json_items(script.text())]
    authors = chain(
        _json_authors(items), (metas[name] for name in _AUTHOR_TAGS if name in metas), _marked_authors(for_authors)
    )
    dates = chain(
        (value for name in _DATE_TAGS[:1] for value in metas.get(name, ())),
        (item.get(key) for key in ("datePublished", "dateCreated", "uploadDate") for item in _works(items)),
        (value for name in _DATE_TAGS[1:] for value in metas.get(name, ())),
        _marked_dates(for_dates, times),
    )
    author = next(filter(None, map(_joined, authors)), None)
    return author, next(filter(None, (iso_date(value) for value in dates if isinstance(value, str))), None)


def _joined(names: list[str]) -> str:
    tidy = (_BY.sub("", " ".join(name[: 4 * _MAX_NAME].split())) for name in names[:_MAX_CANDIDATES])
    return ", ".join(dict.fromkeys(name for name in tidy if len(name) <= _MAX_NAME and not _NOT_A_NAME(name)))


def _json_items(source: str) -> list[dict[str, Any]]:
    """The top-level objects, those of a `@graph`, and each one's `mainEntity`."""
    if len(source) > _MAX_JSON or not (start := re.search(r"\{|\[\s*\{", source)):
        return []
    try:
        items = _objects(json.JSONDecoder(strict=False).raw_decode(source, start.start())[0])
    except (ValueError, RecursionError):
        return []
    for key in ("@graph", "mainEntity"):
        items += [inner for item in items for inner in _objects(item.get(key))]
    return items


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in _as_list(value) if isinstance(each, dict)]


def _works(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Articles and posts first. A review counts only on a page that describes nothing else."""
    kinds = [(str(item.get("@type")), item) for item in items]
    kinds = [(kind, item) for kind, item in kinds if kind not in _NOT_THE_PAGE and (kind != "Review" or not items[1:])]
    return [item for _, item in sorted(kinds, key=lambda each: "Article" not in each[0] and "Posting" not in each[0])]


def _json_authors(items: list[dict[str, Any]]) -> Iterator[list[str]]:
    by_id = {str(item["@id"]): item.get("name") for item in items if "@id" in item and "name" in item}
    for item in _works(items):
        people = _as_list(item.get("author"))
        names = [
            each.get("name") or by_id.get(str(each.get("@id"))) if isinstance(each, dict) else each for each in people
        ]
        # JSON can hold half a surrogate pair, which cannot be written out.
        yield [html.unescape(name[:1000]).encode(errors="replace").decode() for name in names if isinstance(name, str)]


def _marked_authors(nodes: Iterable[LexborNode]) -> Iterator[list[str]]:
    marked = (node for node in nodes if "author" in _marks(node))
    for node in filter(_is_of_the_page, islice(marked, _MAX_CANDIDATES)):
        named = node.css_first('[itemprop~="name"]') or node
        yield [named.attributes.get("content") or named.text(separator=" ")]


def _marked_dates(nodes: Iterable[LexborNode], times: list[LexborNode]) -> Iterator[str]:
    stated = (node for node in nodes if "datePublished" in _marks(node))
    times = sorted(
        times[:_MAX_CANDIDATES],
        key=lambda node: "pubdate" not in node.attrs and "publish" not in (node.attrs.get("class") or ""),
    )
    for node in filter(_is_of_the_page, chain(islice(stated, _MAX_CANDIDATES), times)):
        attributes = node.attributes
        names = f"{attributes.get('class')} {attributes.get('itemprop')}"
        if "publish" in names.lower() or not _OTHER_DATE(names):
            yield attributes.get("datetime") or attributes.get("content") or node.text()


def _marks(node: LexborNode) -> list[str]:
    attributes = node.attributes
    return f"{attributes.get('itemprop')} {attributes.get('rel')}".split()


def _is_of_the_page(node: LexborNode) -> bool:
    """Comments, reviews and teasers have authors and dates of their own."""
    for _ in range(8):
        if (parent := node.parent) is None or parent.tag in ("body", "main") or not parent.is_element_node:
            break
        node, attributes = parent, parent.attributes
        names = f"{attributes.get('class')} {attributes.get('id')} {attributes.get('itemprop')}"
        is_wrapper = len(names) > 80 or "-sidebar" in names  # many classes, or `has-sidebar`, describe the page
        if node.tag in ("aside", "nav") or (_OTHER_WORK(names) and not is_wrapper):
            return False
        if node.tag == "article":
            break
    return True
