"""What concerns a whole page, wherever in it that stands: title, base and meta elements."""

from turbohtml import Namespace

from hostwise_parser.readers import directives
from hostwise_parser.readers.html.text import collapse
from hostwise_parser.readers.html.tree import Elements
from hostwise_parser.readers.location import refresh_delay, refresh_reference
from hostwise_parser.readers.reading import MAX_FIELD
from hostwise_parser.readers.references import References


def read_head(page: Elements, references: References, robots_names: frozenset[str]) -> None:
    """The robots meta elements that have one of `robots_names` are obeyed."""
    if title := next((node for node in page.named("title") if not node.closest("svg")), None):
        references.reading.title = collapse(title.text[:MAX_FIELD])
    if base := next(
        (node for node in page.named("base") if node.namespace is Namespace.HTML and "href" in node.attrs), None
    ):
        references.set_base(base.attr("href") or "")
    _read_metas(page, references, robots_names)


def _read_metas(page: Elements, references: References, robots_names: frozenset[str]) -> None:
    reading = references.reading
    social_description = None
    for meta in page.named("meta"):
        if not (content := meta.attr("content")):
            continue
        name = (meta.attr("name") or meta.attr("property") or "").strip().lower()
        if name in robots_names:
            directives.obey(reading, content)
        elif name == "description":
            reading.description = reading.description or collapse(content[:MAX_FIELD]) or None
        elif name == "og:description":
            social_description = social_description or collapse(content[:MAX_FIELD]) or None
        elif (pragma := (meta.attr("http-equiv") or "").strip().lower()) == "content-language":
            reading.language = reading.language or content.partition(",")[0].strip() or None
        elif pragma == "refresh" and (reference := refresh_reference(content)) is not None:
            url = references.resolve(reference) if reference else references.url
            references.add_refresh(url, refresh_delay(content))
    reading.description = reading.description or social_description
