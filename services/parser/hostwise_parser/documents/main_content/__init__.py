"""A page's main content as Markdown: `blocks` cuts the page up, `selection` chooses, and `writer` writes."""

from selectolax.lexbor import LexborNode

from hostwise_parser.documents.main_content.blocks import Head, lay_out
from hostwise_parser.documents.main_content.inline import Resolver
from hostwise_parser.documents.main_content.selection import choose
from hostwise_parser.documents.main_content.writer import Places, write


def main_content(root: LexborNode, head: Head, resolve: Resolver) -> str:
    layout = lay_out(root)
    places = Places(layout)
    return write(layout, choose(layout, head, places), places, resolve)
