"""Reads Markdown files, by rendering them as HTML (CommonMark, with tables)."""

import re
from urllib.parse import quote, urljoin

from markdown_it import MarkdownIt
from turbohtml import Element

from hostwise_core.content.charsets import decode, find_encoding
from hostwise_core.content.sniffing import ContentType
from hostwise_core.plugins.readers import File, FileContent, Reader
from hostwise_parser.readers.html import tree
from hostwise_parser.readers.html.text import collapse, mark_lines, text_of
from hostwise_schemas.documents import Outlink

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_TITLE = re.compile(r"^title:[ \t]*(.*)", re.M)
# Where a relative URL may begin, with the part of it that says which folder it is in.
_RELATIVE = re.compile(
    r"""(?P<before>\][(:]\s*+<?+|\b(?:href|src)=["']?+)(?![a-z][a-z0-9+.-]*:|[\s)>"'])(?P<folder>//?|(?:\.\.?/)*+)""",
    re.I,
)
_MARK = "hostwise-link-"


class MarkdownReader(Reader):
    def read(self, file: File) -> FileContent:
        encoding = find_encoding(file.content, ContentType(file.media_type, file.charset, None), "text")
        source = decode(file.content, encoding).replace("\r\n", "\n")
        title = ""
        if front_matter := _FRONT_MATTER.match(source):
            source = source[front_matter.end() :]
            title = named[1].strip(" \"'") if (named := _TITLE.search(front_matter[1])) else ""
        source = source.strip("\n")[: file.max_text + 1]
        root = _rendered(source)
        page = tree.Elements(root)
        links = [Outlink(url=node.attr("href") or "", text=collapse(node.text)) for node in page.named("a")]
        title = title or next((collapse(node.text) for node in root.select("h1,h2")), "")
        mark_lines(page, [])
        return FileContent(
            title=title, text=text_of(page), markdown=_with_absolute_links(source, file.url), outlinks=links
        )


def _rendered(source: str) -> Element:
    return tree.build(MarkdownIt().enable(["table", "strikethrough"]).render(source))


def _with_absolute_links(source: str, url: str) -> str:
    """What looks like a link may be code. So each is marked with its place, and the rendering shows which are links."""
    marked, count = _RELATIVE.subn(lambda found: f"{found['before']}{_MARK}{found.start()}/{found['folder']}", source)
    if not count:
        return source
    nodes = _rendered(marked).select("[href],[src]")
    marks = {(node.attr(name) or "").partition("/")[0] for node in nodes for name in ("href", "src")}
    base = quote(url, safe="%/:?=&@[]+,;~!$*")

    def absolute(found: re.Match[str]) -> str:
        if f"{_MARK}{found.start()}" not in marks:
            return found[0]
        folder, following = found["folder"], source[found.end() : found.end() + 1]
        if folder == "//":
            return f"{found['before']}{base.partition(':')[0]}://"
        if not folder and following in ("#", "?"):
            return found["before"] + (base if following == "#" else base.partition("?")[0])
        return found["before"] + urljoin(base, folder or ".")

    return _RELATIVE.sub(absolute, source)
