"""A report as one HTML page, with no scripts and nothing to load."""

from bisect import bisect_right
from functools import cache
from itertools import accumulate

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from hostwise_control.reports.causes import SLOWED_BY
from hostwise_core.wording import amount, duration, plural
from hostwise_schemas.report import CrawlReport

_SHOWN_LENGTH = 300
_BROKEN_LINK_LINES = 20_000  # links and their referrers: a few megabytes


def report_page(report: CrawlReport) -> str:
    lines = accumulate(1 + len(link.linked_from) for link in report.broken_links)
    shown = report.broken_links[: bisect_right(list(lines), _BROKEN_LINK_LINES)]
    return _template().render(report=report, job=report.job, counts=report.job.counts, broken_links=shown)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("hostwise_control.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        amount=amount,
        duration=duration,
        plural=plural,
        link=_link,
        code=_code,
        seconds=_seconds,
        slowed_by=lambda name: SLOWED_BY.get(name, name),
    )
    return environment.get_template("report.html")


def _link(url: str) -> Markup:
    """Only a web address becomes a link."""
    if len(url) > _SHOWN_LENGTH or not url.startswith(("http://", "https://")):
        return Markup("<bdi>{}</bdi>").format(url[:_SHOWN_LENGTH] + "…" * (len(url) > _SHOWN_LENGTH))
    return Markup('<a href="{0}">{0}</a>').format(url)


def _code(text: str) -> Markup:
    """What is between backticks is set as code."""
    parts = text.split("`")
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _seconds(value: float | None) -> str:
    return "–" if value is None else f"{value * 1000:.0f} ms" if value < 1 else f"{value:.1f} s"
