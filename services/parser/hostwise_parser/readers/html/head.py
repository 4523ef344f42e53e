"""What concerns a whole page, wherever in it that stands: title, base, language and meta elements."""

from hostwise_parser.readers import directives
from hostwise_parser.readers.html.text import collapse
from hostwise_parser.readers.html.tree import Elements, is_html
from hostwise_parser.readers.location import refresh_delay, refresh_reference
from hostwise_parser.readers.reading import MAX_FIELD
from hostwise_parser.readers.references import References

_MAX_BASES = 100


def read_head(page: Elements, references: References, robots_names: frozenset[str]) -> None:
    """The robots meta elements that have one of `robots_names` are obeyed."""
    reading, titles = references.reading, page.named("title")
    if titles and (parent := titles[0].parent) and parent.tag != "head":
        in_svg = {title.mem_id for title in page.root.css("svg title")}
        titles = [title for title in titles if title.mem_id not in in_svg]
    if titles:
        reading.title = collapse(titles[0].text()[:MAX_FIELD])
    bases = [node for node in page.named("base") if "href" in node.attrs]
    if base := next(filter(is_html, bases[:_MAX_BASES]), None):
        references.set_base(base.attributes["href"] or "")
    attributes = page.root.attributes
    reading.language = (attributes.get("lang") or attributes.get("xml:lang") or "").strip() or None
    _read_metas(page, references, robots_names)


def _read_metas(page: Elements, references: References, robots_names: frozenset[str]) -> None:
    reading = references.reading
    social_description = None
    for node in page.named("meta"):
        meta = node.attributes
        if not (content := meta.get("content")):
            continue
        name = (meta.get("name") or meta.get("property") or "").strip().lower()
        if name in robots_names:
            directives.obey(reading, content)
        elif name == "description":
            reading.description = reading.description or collapse(content[:MAX_FIELD]) or None
        elif name == "og:description":
            social_description = social_description or collapse(content[:MAX_FIELD]) or None
        elif (pragma := (meta.get("http-equiv") or "").strip().lower()) == "content-language":
            reading.language = reading.language or content.partition(",")[0].strip() or None
        elif pragma == "refresh" and (reference := refresh_reference(content)) is not None:
            url = references.resolve(reference) if reference else references.url
            references.add_refresh(url, refresh_delay(content))
    reading.description = reading.description or social_description
