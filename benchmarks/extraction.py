"""Scores the main content against labelled pages, and measures its CPU, beside trafilatura if that is installed.

The score is WCXB's: the mean over pages of the F1 of their words, with the Markdown rendered to text.
Hostwise's cost is what reading a page takes with `documents.markdown` on, less what it takes with it off.
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import turbohtml
from markdown_it import MarkdownIt

from benchmarks.labelled_pages import LabelledPage, load_pages, read_page

Extractor = Callable[[LabelledPage], tuple[str, float]]
"""Gives the Markdown, and the seconds of CPU that it took."""

_RENDERER = MarkdownIt().enable("table")


def f1(truth: str, markdown: str) -> float:
    shown = turbohtml.parse(_RENDERER.render(markdown)).text
    wanted, got = (Counter(re.findall(r"\w+", text.lower())) for text in (truth, shown))
    return 2 * (wanted & got).total() / (wanted.total() + got.total()) if wanted or got else 1.0


def with_hostwise(page: LabelledPage) -> tuple[str, float]:
    read_page(page, markdown=False)  # so that neither reading below pays for filling the caches
    started = time.process_time()
    read_page(page, markdown=False)
    between = time.process_time()
    markdown = read_page(page, markdown=True).markdown
    return markdown or "", time.process_time() - between - (between - started)


def with_trafilatura(page: LabelledPage) -> tuple[str, float]:
    import trafilatura

    started = time.process_time()
    markdown = trafilatura.extract(page.html, include_comments=False, output_format="markdown")
    return markdown or "", time.process_time() - started


def table(pages: list[LabelledPage], extractors: dict[str, Extractor]) -> str:
    """The extractors take turns on each page, so that a change in the machine's speed affects both."""
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    seconds = dict.fromkeys(extractors, 0.0)
    for extract in extractors.values():
        extract(max(pages[:10], key=lambda page: len(page.html)))  # loads its modules and its model
    for page in pages:
        for name, extract in extractors.items():
            markdown, cost = extract(page)
            seconds[name] += cost
            score = f1(page.main, markdown)
            for group in (page.kind, "all", *(["all with a labelled text"] if page.main.strip() else [])):
                scores[name, group].append(score)
    kinds = [*Counter(page.kind for page in pages).most_common(), ("all", len(pages))]
    if 0 < (labelled := sum(bool(page.main.strip()) for page in pages)) < len(pages):
        kinds.append(("all with a labelled text", labelled))
    rows = [["Kind", "Pages", *extractors], ["---"] * (2 + len(extractors))]
    rows += [[kind, str(count), *(f"{mean(scores[name, kind]):.3f}" for name in extractors)] for kind, count in kinds]
    rows += [["CPU for each page", "", *(f"{1000 * each / len(pages):.1f} ms" for each in seconds.values())]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.extraction", description=__doc__)
    parser.add_argument("pages", type=Path, help="JSON lines with url, kind, html and main")
    parser.add_argument("--aside", action="store_true", help="only the sites that training keeps aside")
    options = parser.parse_args()
    try:
        pages = [page for page in load_pages(options.pages) if page.is_aside or not options.aside]
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read {options.pages}: {error!r}")
    if not pages:
        parser.error(f"{options.pages} has no such pages")
    peers = {"trafilatura": with_trafilatura} if find_spec("trafilatura") else {}
    print(table(pages, {"Hostwise": with_hostwise} | peers))


if __name__ == "__main__":
    main()
