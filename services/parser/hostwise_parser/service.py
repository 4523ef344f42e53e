"""The parser service: turns each fetch result into links, a document and an outcome."""

import logging
from copy import deepcopy
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha1

from prometheus_client import Counter

from hostwise.bus.topics import Outbox, Topic
from hostwise.catalog import Catalog, JobView
from hostwise.content.agents import product_tokens
from hostwise.files import FileStore, body_chunks
from hostwise.metadata import bounded, select, values_of
from hostwise.plugins.base import FetchResult
from hostwise.plugins.chains import PluginError
from hostwise.settings import Settings
from hostwise.urls import host_of, resolve
from hostwise_parser.extensions import Extensions
from hostwise_parser.extraction import ReadOrder, content_of, extract
from hostwise_parser.following import Follower, Origin, Via, widened
from hostwise_parser.readers import Hint, Reading
from hostwise_parser.readers.location import redirect_target
from hostwise_parser.replies import Judgement, judge
from hostwise_schemas.base import Metadata
from hostwise_schemas.crawldb import Outcome
from hostwise_schemas.documents import Document
from hostwise_schemas.fetching import Capture, Fetched, FetchRequest, Validators
from hostwise_schemas.lineage import Route
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

_DOCUMENTS = Counter("hostwise_parser_documents", "Documents made.")
_MARKS = {"sitemap": {"isSitemap": "true"}, "feed": {"isFeed": "true"}}
_VIA: dict[str, Via] = {"sitemap": "sitemap", "feed": "feed"}
_MAX_VALIDATOR = 500


class Parser:
    def __init__(self, settings: Settings, catalog: Catalog, outbox: Outbox, files: FileStore | None) -> None:
        self._settings, self._catalog, self._outbox, self._files = settings, catalog, outbox, files
        self._extensions = Extensions(settings.plugins)
        self._follower = Follower(settings, self._extensions.url_filters, outbox)
        self._stored_keys = (*settings.metadata.persist, *settings.metadata.transfer)

    def close(self) -> None:
        self._extensions.close()

    def forget_sent_links(self) -> None:
        """For when some of them may not have arrived."""
        self._follower = Follower(self._settings, self._extensions.url_filters, self._outbox)

    def read_order(self, fetched: Fetched) -> ReadOrder | None:
        """What `extract` has to do for this result, if anything."""
        request, capture, settings = fetched.request, fetched.capture, self._settings
        view = self._catalog.view(request.job, request.routes[0])
        if fetched.aside or fetched.verdict or not capture or not 200 <= capture.status < 300 or not view:
            return None
        if rendered := fetched.rendered:
            sent = {name: capture.headers[name] for name in ("x-robots-tag", "link") if name in capture.headers}
            capture = rendered.model_copy(update={"headers": rendered.headers | sent})
        hint: Hint = request.routes[0].role
        if any(route.role == "sitemap" for route in request.routes) or "true" in values_of(
            request.metadata or {}, "isSitemap"
        ):
            hint = "sitemap"
        user_agent = view.rules(request.routes[0].seed).settings.user_agent or settings.http.user_agent
        limits, robots = settings.parser, settings.robots
        agents = _agents(user_agent, robots.agents)
        return ReadOrder(capture, hint, agents, limits.max_links, limits.max_size, robots.obey_header, robots.obey_meta)

    def handle(self, fetched: Fetched, reading: Reading | None = None) -> Outcome | None:
        """Sends links and the document. The caller sends the outcome, once those have been acknowledged."""
        request = fetched.request
        view = self._catalog.view(request.job, request.routes[0])
        if view is None or fetched.aside:
            return None
        try:
            return self._outcome(fetched, view, reading)
        except PluginError as error:
            log.warning("%s: %s", request.url, error)
            return failed(request, Reason.PLUGIN_ERROR, str(error))

    def _outcome(self, fetched: Fetched, view: JobView, reading: Reading | None) -> Outcome:
        request, capture, verdict = fetched.request, fetched.capture, fetched.verdict
        given = view.rules(request.routes[0].seed).settings.metadata | (request.metadata or {})
        origin = Origin(request, view, request.url, given | (fetched.metadata or {}), None)
        if self._extensions.stages or self._extensions.parse_filters:
            origin.metadata = deepcopy(origin.metadata)
        if fetched.sitemaps:
            self._follow_sitemaps(origin, fetched.sitemaps)
        details: dict[str, object] = {}
        if verdict:
            details = {"result": verdict.result, "reason": verdict.reason, "message": verdict.message}
            details |= {"until": verdict.until, "source": "fetcher"}
        elif capture:
            details = self._use_reply(origin, fetched, capture, reading)
        if capture:
            origin.counts |= {"replies": 1, "bytes": len(capture.head) + capture.size}
        if origin.rejected:
            self._follower.finish(origin)
        identity = {"job": request.job, "profile": request.profile, "url": request.url, "turn": request.turn}
        rest = {"revision": request.revision, "counts": origin.counts or None, "pace": fetched.pace}
        return Outcome.model_validate(identity | rest | details | {"http_status": capture and capture.status})

    def _use_reply(
        self, origin: Origin, fetched: Fetched, capture: Capture, reading: Reading | None
    ) -> dict[str, object]:
        judgement, discovered = judge(capture, archived=fetched.archive), list[str]()
        if self._extensions.stages:
            judgement, discovered = self._show_stages(origin, capture, judgement)
        details: dict[str, object] = {}
        if judgement.result == "REDIRECTION":
            judgement, details["expandable"] = self._follow_redirect(origin, capture, judgement), True
        elif judgement.result == "FETCHED" and (
            order := self.read_order(fetched) if not reading or self._extensions.parse_filters else None
        ):
            reading = reading or extract(order, self._files)
            if reading.kind == "html" and self._extensions.parse_filters:
                content, _ = content_of(order.capture, self._files, order.max_size)
                self._extensions.filter_page(order.capture, content, reading, origin.metadata)
        if reading and judgement.result == "FETCHED":
            details = self._use_reading(origin, fetched, capture, reading)
            if reading.problem and judgement.reason == Reason.OK:
                judgement = Judgement("FETCHED", reading.problem, "a part of it was not read", "parser")
        for route in origin.request.routes if discovered else ():
            self._follower.links(origin, route, dict.fromkeys(discovered, ""), "link", {})
        return details | judgement._asdict()

    def _show_stages(self, origin: Origin, capture: Capture, judgement: Judgement) -> tuple[Judgement, list[str]]:
        content, _ = content_of(capture, self._files, self._settings.parser.max_size)
        job, headers = origin.request.job, dict(capture.headers)
        result = FetchResult(origin.url, job, capture.status, headers, content, origin.metadata, *judgement[:2])
        self._extensions.show_result(result)
        origin.metadata = result.metadata
        if (result.status, result.reason) != judgement[:2]:
            judgement = Judgement(result.status, str(result.reason)[:100], None, "stage")
        return judgement, [url for link in result.discovered if (url := resolve(origin.url, link))]

    def _follow_sitemaps(self, origin: Origin, sitemaps: tuple[str, ...]) -> None:
        for route in origin.request.routes:
            rules = origin.view.rules(route.seed)
            if route.role == "page" and rules.settings.sitemaps and not route.hops_off:
                self._follower.sitemaps(origin, route, sitemaps, from_robots=True)

    def _follow_redirect(self, origin: Origin, capture: Capture, judgement: Judgement) -> Judgement:
        location = capture.headers.get("location")
        target = redirect_target(capture.url, location) if location is not None else None
        if target is None:
            return Judgement("REDIRECTION", Reason.BAD_REDIRECT, "its Location is missing or is not a URL", "parser")
        cookie_set = "set-cookie" in capture.headers
        loops = [
            self._follower.redirect(origin, route, target, cookie_set=cookie_set) for route in origin.request.routes
        ]
        return judgement._replace(
            reason=Reason.REDIRECT_LOOP if all(loops) else judgement.reason, message=f"to {target:.2000}"
        )

    def _use_reading(self, origin: Origin, fetched: Fetched, capture: Capture, reading: Reading) -> dict[str, object]:
        routes, settings = origin.request.routes, self._settings
        if fetched.rendered and fetched.rendered.url != origin.url:
            origin.url = fetched.rendered.url
            routes = tuple(widened(route, origin.url) for route in routes)
        if settings.metadata.transfer:
            origin.transferred = bounded(
                select(origin.metadata, settings.metadata.transfer), settings.metadata.max_size
            )
        links = self._followable(origin, reading)
        embeds = set(reading.embeds).difference(fetched.loaded) if fetched.loaded else reading.embeds
        for route in routes:
            self._expand(origin, route, reading, links, embeds)
        is_page = routes[0].role == "page"
        if is_page and reading.kind in ("html", "text") and not reading.noindex:
            self._send_document(origin, fetched, capture, reading)
        if is_page and reading.script_built and not fetched.rendered:
            origin.count("script_built")
        stored = select(origin.metadata, self._stored_keys) if self._stored_keys else {}
        details: dict[str, object] = {
            "expandable": bool(reading.links or reading.sitemaps) or (not is_page and reading.kind in ("html", "text")),
            "metadata": bounded(_MARKS.get(reading.kind, {}) | stored, settings.metadata.max_size)
            if stored or reading.kind in _MARKS
            else None,
        }
        if any(origin.view.rules(route.seed).settings.recrawl for route in routes):
            details |= {
                "signature": self._signature(capture, reading, origin.metadata),
                "validators": _validators(fetched, capture),
            }
        return details

    def _followable(self, origin: Origin, reading: Reading) -> dict[str, str]:
        """The links left by nofollow. The lenient form keeps them, and blanks their anchor text in the document."""
        unwanted = set(reading.links) if reading.nofollow else reading.nofollow_links
        if not unwanted:
            return reading.links
        if self._settings.robots.nofollow == "lenient":
            reading.links = {url: "" if url in unwanted else text for url, text in reading.links.items()}
            return reading.links
        rule = "its page says nofollow" if reading.nofollow else "the link says rel=nofollow"
        for url in unwanted:
            self._follower.reject(origin, url, Reason.NOFOLLOW, rule)
        return {url: text for url, text in reading.links.items() if url not in unwanted}

    def _expand(
        self, origin: Origin, route: Route, reading: Reading, links: dict[str, str], embeds: list[str] | set[str]
    ) -> None:
        follower = self._follower
        if route.role == "page" or (route.role == "sitemap" and reading.kind in _VIA):
            if reading.refresh in links and route.role == "page" and not route.hops:
                follower.redirect(origin, route, reading.refresh, cookie_set=False)  # as a browser's address bar would
                links = {url: text for url, text in links.items() if url != reading.refresh}
            if links:
                follower.links(origin, route, links, _VIA.get(reading.kind, "link"), reading.link_metadata)
            if reading.sitemaps:
                follower.sitemaps(origin, route, reading.sitemaps, from_robots=False)
        if embeds and route.role != "sitemap" and origin.view.rules(route.seed).settings.embeds:
            follower.embeds(origin, route, embeds)

    def _send_document(self, origin: Origin, fetched: Fetched, capture: Capture, reading: Reading) -> None:
        request = origin.request
        written = fetched.archive and self._settings.output.warc
        written = written and origin.view.rules(request.routes[0].seed).settings.archive.prefix != "-"
        document: Document | None = Document.model_validate(
            {
                "url": request.url,
                "job": request.job,
                "title": reading.title,
                "text": reading.text,
                "language": reading.language,
                "description": reading.description,
                "canonical_url": reading.canonical_url,
                "outlinks": [{"url": url, "text": text} for url, text in reading.links.items()],
                "metadata": origin.metadata,
                "fetched_at": _iso_time(int(capture.started_at)),
                "http_status": capture.status,
                "content_type": reading.media_type,
                "warc_record_id": capture.record_id if written else None,
            }
        )
        if document and self._extensions.stages:
            document = self._extensions.pass_document(document)
        if document:
            self._outbox.send(Topic.DOCUMENTS, host_of(request.url), document)
            origin.counts["documents"] = 1
            _DOCUMENTS.inc()

    def _signature(self, capture: Capture, reading: Reading, metadata: Metadata) -> str:
        """Of a page's text and links, so that a changing token in its markup is no change."""
        if given := values_of(metadata, "signature"):
            return given[0][:_MAX_VALIDATOR]
        digest = sha1(usedforsecurity=False)
        if reading.kind in ("html", "sitemap", "feed"):
            digest.update(repr((reading.text, list(reading.links), reading.link_metadata)).encode())
        else:
            for chunk in body_chunks(capture, self._files):
                digest.update(chunk)
        return digest.hexdigest()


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


def _validators(fetched: Fetched, capture: Capture) -> Validators | None:
    etag, modified = (capture.headers.get(name, "").partition("\n")[0] for name in ("etag", "last-modified"))
    if capture.truncated or not 0 < len(etag + modified) <= _MAX_VALIDATOR:
        return None
    record_id = capture.record_id if fetched.archive else None
    return Validators(
        etag=etag or None, last_modified=modified or None, record_id=record_id, captured_at=capture.started_at
    )


@lru_cache(maxsize=256)
def _agents(user_agent: str, others: tuple[str, ...]) -> frozenset[str]:
    return product_tokens(user_agent) | {agent.lower() for agent in others}


@lru_cache(maxsize=16)
def _iso_time(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
