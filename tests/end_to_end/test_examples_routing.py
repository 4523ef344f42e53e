"""Plug-ins in whole crawls: what they are shown, what their faults cost, and which protocol gets which URL."""

import json

import pytest

from devtools.crawlers import Cluster, Embedded
from devtools.web import Reply, Web, page
from support.rendering import patient_browser

pytestmark = pytest.mark.slow

PLUGINS = """
import hostwise

def note(*words):
    with open("notes.txt", "a") as file:
        print(*words, file=file)

class Closes:
    def close(self):
        note("closed", type(self).__name__)

class Links(Closes, hostwise.UrlFilter):
    def filter(self, url, source):
        note(source.via, url.rpartition("/")[2])
        assert "bad-link" not in url
        return url

class Pages(Closes, hostwise.ParseFilter):
    def filter(self, page):
        assert "bad-page" not in page.url
        page.metadata["dom"] = object() if "bad-value" in page.url else page.dom is not None

class Documents(Closes, hostwise.Stage):
    def on_result(self, result):
        assert "bad-result" not in result.url
        result.discovered.append("/found")

    def on_document(self, document):
        assert "bad-document" not in document.url
        return document

class Made(Closes, hostwise.Protocol):
    name: str = ""

    async def robots(self, url):
        return "User-agent: *\\nDisallow: /made/denied"

    async def fetch(self, request):
        assert "bad-fetch" not in request.url
        value = object() if "bad-metadata" in request.url else self.name
        return hostwise.Response(b"<p>Made", headers={"Content-Type": "text/html"}, metadata={"by": value})

class Action(Closes, hostwise.PageAction):
    async def apply(self, page, metadata):
        raise ValueError("no such button")

class Seeds(Closes, hostwise.SeedSource):
    async def seeds(self):
        return
        yield

class Sink(Closes, hostwise.MetricsSink):
    def write(self, at, samples):
        raise OSError("no room")
"""
KINDS = {
    "url_filters": "Links",
    "parse_filters": "Pages",
    "stages": "Documents",
    "protocols": "Made",
    "seed_sources": "Seeds",
    "metrics_sinks": "Sink",
}


@pytest.fixture(autouse=True)
def plugins(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)


def sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return Reply(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>', type="text/xml")


def test_a_fault_costs_one_url_and_everything_is_closed(crawler, tmp_path):
    settings = {f"plugins.{kind}": [f"mine:{name}"] for kind, name in KINDS.items()}
    it = crawler(settings | {"plugins.protocols": [{"use": "mine:Made", "url_regex": ["/made/"]}]})
    faults = dict.fromkeys(["bad-page", "bad-value", "bad-result", "bad-document"], "plugin_error")
    faults |= dict.fromkeys(["made/bad-fetch", "made/bad-metadata"], "protocol_error")
    with Web(lambda request: site.get(request.target, page())) as web:
        origin = web.origins[0]
        site = {
            "/robots.txt": Reply(f"Sitemap: {origin}/map.xml", type="text/plain"),
            "/map.xml": sitemap(f"{origin}/listed"),
            "/": page("/moved", "/bad-link", *faults),
            "/moved": Reply(status=302, headers={"Location": "/target"}),
        }
        it.crawl(f"{origin}/")
    rows = {url.removeprefix(f"{origin}/"): row for url, row in it.urls().items()}
    assert {name: row["reason"] for name, row in rows.items() if row["status"] == "ERROR"} == faults
    assert "Links raised AssertionError" in json.dumps(it.explain(f"{origin}/bad-link"))
    assert {url.removeprefix(origin): each["metadata"] for url, each in it.documents().items()} == {
        target: {"dom": False} for target in ("/", "/listed", "/target", "/found")
    }
    if isinstance(it, Cluster):
        it.stop("all")
    notes = (tmp_path / "notes.txt").read_text().splitlines()
    assert {"link moved", "redirect target", "sitemap listed"} <= set(notes)
    assert sorted(note.split()[1] for note in notes if note.startswith("closed")) == sorted(KINDS.values())


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_parameter_stops_start_up(kind, tmp_path):
    settings = {f"plugins.{kind}": [{"use": f"mine:{KINDS[kind]}", "params": {"colour": 1}}]}
    with Web({}) as web, Embedded(tmp_path, settings) as it:
        said = it.crawl(web.origins[0], status=2).said
    assert f"plugins.{kind}" in said and "unknown parameter colour" in said and "Traceback" not in said
    assert web.log == []


@pytest.mark.programs
def test_a_page_action_is_checked_may_fail_and_is_closed(tmp_path):
    browser = patient_browser() | {"defaults.render": "always"}
    with Web({"/": page()}) as web, Embedded(tmp_path, browser) as it:
        it.settings["plugins.page_actions"] = [{"use": "mine:Action", "params": {"colour": 1}}]
        assert "unknown parameter colour" in it.crawl(web.origins[0], status=2).said and web.log == []
        it.settings["plugins.page_actions"] = ["mine:Action"]
        assert "no such button" in it.crawl(web.origins[0]).said
    assert len(it.documents()) == 1 and (tmp_path / "notes.txt").read_text() == "closed Action\n"


def test_a_bad_parameter_stops_a_service(broker, tmp_path):
    it = Cluster(tmp_path, broker.address, {"plugins.stages": [{"use": "mine:Documents", "params": {"colour": 1}}]})
    assert "unknown parameter colour" in it.run("run", "parser", status=2).stderr


def made(name, **conditions):
    return {"use": "mine:Made", "params": {"name": name}} | conditions


def test_routing_by_scheme_pattern_and_metadata(crawler):
    routes = [
        {"use": "http", "url_regex": ["/made/except"]},
        made("scheme", schemes=["memo"]),
        made("pattern", url_regex=["/made/"]),
        made("metadata", metadata={"with": "mine"}),
    ]
    it = crawler({"plugins.protocols": routes})
    with Web({"/": page("/made/a", "/made/except"), "/made/except": page()}, hosts=2) as web:
        origin, other = web.origins
        seeds = [{"url": f"{origin}/"}, {"url": "memo://pad/one"}, {"url": f"{other}/", "metadata": {"with": "mine"}}]
        it.crawl(job={"seeds": seeds})
    assert {url: each["metadata"].get("by") for url, each in it.documents().items()} == {
        f"{origin}/": None,
        f"{origin}/made/except": None,
        f"{origin}/made/a": "pattern",
        "memo://pad/one": "scheme",
        f"{other}/": "metadata",
    }
    assert (web.targets(), web.targets(1)) == (["/robots.txt", "/", "/made/except"], [])


def test_a_protocols_robots_rules_bind_only_its_own_urls(tmp_path):
    site = {"/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain")}
    with Web(site) as web, Embedded(tmp_path, {"plugins.protocols": [made("", url_regex=["/made/"])]}) as it:
        urls = [web.origins[0] + target for target in ("/made/a", "/private", "/made/denied")]
        it.crawl(*urls)
        assert [it.urls()[url]["reason"] for url in urls] == ["ok", "robots_denied", "robots_denied"]
        logged = {line["url"]: line for line in map(json.loads, it.run("log").stdout.splitlines())}
        assert logged[urls[0]]["seconds"] is not None and urls[2] not in logged


def chain(kind, **classes):
    entries = [{"class": f"org.apache.stormcrawler.x.{name}", "name": name, "params": p} for name, p in classes.items()]
    return json.dumps({f"org.apache.stormcrawler.{kind}": entries})


STORMCRAWLER = {
    "crawler-conf.yaml": """
config:
  topology.workers: 1
  fetcher.threads.number: 50
  metadata.persist: [_redirTo, error.cause, error.source, isSitemap, isFeed]
  http.agent.name: testbot
  http.agent.version: "1.0"
  http.protocol.implementation: org.apache.stormcrawler.protocol.okhttp.HttpProtocol
  https.protocol.implementation: org.apache.stormcrawler.protocol.okhttp.HttpProtocol
  http.content.limit: 65536
  http.trust.everything: false
  topology.kryo.register: [org.apache.stormcrawler.Metadata]
  jsoup.treat.non.html.as.error: false
  parser.mimetype.whitelist: [application/.*pdf.*]
  parse.tika.config.file: tika-config.xml
  urlfrontier.host: localhost
  sitemap.discovery: true
  parsefilters.config.file: parsefilters.json
  urlfilters.config.file: urlfilters.json
  jsoup.filters.config.file: jsoupfilters.json
  fetchInterval.default: 1440
  fetchInterval.error: -1
  textextractor.exclude.tags: [STYLE, SCRIPT]
  indexer.md.mapping: [parse.title=title, domain]
  topology.metrics.consumer.register: [{class: org.apache.storm.metric.LoggingMetricsConsumer, parallelism.hint: 1}]
""",
    "urlfilters.json": chain(
        "filtering.URLFilters",
        BasicURLFilter={"maxPathRepetition": 3, "maxLength": 1024},
        MaxDepthFilter={"maxDepth": -1},
        BasicURLNormalizer={"removeAnchorPart": True, "unmangleQueryString": True, "checkValidURI": True},
        HostURLFilter={"ignoreOutsideHost": False, "ignoreOutsideDomain": True},
        RegexURLNormalizer={"regexNormalizerFile": "default-regex-normalizers.xml"},
        RegexURLFilter={"regexFilterFile": "default-regex-filters.txt"},
        SelfURLFilter={},
        SitemapFilter={},
    ),
    "default-regex-normalizers.xml": '<?xml version="1.0"?><regex-normalize><!-- none --></regex-normalize>',
    "default-regex-filters.txt": "-^(file|ftp|mailto):\n-(?i)\\.(gif|png|zip)$\n+.\n",
    "parsefilters.json": chain(
        "parse.ParseFilters",
        DomainParseFilter={"key": "domain", "byHost": False},
        MimeTypeNormalization={},
        CommaSeparatedToMultivaluedMetadata={"keys": ["parse.keywords"]},
    ),
    "jsoupfilters.json": chain(
        "parse.JSoupFilters",
        XPathFilter={"parse.title": ["//TITLE/allText()"], "parse.keywords": '//META[@name="keywords"]/@content'},
        LinkParseFilter={"pattern": "//FRAME/@src"},
    ),
}


def test_a_stormcrawler_project_crawls_sites_with_and_without_a_sitemap(tmp_path):
    (tmp_path / "src/main/resources").mkdir(parents=True)
    for name, text in STORMCRAWLER.items():
        (tmp_path / ("" if name == "crawler-conf.yaml" else "src/main/resources") / name).write_text(text)

    def site(request):
        if request.target == "/robots.txt":
            return Reply(f"Sitemap: {mapped}/map.xml") if request.address == web.addresses[0] else None
        if request.target == "/map.xml":
            return sitemap(f"{mapped}/listed")
        return page("/linked", "/big.ZIP", extra='<meta name=keywords content="a, b">')

    with Web(site, hosts=2) as web, Embedded(tmp_path) as it:
        mapped, plain = web.origins
        it.crawl(mapped, plain, "--config", "crawler-conf.yaml")
    assert (web.targets(0), web.targets(1)) == (
        ["/robots.txt", "/", "/map.xml", "/listed"],
        ["/robots.txt", "/", "/linked"],
    )
    assert {request.headers["User-Agent"] for request in web.log} == {"testbot/1.0"}
    metadata = {"parse.title": "Page", "parse.keywords": ["a", "b"], "domain": web.addresses[0], "format": "html"}
    assert it.documents()[f"{mapped}/listed"]["metadata"] == metadata
