"""Pages whose main content has been labelled, and the fifth of their sites that is kept aside from tuning."""

import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from hostwise_parser.readers import Reading, ReadOptions, read

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FOLDS = 5


@dataclass(frozen=True)
class LabelledPage:
    url: str
    site: str
    kind: str
    html: str
    main: str

    @property
    def fold(self) -> int:
        """The pages of one site share a template, so they stay together."""
        return zlib.crc32(self.site.encode()) % FOLDS

    @property
    def is_aside(self) -> bool:
        return self.fold == 0


def load_pages(file: Path) -> list[LabelledPage]:
    """From JSON lines with `url`, `kind`, `html` and `main`, compressed if the name ends in .zst."""
    suffixes, pages = PublicSuffixList(), []
    with (zstd.open if file.suffix == ".zst" else open)(file, "rt", encoding="utf-8") as lines:
        for page in map(json.loads, lines):
            host = urlsplit(page["url"] or "").hostname or ""
            site = suffixes.privatesuffix(host) or host
            pages.append(
                LabelledPage(page["url"] or "http://unknown.test/", site, page["kind"], page["html"], page["main"])
            )
    return pages


def read_page(page: LabelledPage, *, markdown: bool) -> Reading:
    options = ReadOptions("page", frozenset(), 50_000, 1 << 26, 1 << 26, markdown=markdown, isolated=True)
    return read(page.url, {"content-type": "text/html; charset=utf-8"}, page.html.encode(), options)
