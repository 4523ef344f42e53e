"""Trains the model that finds a page's main content. It takes about a minute, on one thread.

Usage: python scripts/train_main_content PAGES [--all]

PAGES is a copy of WCXB's development split, as docs/performance.md describes. The pages of a fifth of the sites are
kept aside, and `python -m benchmarks.extraction PAGES --aside` scores them. With --all the model learns from those too.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from fitting import Example, fit_forest, fit_vocabulary
from labels import label_blocks, words_of
from selectolax.lexbor import LexborHTMLParser

from hostwise_parser.documents.html import head_of, meta_tags
from hostwise_parser.documents.main_content.blocks import lay_out
from hostwise_parser.documents.main_content.features import describe, with_vocabulary
from hostwise_parser.documents.main_content.model import FILE
from hostwise_parser.readers.html.tree import Elements

sys.path.append(str(Path(__file__).parents[2]))
from benchmarks.labelled_pages import FOLDS, LabelledPage, load_pages, read_page

TREES = 220


def example_of(page: LabelledPage) -> Example | None:
    """None for a page whose markup lacks most of the labelled text."""
    elements = Elements(LexborHTMLParser(page.html).root)
    layout, wanted = lay_out(elements.root), len(words_of(page.main))
    texts = [block.text for block in layout.texts]
    labels, sizes = label_blocks(texts, page.main), np.array([len(words_of(text)) for text in texts])
    if not 0 < wanted < 2 * (labels * sizes).sum():
        return None
    head = head_of(read_page(page, markdown=False), meta_tags(elements))
    weights = np.minimum((sizes + 1) / (wanted + 0.2 * sizes.sum() + 50), 0.1)
    return Example(page.site, describe(layout, head), labels, weights)


def train(folds: list[list[Example]]) -> dict[str, np.ndarray]:
    """The trees see each page through a vocabulary that was fitted without its site, as they will see new pages."""
    examples, rows = [each for fold in folds for each in fold], []
    for fold in folds:
        weights = fit_vocabulary([each for other in folds if other is not fold for each in other])
        rows += [with_vocabulary(each.page, weights) for each in fold]
    weights = fit_vocabulary(examples).ravel()
    buckets = np.flatnonzero(weights).astype(np.uint32)
    return fit_forest(examples, rows, TREES) | {"buckets": buckets, "weights": weights[buckets].astype(np.float16)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--all", action="store_true", help="keep no pages aside")
    options = parser.parse_args()
    folds: list[list[Example]] = [[] for _ in range(FOLDS)]
    for page in load_pages(options.pages):
        if (options.all or not page.is_aside) and (example := example_of(page)):
            folds[page.fold].append(example)
    np.savez_compressed(FILE, **train([fold for fold in folds if fold]))
    print(f"Learned from {sum(map(len, folds))} pages, and wrote {FILE}")


if __name__ == "__main__":
    main()
