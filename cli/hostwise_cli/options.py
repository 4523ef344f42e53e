"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def utf8_text(value: str | None) -> str | None:
    """An argument may hold any bytes. That will do for a file's name, but a URL or an id must be sent as UTF-8."""
    if value and any("\ud800" <= character <= "\udfff" for character in value):
        raise typer.BadParameter("it is not UTF-8 text")
    return value


Configs = Annotated[
    list[Path] | None,
    typer.Option(
        "--config", metavar="FILE", help="Settings: our YAML, StormCrawler's files or Oracle's XML. Later ones win."
    ),
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as politeness.delay=2.")
]
Urls = Annotated[
    list[str] | None, typer.Argument(metavar="[URL]...", help="Seeds. Without a scheme, https.", show_default=False)
]
JobFile = Annotated[Path | None, typer.Option("--job", metavar="FILE", help="A job file.")]
SeedsFile = Annotated[
    Path | None, typer.Option("--seeds", metavar="FILE", help="Seeds, one a line. - is standard input.")
]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="A crawl's folder. By default the cluster at api.url, or else the newest in crawls/.",
    ),
]
JobId = Annotated[str | None, typer.Option("--job", metavar="ID", callback=utf8_text, help="Only this job.")]
Confirm = Annotated[
    bool, typer.Option("--confirm-deletions", help="Refresh, and delete even where most of a site seems gone.")
]
JobAction = Literal[
    "list", "show", "pause", "resume", "stop", "retry", "refresh", "update", "delete", "export", "import"
]
