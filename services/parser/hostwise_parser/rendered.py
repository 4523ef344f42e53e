"""What the parser does with a page's time in the browser, besides reading its DOM."""

from hostwise_core.content import challenges
from hostwise_parser.parsed_page import ParsedPage
from hostwise_parser.readers import Reading
from hostwise_parser.replies import Judgement
from hostwise_schemas.fetching import BrowsingReport, Fetched
from hostwise_schemas.reasons import Reason


def add_links(reading: Reading, source: Reading, fetched: Fetched) -> None:
    """Adds the routes, and what the page as it was sent refers to: a script may have replaced a part of it."""
    routes = fetched.browsing.routes if fetched.browsing else {}
    own = (fetched.request.url, fetched.rendered.url if fetched.rendered else None)
    for url, text in (source.links | routes).items():
        if url not in reading.links and url not in own:
            reading.links[url] = text
            if url in source.nofollow_links:
                reading.nofollow_links.add(url)
    reading.embeds = list(dict.fromkeys([*reading.embeds, *source.embeds]))


def count_browsing(page: ParsedPage, report: BrowsingReport, *, rendered: bool) -> None:
    counts = {
        "rendered": int(rendered),
        "browser_requests": report.requests,
        "bytes": report.bytes,
        "pages_logged_in": int(report.logged_in is True),
        "pages_not_logged_in": int(report.logged_in is False),
    }
    for name, number in counts.items():
        if number:
            page.count(name, number)


def with_problem(judgement: Judgement, report: BrowsingReport) -> Judgement:
    if report.problem and (judgement.result, judgement.reason) == ("FETCHED", Reason.OK):
        return Judgement("FETCHED", report.problem, report.message, "fetcher")
    return judgement


def firewall_after_rendering(rendered: Reading, source: Reading) -> str | None:
    """A browser that passes a challenge ends on another page. If the title is the same, it has not."""
    is_same_page = rendered.title == source.title and len(rendered.text) <= challenges.MAX_TEXT
    return rendered.firewall or (source.firewall if is_same_page else None)
