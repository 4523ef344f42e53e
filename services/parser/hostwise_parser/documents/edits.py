"""Keeps a document's Markdown from bringing back what a plug-in has taken out of its text."""

import re

from hostwise_parser.documents.main_content.inline import as_paragraph, escape

_TERM = re.compile(r"[^\W_]++(?:[@.+-][^\W_]++)*+")  # a word, a number or an address


def markdown_after_edit(old_text: str, text: str, old_markdown: str | None, markdown: str | None) -> str | None:
    """The new text stands in for Markdown that the plug-in left alone and that has a word which it removed.

    A plug-in that empties the text is taken to want only the Markdown.
    """
    if not markdown or not text or text == old_text or markdown != old_markdown:
        return markdown
    if (_terms(old_text) - _terms(text)).isdisjoint(_terms(markdown)):
        return markdown
    return "\n\n".join(as_paragraph(escape(line)) for line in map(str.strip, text.splitlines()) if line)


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(text.casefold()))
