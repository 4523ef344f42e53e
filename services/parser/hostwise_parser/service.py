"""The parser service: turns each fetch result into links, a document and an outcome."""

import logging
from concurrent.futures import Future
from copy import deepcopy

from prometheus_client import Counter

from hostwise_config.filter_chains import PluginError
from hostwise_config.settings import Settings
from hostwise_core import reserved_metadata
from hostwise_core.caches import memoize
from hostwise_core.catalog import LEFT_THE_SCOPE, Catalog, JobView
from hostwise_core.content.agents import product_tokens
from hostwise_core.files import FileStore
from hostwise_core.metadata import bounded, select
from hostwise_core.plugins.base import FetchResult
from hostwise_core.topics import Outbox, Topic
from hostwise_core.urls import host_of, resolve
from hostwise_parser.documents import document as documents
from hostwise_parser.documents.changes import fingerprint_of, signature_of, validators_of
from hostwise_parser.extraction import IsolatedReaders, ReadOrder, content_of, try_extract
from hostwise_parser.links.extensions import Extensions
from hostwise_parser.links.following import Follower
from hostwise_parser.parsed_page import ParsedPage
from hostwise_parser.readers import Hint, Reading, ReadOptions
from hostwise_parser.readers.directives import obey_header
from hostwise_parser.readers.location import redirect_target
from hostwise_parser.rendered import add_links, count_browsing, firewall_after_rendering, with_problem
from hostwise_parser.replies import Judgement, as_challenge, is_shown, judge, judge_refusal
from hostwise_schemas.base import Message
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_DOCUMENTS = Counter("hostwise_parser_documents", "Documents made.")
_MOST_REDIRECT_TEXT = 300
_MARKS = {"sitemap": reserved_metadata.SITEMAP, "feed": reserved_metadata.FEED}


class Parser:
    def __init__(self, settings: Settings, catalog: Catalog, outbox: Outbox, files: FileStore | None) -> None:
        self._settings, self._catalog, self._outbox, self._files = settings, catalog, outbox, files
        self._extensions = Extensions(settings.plugins)
        self._isolated = IsolatedReaders(files, settings.parser.timeout, settings.parser.max_memory)
        self._has_filters = bool(self._extensions.parse_filters)
        self._stored_keys = (*settings.metadata.persist, *settings.metadata.transfer)
        self.forget_sent_links()

    def close(self) -> None:
        self._isolated.close()
        self._extensions.close()

    def forget_sent_links(self) -> None:
        """Empties the cache of sent links. Call it when some of them may not have reached status."""
        self._follower = Follower(self._settings, self._extensions.url_filters, self._outbox)

    def read_order(self, fetched: Fetched) -> ReadOrder | None:
        """What `extract` has to do for this result, if anything."""
        request, capture, settings = fetched.request, fetched.capture, self._settings
        view = self._catalog.view(request.job, request.routes[0])
        if fetched.aside or fetched.verdict or not capture or not is_shown(capture) or not view:
            return None
        if rendered := fetched.rendered:
            sent = {name: capture.headers[name] for name in ("x-robots-tag", "link") if name in capture.headers}
            capture = rendered.model_copy(update={"headers": rendered.headers | sent})
        user_agent = view.rules(request.routes[0].seed).settings.user_agent or settings.http.user_agent
        limits, robots = settings.parser, settings.robots
        options = ReadOptions(
            hint=_hint(request),
            agents=_agents(user_agent, robots.agents),
            max_links=limits.max_links,
            max_size=limits.max_size,
            max_text=limits.max_text,
            obey_header=robots.obey_header,
            obey_meta=robots.obey_meta,
            embeds=any(view.rules(route.seed).settings.embeds for route in request.routes),
            markdown=settings.documents.markdown and request.routes[0].role == "page",
            may_load_more=not (fetched.needs_no_browser or fetched.rendered or fetched.reread),
            readers=self._extensions.readers,
        )
        return ReadOrder(capture, options)

    def read_in_isolation(self, order: ReadOrder) -> Future[Reading]:
        """Reads in a child process what `try_extract` gave up on. Other results can be received meanwhile."""
        return self._isolated.submit(order)

    def _read(self, order: ReadOrder) -> Reading:
        return try_extract(order, self._files) or self.read_in_isolation(order).result()

    def receive(self, topic: Topic, key: str, fetched: Message | None, /, reading: Reading | None = None) -> None:
        """Sends the links, the document and last the outcome, which the runtime must not let overtake them."""
        if not isinstance(fetched, Fetched) or fetched.aside or self._catalog.finished(fetched.request.job):
            return
        request = fetched.request
        if view := self._catalog.view(request.job, request.routes[0]):
            try:
                if fetched.reread:
                    outcome = self._reread(fetched, view, reading)
                else:
                    outcome = self._outcome(fetched, self._page(fetched, view), reading)
            except PluginError as error:
                log.warning("%s: %s", request.url, error)
                outcome = failed(request, Reason.PLUGIN_ERROR, str(error))
            outcome.reread = fetched.reread
            self._outbox.send(Topic.STATUS, host_of(request.url), outcome)

    def give_up(self, request: FetchRequest, cause: str) -> None:
        """Ends the URL of a result on which `receive` raised."""
        self._outbox.send(Topic.STATUS, host_of(request.url), failed(request, Reason.INTERNAL_ERROR, cause))

    def tick(self) -> bool:
        return False

    def _reread(self, fetched: Fetched, view: JobView, reading: Reading | None) -> Outcome:
        """Reads a stored reply again. It did not come through the frontier, so its scope is checked here."""
        request = fetched.request
        routes, obstacle = view.live_routes(request.url, request.routes, counted=True)
        if obstacle in LEFT_THE_SCOPE:
            return failed(request, obstacle, "")
        request.routes = routes or request.routes
        return self._outcome(fetched, self._page(fetched, view), reading)

    def _page(self, fetched: Fetched, view: JobView) -> ParsedPage:
        request = fetched.request
        seed = view.rules(request.routes[0].seed).settings
        listed = request.routes[0].seed_metadata or {}
        metadata = {**seed.metadata, **listed, **(request.metadata or {}), **(fetched.metadata or {})}
        if self._extensions.stages or self._has_filters:
            metadata = deepcopy(metadata)
        return ParsedPage(request, view, seed, fetched.rendered.url if fetched.rendered else request.url, metadata)

    def _outcome(self, fetched: Fetched, page: ParsedPage, reading: Reading | None) -> Outcome:
        request, capture, verdict = fetched.request, fetched.capture, fetched.verdict
        if fetched.sitemaps:
            self._follower.robots_sitemaps(page, fetched.sitemaps)
        if verdict:
            judgement = Judgement(verdict.result, verdict.reason, verdict.message, "fetcher")
            page.expandable = verdict.reason == Reason.ROBOTS_DENIED and page.seed.embeds_ignore_robots  # as an embed
        elif capture:
            judgement = self._use_reply(page, fetched, capture, reading)
        else:
            raise ValueError("the result has neither a reply nor a verdict")
        if capture and not fetched.reread:
            page.counts["replies"], page.counts["bytes"] = 1, len(capture.head) + capture.size
        if (report := fetched.browsing) and not fetched.reread:
            count_browsing(page, report, rendered=fetched.rendered is not None)
            judgement = with_problem(judgement, report)
        self._follower.finish(page)
        return Outcome(
            job=request.job,
            profile=request.profile,
            url=request.url,
            turn=request.turn,
            revision=request.revision,
            result=judgement.result,
            reason=judgement.reason,
            message=judgement.message,
            source=judgement.source,
            http_status=capture.status if capture else None,
            until=verdict.until if verdict else None,
            expandable=page.expandable,
            new_content=page.new_content or None,
            is_sitemap=page.is_sitemap or None,
            links=page.fingerprints,
            signature=page.signature,
            validators=page.validators,
            document=page.document,
            fingerprint=page.fingerprint,
            withdrawn=page.withdrawn,
            read_from=page.read_from,
            metadata=page.stored,
            counts=page.counts or None,
            pace=fetched.pace,
        )

    def _use_reply(self, page: ParsedPage, fetched: Fetched, capture: Capture, reading: Reading | None) -> Judgement:
        judgement = judge(capture, archived=fetched.archive)
        if capture.status >= 400:
            judgement = judge_refusal(judgement, capture, self._files)
        page.sets_cookie = "set-cookie" in capture.headers
        if self._extensions.stages:
            judgement = self._show_stages(page, capture, judgement)
        if judgement.result == "REDIRECTION":
            if capture.status >= 300 and (reading := self._filtered_reading(page, fetched, reading)):
                self._follower.references(page, capture, reading)
                page.expandable = True
            return self._follow_redirect(page, capture)
        if capture.status == 304 and self._header_says_noindex(page, capture):
            page.withdrawn, page.read_from = "noindex", ""
        if judgement.result != "FETCHED" or (reading := self._filtered_reading(page, fetched, reading)) is None:
            return judgement
        if fetched.rendered and (as_sent := self.read_order(fetched.model_copy(update={"rendered": None}))):
            source = self._read(as_sent)
            add_links(reading, source, fetched)
            reading.firewall = firewall_after_rendering(reading, source)
        if reading.firewall and not _is_provisional(fetched, capture, reading):
            return as_challenge("ERROR", reading.firewall)
        self._use_reading(page, fetched, capture, reading)
        if reading.not_found and judgement.reason == Reason.OK:
            return Judgement("FETCHED", Reason.SOFT_404, "the page says that it was not found", "parser")
        if reading.problem and judgement.reason == Reason.OK:
            return Judgement("FETCHED", reading.problem, reading.problem_message, "parser")
        return judgement

    def _header_says_noindex(self, page: ParsedPage, capture: Capture) -> bool:
        """A server can add or drop the header while the file, and so its ETag, stays the same."""
        robots, said = self._settings.robots, Reading("other", "")
        if robots.obey_header and (header := capture.headers.get("x-robots-tag")):
            obey_header(said, header, _agents(page.seed.user_agent or self._settings.http.user_agent, robots.agents))
        return said.noindex

    def _filtered_reading(self, page: ParsedPage, fetched: Fetched, reading: Reading | None) -> Reading | None:
        if (reading and not self._has_filters) or (order := self.read_order(fetched)) is None:
            return reading
        reading = reading or self._read(order)
        if self._has_filters and reading.kind == "html":
            content, _ = content_of(order.capture, self._files, order.options.max_size)
            self._extensions.filter_page(order.capture, content, reading, page.metadata)
        return reading

    def _show_stages(self, page: ParsedPage, capture: Capture, judgement: Judgement) -> Judgement:
        content, _ = content_of(capture, self._files, self._settings.parser.max_size)
        status, reason = judgement.result, judgement.reason
        assert status != "DEFERRED" and status != "SKIPPED"
        request, headers = page.request, dict(capture.headers)
        result = FetchResult(request.url, request.job, capture.status, headers, content, page.metadata, status, reason)
        self._extensions.show_result(result)
        page.metadata = result.metadata
        if discovered := [url for link in result.discovered if (url := resolve(request.url, link))]:
            page.expandable = True
            self._follower.discovered(page, discovered)
        if (result.status, result.reason) == (status, reason):
            return judgement
        return Judgement(result.status, str(result.reason)[:100], None, "stage")

    def _follow_redirect(self, page: ParsedPage, capture: Capture) -> Judgement:
        target = redirect_target(capture.url, capture.headers.get("location", ""))
        if target is None:
            return Judgement("REDIRECTION", Reason.BAD_REDIRECT, "its Location is missing or is not a URL", "parser")
        page.expandable = True
        looped = self._follower.redirect(page, target)
        return Judgement("REDIRECTION", Reason.REDIRECT_LOOP if looped else Reason.REDIRECT, f"to {target:.2000}")

    def _use_reading(self, page: ParsedPage, fetched: Fetched, capture: Capture, reading: Reading) -> None:
        routes, settings = page.request.routes, self._settings
        keys = settings.metadata
        if keys.transfer:
            page.transferred = bounded(select(page.metadata, keys.transfer), keys.max_size)
        self._follower.references(page, capture, reading, frozenset(fetched.loaded))
        if (reading.reloads or reading.problem) and _is_provisional(fetched, capture, reading):
            self._follower.ask_again(page)
            return
        if page.request.fingerprint and not fetched.reread and _is_blank(capture, reading):
            return  # the earlier document stands
        archived = fetched.archive and settings.output.warc and page.seed.archive.prefix != "-"
        page.read_from = capture.record_id if archived or fetched.reread else ""
        is_page = routes[0].role == "page"
        moved = not fetched.rendered and _only_redirects(reading)
        indexable = reading.kind in documents.KINDS and not (reading.noindex or reading.not_found or moved)
        if is_page and indexable:
            self._send_document(page, capture, reading, archived=archived)
        elif is_page and (reading.noindex or not (reading.problem or capture.truncated)):
            page.withdrawn = "noindex" if reading.noindex else "moved" if moved else "not_a_document"
        if is_page and reading.script_built and not (fetched.rendered or fetched.reread):
            page.count("script_built")
        if (
            reading.links
            or reading.sitemaps
            or (indexable and not is_page)
            or (reading.kind in ("html", "svg", "css", "script", "playlist") and not page.seed.embeds)
        ):
            page.expandable = True
        page.is_sitemap = reading.kind == "sitemap"
        marks = _MARKS.get(reading.kind, reserved_metadata.NOT_A_SITEMAP if _hint(page.request) == "sitemap" else {})
        if self._stored_keys or marks:
            kept = {key: value for key, value in select(page.metadata, self._stored_keys).items() if key not in marks}
            page.stored = bounded(marks | kept, keys.max_size)
        if page.seed.recrawl or any(page.view.rules(route.seed).settings.recrawl for route in routes[1:]):
            page.signature = signature_of(capture, reading, page.metadata, self._files)
        # A script-built page can change while its file does not, and a reading that failed deserves another try.
        if not fetched.rendered and (
            page.document or not (reading.problem or self._header_says_noindex(page, capture))
        ):
            page.validators = validators_of(capture, archived=archived)

    def _send_document(self, page: ParsedPage, capture: Capture, reading: Reading, *, archived: bool) -> None:
        """Sends the document if it has changed. The outcome carries it either way, for a sink that may lack it."""
        page.document = self._extensions.pass_document(documents.document_of(page, capture, reading, archived=archived))
        if page.document is None:
            page.withdrawn = "filtered"
            return
        page.fingerprint = fingerprint_of(page.document)
        if page.fingerprint != page.request.fingerprint:
            self._outbox.send(Topic.DOCUMENTS, host_of(page.request.url), page.document)
            page.counts["documents"] = 1
            _DOCUMENTS.inc()


def failed(request: FetchRequest, reason: str, message: str) -> Outcome:
    """Ends a URL whose result could not be processed."""
    return Outcome(
        job=request.job,
        profile=request.profile,
        url=request.url,
        turn=request.turn,
        revision=request.revision,
        result="ERROR",
        reason=reason,
        message=message[:1000],
        source="parser",
    )


def _is_provisional(fetched: Fetched, capture: Capture, reading: Reading) -> bool:
    """Whether a URL's first reply is a cookie gate, or a compressed body that may have broken off on the way."""
    if fetched.request.counted or fetched.rendered or capture.truncated:
        return False
    return reading.problem == Reason.BAD_CONTENT_ENCODING or (reading.reloads and "set-cookie" in capture.headers)


def _is_blank(capture: Capture, reading: Reading) -> bool:
    """Whether the body is empty, as when a server crashes after the headers. Compressed, that takes a few bytes."""
    is_page = reading.kind in ("html", "text") and capture.media_type != "text/plain"
    return capture.size <= 32 and is_page and not (reading.text or reading.title or reading.noindex or reading.links)


def _only_redirects(reading: Reading) -> bool:
    """Whether the page is only a redirect. A script-built one is not, as its refresh may be for lack of scripts."""
    return reading.refresh_is_instant and len(reading.text) < _MOST_REDIRECT_TEXT and not reading.script_built


def _hint(request: FetchRequest) -> Hint:
    return "sitemap" if any(route.role == "sitemap" for route in request.routes) else request.routes[0].role


@memoize(500_000)
def _agents(user_agent: str, others: tuple[str, ...]) -> frozenset[str]:
    return product_tokens(user_agent) | {agent.lower() for agent in others}
