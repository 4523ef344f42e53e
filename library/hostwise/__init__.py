"""Hostwise's public Python API: the plug-in base classes, `crawl` and `acrawl`."""

from importlib import import_module
from typing import TYPE_CHECKING

from hostwise import errors as errors
from hostwise_core.version import __version__

if TYPE_CHECKING:
    from hostwise.crawling import acrawl, crawl
    from hostwise_core.plugins.base import (
        FetchResult,
        MetricsSink,
        Page,
        PageAction,
        ParseFilter,
        Protocol,
        Request,
        Response,
        Sample,
        SeedSource,
        Sink,
        Source,
        Stage,
        UrlFilter,
    )
    from hostwise_core.plugins.readers import File, FileContent, Reader, UnreadableFile
    from hostwise_schemas.changes import Change
    from hostwise_schemas.documents import Document, Outlink
    from hostwise_schemas.seeds import Seed

__all__ = [
    "Change",
    "Document",
    "FetchResult",
    "File",
    "FileContent",
    "MetricsSink",
    "Outlink",
    "Page",
    "PageAction",
    "ParseFilter",
    "Protocol",
    "Reader",
    "Request",
    "Response",
    "Sample",
    "Seed",
    "SeedSource",
    "Sink",
    "Source",
    "Stage",
    "UnreadableFile",
    "UrlFilter",
    "__version__",
    "acrawl",
    "crawl",
]

_HOMES = {
    **dict.fromkeys(("File", "FileContent", "Reader", "UnreadableFile"), "hostwise_core.plugins.readers"),
    "acrawl": "hostwise.crawling",
    "crawl": "hostwise.crawling",
    "Change": "hostwise_schemas.changes",
    "Document": "hostwise_schemas.documents",
    "Outlink": "hostwise_schemas.documents",
    "Seed": "hostwise_schemas.seeds",
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that importing a plug-in class does not load the whole crawler.
    if name not in __all__:
        raise AttributeError(f"module 'hostwise' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "hostwise_core.plugins.base")), name)


def __dir__() -> list[str]:
    return [*__all__, "errors"]
