"""A page's main content as Markdown: `blocks` cuts the page up, `selection` chooses, and `writer` writes."""

from typing import TYPE_CHECKING

from turbohtml import Node

from hostwise_parser.documents.main_content.blocks import Head, lay_out
from hostwise_parser.documents.main_content.inline import Resolver
from hostwise_parser.documents.main_content.selection import choose
from hostwise_parser.documents.main_content.writer import BlockContexts, write

if TYPE_CHECKING:
    from hostwise_parser.documents.main_content.model import Model


def main_content(root: Node, head: Head, resolve: Resolver, model: "Model | None" = None) -> str:
    layout = lay_out(root)
    contexts = BlockContexts(layout)
    return write(layout, choose(layout, head, contexts, model), contexts, resolve)
