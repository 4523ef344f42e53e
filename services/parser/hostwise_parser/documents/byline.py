"""Finds who wrote a page and when it was published: in JSON-LD, meta tags, microdata and `time` elements."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice, tee
from typing import Any

from turbohtml import Element, Text

from hostwise_parser.documents.dates import iso_date

_AUTHOR_TAGS = ("author", "citation_author", "dc.creator", "dcterms.creator", "article:author", "parsely-author", "byl")
_DATE_TAGS = (
    *("article:published_time", "og:article:published_time", "og:published_time", "datepublished"),
    *("citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date"),
    *("dcterms.date", "parsely-pub-date", "sailthru.date", "pubdate", "publishdate", "publish-date", "publish_date"),
    *("dc.date.created", "article:published", "publication_date", "date"),
)
_NAME = "[itemprop~=name]"
_MAX_JSON = 1 << 20
_MAX_CANDIDATES = 30
_MAX_NAME = 120
_BY = re.compile(r"^(?:(?:written |posted )?by(?![^: ])|author:)[: ]*", re.I)
_NOT_A_NAME = re.compile(r"https?:|www\.|/|\{\{|\W*$").match
_OTHER_WORK = re.compile(r"comment(?!ary)|review(?!.*article)|related|sidebar", re.I).search
_TOPIC = re.compile(r"\b(?:category|tag)-\S+")  # WordPress puts these on a post
_OTHER_DATE = re.compile(r"modified|updated|(?<!text-)(?<!items-)(?<!self-)start|end(?:date|time)", re.I).search
_LABEL_OF_UPDATE = re.compile(r"(?:updated|modified|edited|revised)(?: on| at)?\W*$", re.I).search
_JSON_DATES = ("datePublished", "dateCreated", "uploadDate", "datePosted")
_NOT_THE_PAGE = frozenset(("Comment", "Answer", "WebSite", "ImageObject", "Organization", "Person", "BreadcrumbList"))


def find_byline(
    metas: Mapping[str, list[str]], scripts: list[Element], marked: Iterable[Element], times: list[Element]
) -> tuple[str | None, str | None]:
    """The author and the date. `scripts` hold JSON-LD, and `marked` have microdata for either, or `rel=author`."""
    if not (scripts or times) and metas.keys().isdisjoint(_AUTHOR_TAGS + _DATE_TAGS) and not (marked := list(marked)):
        return None, None
    for_authors, for_dates = tee(marked)
    items = [item for script in scripts for item in _json_items(script.text)]
    authors = chain(
        _json_authors(items), (metas[name] for name in _AUTHOR_TAGS if name in metas), _marked_authors(for_authors)
    )
    dates = chain(
        (value for name in _DATE_TAGS[:1] for value in metas.get(name, ())),
        (value for key in _JSON_DATES for item in _works(items) for value in _strings(item.get(key))),
        (value for name in _DATE_TAGS[1:] for value in metas.get(name, ())),
        _marked_dates(for_dates, times),
    )
    author = next(filter(None, map(_joined, authors)), None)
    return author, next(filter(None, map(iso_date, dates)), None)


def _joined(names: list[str]) -> str:
    tidy = (_BY.sub("", " ".join(name[: 4 * _MAX_NAME].split())) for name in names[:_MAX_CANDIDATES])
    return ", ".join(dict.fromkeys(name for name in tidy if len(name) <= _MAX_NAME and not _NOT_A_NAME(name)))


def _json_items(source: str) -> list[dict[str, Any]]:
    """The top-level objects, those of a `@graph`, and each one's `mainEntity`."""
    if len(source) > _MAX_JSON or not (start := re.search(r"\{|(?<!CDATA)\[\s*\{", source)):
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


def _strings(value: Any) -> list[str]:
    """In JSON-LD any value may be a list, or be wrapped in an object."""
    values = (each.get("@value") if isinstance(each, dict) else each for each in _as_list(value))
    return [each for each in values if isinstance(each, str)]


def _works(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Articles and posts first. A review counts only on a page that describes nothing else."""
    kinds = [(" ".join(_strings(item.get("@type"))), item) for item in items]
    kinds = [(kind, item) for kind, item in kinds if not (kind and _NOT_THE_PAGE.issuperset(kind.split()))]
    kinds = [(kind, item) for kind, item in kinds if kind != "Review" or not kinds[1:]]
    return [item for _, item in sorted(kinds, key=lambda each: "Article" not in each[0] and "Posting" not in each[0])]


def _json_authors(items: list[dict[str, Any]]) -> Iterator[list[str]]:
    by_id = {str(item["@id"]): item for item in items if "@id" in item and "name" in item}
    for item in _works(items):
        people = _as_list(item.get("author") or item.get("creator"))[:_MAX_CANDIDATES]
        names = islice((name for person in people for name in _names(person, by_id)), _MAX_CANDIDATES)
        # JSON can hold half a surrogate pair, which cannot be written out.
        yield [html.unescape(name[:1000]).encode(errors="replace").decode() for name in names]


def _names(person: Any, by_id: dict[str, dict[str, Any]]) -> list[str]:
    if not isinstance(person, dict):
        return _strings(person)
    name = person.get("name") or by_id.get(str(person.get("@id")), {}).get("name")
    return _strings(name) or [" ".join(_strings(person.get("givenName")) + _strings(person.get("familyName")))]


def _marked_authors(nodes: Iterable[Element]) -> Iterator[list[str]]:
    marked = (node for node in nodes if "author" in _marks(node))
    own = filter(_is_of_the_page, islice(marked, _MAX_CANDIDATES))
    for _, together in groupby(own, lambda node: node.parent):  # co-authors share a line
        named = (node if node.matches(_NAME) else node.select_one(_NAME) or node for node in together)
        yield [node.attr("content") or " ".join(node.strings) for node in named]


def _marked_dates(nodes: Iterable[Element], times: list[Element]) -> Iterator[str]:
    stated = (node for node in nodes if "datePublished" in _marks(node))
    for node in filter(_is_of_the_page, chain(islice(stated, _MAX_CANDIDATES), _likeliest_first(times))):
        names = f"{node.attr('class')} {node.attr('itemprop')}"
        if "publish" in names.lower() or not _OTHER_DATE(names):
            yield node.attr("datetime") or node.attr("content") or node.text


def _likeliest_first(times: list[Element]) -> Iterator[Element]:
    """Puts last the `time` elements that are labelled as updates, or are in the site's header or footer."""

    def rank(node: Element) -> tuple[bool, bool, bool]:
        label = before.data[-30:] if isinstance(before := node.previous_sibling, Text) else ""
        around = {each.tag for each in _ancestors(node)}
        return (
            "pubdate" not in node.attrs and "publish" not in (node.attr("class") or ""),
            _LABEL_OF_UPDATE(label) is not None,
            around.isdisjoint(("main", "article")) and "body" in around and not around.isdisjoint(("header", "footer")),
        )

    yield from sorted(times[:_MAX_CANDIDATES], key=rank) if times[1:] else times


def _ancestors(node: Element) -> Iterator[Element]:
    """Up to eight ancestors, the nearest first."""
    for _ in range(8):
        if not isinstance(parent := node.parent, Element):
            return
        yield (node := parent)


def _marks(node: Element) -> list[str]:
    return f"{node.attr('itemprop')} {node.attr('rel')}".split()


def _is_of_the_page(marked: Element) -> bool:
    """Whether an author or date is the page's own, and not that of a comment, review or teaser."""
    for node in _ancestors(marked):
        if node.tag in ("body", "main"):
            break
        names = f"{node.attr('class')} {node.attr('id')} {node.attr('itemprop')}"
        is_wrapper = len(names) > 80 or "-sidebar" in names  # many classes, or `has-sidebar`, describe the page
        if node.tag in ("aside", "nav") or (
            not is_wrapper and _OTHER_WORK(names) and _OTHER_WORK(_TOPIC.sub("", names))
        ):
            return False
        if node.tag == "article":
            break
    return True
