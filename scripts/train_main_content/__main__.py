"""Trains the model that finds a page's main content. It takes about a minute, on one thread.

PAGES is a copy of WCXB's development split, as docs/performance.md describes. Its sites are dealt into five folds. The
first is kept aside, and `python -m benchmarks.extraction PAGES --aside` then scores it.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from descent import fit_committee
from fitting import Example, fit_vocabulary
from labels import label_blocks, words_of
from turbohtml import Node

from hostwise_parser.documents.html import head_of, meta_tags
from hostwise_parser.documents.main_content import main_content
from hostwise_parser.documents.main_content.blocks import Head, lay_out
from hostwise_parser.documents.main_content.features import describe
from hostwise_parser.documents.main_content.model import FILE, Model
from hostwise_parser.documents.main_content.vocabulary import Vocabulary
from hostwise_parser.readers.html.tree import Elements, build

sys.path.append(str(Path(__file__).parents[2]))
from benchmarks.extraction import f1
from benchmarks.labelled_pages import FOLDS, LabelledPage, load_pages, read_page


def parse(page: LabelledPage) -> tuple[Node, Head]:
    elements = Elements(build(page.html))
    return elements.root, head_of(read_page(page, markdown=False), meta_tags(elements))


def example_of(page: LabelledPage) -> Example | None:
    """None for a page whose markup lacks most of the labelled text."""
    root, head = parse(page)
    layout, wanted = lay_out(root), len(words_of(page.main))
    texts = [block.text for block in layout.texts]
    labels, sizes = label_blocks(texts, page.main), np.array([len(words_of(text)) for text in texts])
    if not 0 < wanted < 2 * (labels * sizes).sum():
        return None
    weights = np.minimum((sizes + 1) / (wanted + 0.2 * sizes.sum() + 50), 0.1)
    return Example(page.site, page.kind, describe(layout, head), labels, weights, sizes, wanted)


def train(folds: list[list[Example]]) -> dict[str, np.ndarray]:
    """The networks see each page through a vocabulary that was fitted without its site, as they will see new pages."""
    examples, inputs = [each for fold in folds for each in fold], []
    for fold in folds:
        vocabulary = Vocabulary(fit_vocabulary([each for other in folds if other is not fold for each in other]))
        inputs += [vocabulary.inputs(each.page, vocabulary.kinds(each.page)) for each in fold]
    return fit_committee(examples, inputs) | fit_vocabulary(examples)


def cross_validate(pages: list[LabelledPage], folds: list[list[Example]]) -> None:
    scores: dict[str, list[float]] = defaultdict(list)
    for number, fold in enumerate(folds):
        model = Model(train([other for other in folds if other is not fold]))
        for page in pages:
            if page.fold == number:
                score = f1(page.main, main_content(*parse(page), lambda _: None, model))
                for group in ("all", page.kind, f"fold {number}"):
                    scores[group].append(score)
    for group, values in sorted(scores.items()):
        print(f"{group}: F1 {np.mean(values):.3f} on {len(values)} pages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pages", type=Path, metavar="PAGES")
    parser.add_argument("--all", action="store_true", help="keep no pages aside, as for the model that is released")
    parser.add_argument("--cross-validate", action="store_true", help="first score each fold by a model of the others")
    options = parser.parse_args()
    pages = load_pages(options.pages)
    folds: list[list[Example]] = [[] for _ in range(FOLDS)]
    for page in pages:
        if example := example_of(page):
            folds[page.fold].append(example)
    if options.cross_validate:
        cross_validate(pages, folds)
    used = folds if options.all else folds[1:]
    np.savez_compressed(FILE, **train(used))
    print(f"Learned from {sum(map(len, used))} pages, and wrote {FILE}")


if __name__ == "__main__":
    main()
