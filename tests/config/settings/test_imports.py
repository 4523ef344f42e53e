from operator import attrgetter
from pathlib import Path

import pytest

from hostwise_config.filter_chains import UrlFilterChain
from hostwise_config.importers import java_syntax
from hostwise_config.plugin_loading import load_plugins
from hostwise_config.settings_loading import load_settings, settings_from
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import PageAction, Source, UrlFilter

STORM = "org.apache.stormcrawler"
PROFILES = Path(__file__).parents[3] / "examples/profiles"
BROWSER = f"{STORM}.protocol.playwright.HttpProtocol"


def xml(properties):
    rows = (f"<property><name>{k}</name><value>\n {v} </value></property>" for k, v in properties.items())
    return f'\n<?xml version="1.0" encoding="UTF-16"?><configuration>{"".join(rows)}</configuration>'.encode("utf-16")


def chain(kind, *entries):
    return {f"{STORM}.x.{kind}": [{"class": f"{STORM}.x.{name}", "params": params} for name, params in entries]}


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"fetcher.server.delay": 1.5, "fetcher.server.min.delay": 0.1}, {"politeness.delay": 1.5}),
        (
            {"fetcher.server.delay": 5, "fetcher.server.min.delay": 0.1, "fetcher.threads.per.queue": 4},
            {"politeness": {"delay": 0.1, "min_gap": 0.1, "connections": 4}},
        ),
        (
            {"fetcher.maxThreads.a.org": 3},
            {"politeness.overrides": {r"/a\.org/": {"connections": 3, "delay": 0, "min_gap": 0}}},
        ),
        ({"fetcher.queue.mode": "byIP"}, {"politeness.queue_mode": "ip"}),
        (
            {"fetcher.max.crawl.delay": -5, "fetcher.max.crawl.delay.force": True},
            {"politeness": {"max_crawl_delay": -1, "on_long_crawl_delay": "cap"}},
        ),
        ({"fetcher.max.queue.size": -1, "fetcher.max.urls.in.queues": 9}, {"fetcher.max_waiting": 9}),
        (
            {"robots.error.cache.spec": "maximumSize=5, expireAfterWrite=2m,softValues"},
            {"robots": {"error_cache_size": 5, "error_cache_time": 120}},
        ),
        ({"http.robots.meta.skip": "true", "http.timeout": 2500}, {"robots.obey_meta": False, "http.timeout": 2.5}),
        (
            {"fetchInterval.default": 10, "fetchInterval.fetch.error": -1},
            {"schedule": {"fetched": 600, "fetch_error": -1}},
        ),
        ({"scheduler.class": f"{STORM}.persistence.AdaptiveScheduler"}, {"schedule.adaptive.enabled": True}),
        (
            {"http.agent.name": "bot", "http.agent.version": 1.0, "http.agent.email": "a@b.org"},
            {"http.user_agent": "bot/1.0 (a@b.org)", "robots.agents": ["bot"]},
        ),
        ({"http.custom.headers": ["X-A=b=c"]}, {"http.headers.X-A": "b=c"}),
        (
            {"http.basicauth.user": "a", "http.basicauth.password": "012"},
            {"defaults.basic_auth": {"username": "a", "password": "012"}},
        ),
        (
            {"http.basicauth.user": "a", "http.basicauth.password": 1, "http.basicauth.hosts": "a.org, b.org"},
            {"http.basic_auth": [{"username": "a", "password": "1", "hosts": ["a.org", "b.org"]}]},
        ),
        (
            {"http.proxy.host": "p", "http.proxy.user": "a", "http.proxy.pass": "@/"},
            {"proxy.url": "http://a:%40%2F@p:8080"},
        ),
        ({"okhttp.protocol.connection.pool": {"connection.keep.alive": 7}}, {"http.keep_alive": 7}),
        ({"parser.emitOutlinks": False}, {"defaults.scope.max_hops": 0}),
        (
            {"http.protocol.implementation": BROWSER, "https.protocol.implementation": BROWSER},
            {"defaults.render": "always"},
        ),
        (
            {
                "https.protocol.implementation": f"{STORM}.protocol.DelegatorProtocol",
                "protocol.delegator.config": [{"className": BROWSER, "filters": {"js": True}, "operator": "OR"}],
            },
            {"plugins.protocols": [{"use": "browser", "schemes": "https", "metadata.js": "true", "match_any": True}]},
        ),
        ({"http.filter.ipaddress.exclude": "localhost,100.64.0.0/10,0.0.0.0/8,fc00::/7,::/128"}, {}),
    ],
)
def test_stormcrawler_keys(load, caplog, theirs, ours, wrapped):
    assert load({"a.yaml": {"config": theirs} if wrapped else theirs}) == settings_from(ours)
    assert [message for message in caplog.messages if "defaults.recrawl" not in message] == []


def test_keys_act_together_across_files(load):
    found = load({"a.yaml": "fetcher.threads.per.queue: 2", "b.yaml": "fetcher.server.delay: 9"}).politeness
    assert (found.delay, found.connections) == (0, 2)


def test_the_name_decides_whose_timeout_it_is(load):
    assert load({"a.yaml": "http.timeout: 500"}).http.timeout == 500
    assert load({"crawler-conf.yaml": "http.timeout: 500"}).http.timeout == 0.5


def test_interval_rules_keep_file_order_and_none_is_hidden(load):
    keys = ("z.kind=a", "isFeed=true", "b=1.50", "FETCH_ERROR.isFeed=true")
    rules = load({"a.yaml": "".join(f"fetchInterval.{key}: {n}\n" for n, key in enumerate(keys))}).schedule.rules
    assert list(map(attrgetter("key", "value", "status", "interval"), rules)) == [
        ("z.kind", "a", None, 0),
        ("isFeed", True, "FETCH_ERROR", 180),
        ("isFeed", True, None, 60),
        ("b", "1.50", None, 120),
    ]


def test_keys_without_meaning_are_listed_once(load, caplog):
    load({"a.yaml": "topology.workers: 1\nfetcher.server.dalay: 1", "b.yaml": "config: {topology.workers: 2}"})
    (warning,) = caplog.messages
    assert warning.endswith(": topology.workers, fetcher.server.dalay (did you mean fetcher.server.delay?)")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fetcher.server.delay: soon", "a.yaml, line 2: fetcher.server.delay: expected a number"),
        ("fetcher.threads.number: 0", "fetcher.threads.number: fetcher.concurrency: expected greater than 0"),
        ("politeness.delay: 1", "Hostwise's key"),
        ("http.protocol.implementation: com.example.Mine", "Java code"),
        ("urlfilters.config.file: gone.json", "gone.json is not in"),
        ("http.proxy.manager: a.MultiProxyManager", "http.proxy.file"),
        ("http.filter.ipaddress.include: 10.0.0.0/8", "cannot be translated"),
        ("http.filter.ipaddress.exclude: 8.0.0.0/8", "cannot be translated"),
    ],
)
def test_stormcrawler_mistakes(load, line, expected):
    with pytest.raises(InputError, match=expected):
        load({"a.yaml": f"config:\n  {line}"})


@pytest.mark.parametrize(
    ("profile", "site"),
    [
        ("polite", {"fetcher.delay": 1.0}),
        ("non-polite", {"fetcher.delay": 0.0, "fetcher.threads.total": 52, "fetcher.threads.per-host": 52}),
    ],
)
def test_profiles_equal_oracles(load, profile, site):
    assert load({"site.xml": xml(site)}) == load_settings([PROFILES / f"{profile}.yaml"], environ={})


def test_oracles_http_keys_act_together_across_files(load, caplog):
    default = {"http.agent.name": "bot", "http.timeout": 2500, "http.content.limit": 900, "http.proxy.port": 81}
    site = {"http.agent.email": "a@b.org", "http.proxy.host": "p", "http.robots.ignore": "true"}
    found = load({"default.xml": xml(default), "site.xml": xml(site)})
    assert (found.http.user_agent, found.http.timeout, found.http.max_body_size) == ("bot (a@b.org)", 2.5, 900)
    assert found.proxy.url.get_secret_value() == "http://p:81"
    assert (found.robots.obey_file, found.robots.obey_meta, caplog.messages) == (False, False, [])


def test_oracles_defaults_undo_no_earlier_file(load):
    found = load({"a.yaml": "retry.delay: 9", "default.xml": xml({"fetcher.retry.max": 0}), "site.xml": xml({})})
    assert (found.retry.delay, found.retry.max_attempts, found.politeness.delay) == (9, 1, 2)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('<!DOCTYPE a [<!ENTITY e "1">]><configuration>&e;</configuration>', "never expanded"),
        ("\n<configuration>\n<a></configuration>", "line 3: not valid XML"),
        ("<html/>", "expected Oracle's"),
        (xml({"fetcher.delay": "2,5"}), "site.xml: fetcher.delay: expected a number"),
    ],
)
def test_oracle_mistakes(load, content, expected):
    with pytest.raises(InputError, match=expected):
        load({"site.xml": content})


def test_a_project_s_url_filters(load):
    filters = chain(
        "URLFilters",
        ("BasicURLFilter", {"maxLength": 60}),
        ("MaxDepthFilter", {"maxDepth": -1}),
        ("BasicURLNormalizer", {"removeAnchorPart": True, "queryElementsToRemove": ["sid"]}),
        ("HostURLFilter", {"ignoreOutsideHost": False, "ignoreOutsideDomain": True}),
        ("RegexURLNormalizer", {"regexNormalizerFile": "n.xml"}),
        ("RegexURLFilter", {}),
        ("FastURLFilter", {"file": "fast.json"}),
        ("SelfURLFilter", None),
        ("SitemapFilter", None),
    )
    resources = {
        "f.json": filters,
        "n.xml": r"<r><regex><pattern>/old/(\p{Digit}+)</pattern><substitution>/new/$1</substitution></regex></r>",
        "default-regex-filters.txt": "# images\r\n-(?i)\\.png$\r\n\r\n+^https:\r\n",
        "fast.json": {"rules": [{"scope": "domain:a.org", "patterns": ["AllowPath /tmp/ok", "DenyPath /tmp/"]}]},
    }
    beside = {f"src/main/resources/{name}": content for name, content in resources.items()}
    entries = load({"a.yaml": "urlfilters.config.file: f.json"}, beside=beside).plugins.url_filters
    urls = UrlFilterChain(load_plugins(entries, UrlFilter, ""))
    expected = {
        "https://www.a.org/old/7?z=1&sid=2&b=3": "https://www.a.org/new/7?b=3&z=1",
        "https://a.org/x/x/tmp/ok": "https://a.org/x/x/tmp/ok",
    } | dict.fromkeys(["http://a.org/", "https://b.org/"])
    expected |= dict.fromkeys(f"https://a.org/{path}" for path in ("x/x/x", "a.PNG", "tmp/no", "x" * 60))
    assert {url: urls.apply(url, Source("https://a.org/", {}, 5)).url for url in expected} == expected


def test_sitemap_filter_needs_discovery(load, caplog):
    found = load({"f.json": chain("URLFilters", ("SitemapFilter", {})), "a.yaml": "sitemap.discovery: true"})
    assert [entry.use for entry in found.plugins.url_filters] == ["sitemaps_only"]
    assert "SitemapFilter" in caplog.text


def test_both_parse_chains_count(load):
    collections = {"collections": [{"name": "a", "includePatterns": [".+"]}]}
    found = load(
        {
            "p.json": chain("ParseFilters", ("DomainParseFilter", {"byHost": True}), ("CollectionTagger", {})),
            "j.json": chain("JSoupFilters", ("XPathFilter", {"t": ["//TITLE/tidyText()", '//META[@name="A"]']})),
        },
        beside={"collections.json": collections},
    )
    assert [(entry.use, entry.params) for entry in found.plugins.parse_filters] == [
        ("xpath", {"fields": {"t": ["//title", '//meta[@name="A"]']}}),
        ("domain", {"by_host": True}),
        ("collections", {"collections": [{"name": "a", "include": [".+"], "exclude": []}]}),
    ]


def test_page_actions(load):
    actions = chain(
        "PageActions",
        ("DismissOverlayAction", {"removeSelectors": ["#a"], "timeoutMs": 250}),
        ("ExpandClickablesAction", {"selectors": [".a"], "root": "b", "body": "c", "waitMs": 1, "clickTimeoutMs": 1}),
        ("ScrollToBottomAction", {"waitMs": 1, "maxSteps": 2, "maxDurationMs": 3}),
        ("EvaluateAction", {"expressions": ["1"], "keyPrefix": "a"}),
        ("WaitForSelectorAction", {"selector": "a", "state": "HIDDEN", "timeoutMs": 1, "required": True}),
        ("ScreenshotAction", {"metadataKey": "a", "fullPage": True, "type": "jpeg", "quality": 5}),
    )
    loaded = load_plugins(load({"a.json": actions}).plugins.page_actions, PageAction, "")
    assert (len(loaded), loaded[0].timeout, loaded[4].state) == (6, 0.25, "hidden")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({f"{STORM}.x.URLFilters": [{"class": "com.example.HostURLFilter"}]}, "com.example.HostURLFilter cannot be"),
        (chain("URLFilters", ("MaxDepthFilter", {"maxdepth": 1})), "nearest is maxDepth"),
        (chain("URLFilters", ("RegexURLFilter", {})), "default-regex-filters.txt is not in"),
        (chain("URLFilters", ("RegexURLFilter", {"urlFilters": ["-("]})), "not a valid regex"),
        (chain("URLFilters", ("RegexURLFilter", {"urlFilters": ["-[a-z&&[^b]]"]})), "cannot be translated"),
        (chain("URLFilters", ("MetadataFilter", {"filters": {"a": "b"}})), "expected one value"),
        (chain("ParseFilters", ("XPathFilter", {"a": "serialize(//A)"})), "not XPath"),
    ],
)
def test_what_cannot_be_translated_stops_the_start(load, content, expected):
    with pytest.raises(InputError, match=f"f.json: .*{expected}"):
        load({"f.json": content})


@pytest.mark.parametrize(
    ("java", "python"),
    [
        (r"\Qa.b\E.", r"a\.b."),
        (r"[\p{Alpha}_]\p{Digit}", "[a-zA-Z_][0-9]"),
        (r"(?<a>x)(?<=x)\[[]x]&&", r"(?P<a>x)(?<=x)\[[]x]&&"),
    ],
)
def test_java_regexes(java, python):
    assert java_syntax.regex(java) == python
