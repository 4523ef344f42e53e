"""Reads Markdown files, by rendering them as HTML (CommonMark, with tables)."""

import re

from markdown_it import MarkdownIt

from hostwise_core.content.charsets import decode, find_encoding
from hostwise_core.content.sniffing import ContentType
from hostwise_core.plugins.readers import File, FileContent, Reader
from hostwise_parser.readers.html import tree
from hostwise_parser.readers.html.text import collapse, mark_lines, text_of
from hostwise_schemas.documents import Outlink

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_TITLE = re.compile(r"^title:[ \t]*(.*)", re.M)


class MarkdownReader(Reader):
    def read(self, file: File) -> FileContent:
        encoding = find_encoding(file.content, ContentType(file.media_type, file.charset, None), "text")
        source = decode(file.content, encoding).replace("\r\n", "\n")
        title = ""
        if front_matter := _FRONT_MATTER.match(source):
            source = source[front_matter.end() :]
            title = named[1].strip(" \"'") if (named := _TITLE.search(front_matter[1])) else ""
        source = source.strip("\n")[: file.max_text + 1]
        html = MarkdownIt().enable(["table", "strikethrough"]).render(source)
        root = tree.parse(html.encode()).root
        assert root is not None
        page = tree.Elements(root)
        links = [Outlink(url=node.attrs.sget("href"), text=collapse(node.text())) for node in page.named("a")]
        title = title or next((collapse(node.text()) for node in page.in_order(("h1", "h2"))), "")
        mark_lines(page, [])
        return FileContent(title=title, text=text_of(root), markdown=source, outlinks=links)
