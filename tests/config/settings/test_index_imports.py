"""StormCrawler's indexing keys, and the warnings about keys that do nothing."""

import pytest

from hostwise_config.settings_loading import settings_from
from hostwise_core.errors import InputError

CONSUMER = [{"class": "org.apache.stormcrawler.opensearch.metrics.MetricsConsumer", "parallelism.hint": 1}]


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("localhost", "http://localhost:9200"),
        ("one:9201; two:9202", "http://one:9201"),
        (["https://one/search", "https://two"], "https://one:9200/search"),
    ],
)
@pytest.mark.parametrize("module", ["opensearch", "es"])
def test_addresses(load, module, address, url):
    assert load({"a.yaml": {f"{module}.indexer.addresses": address}}).index.url == url


def test_a_project_with_an_index_and_metrics(load, caplog):
    crawler = {
        "indexer.url.fieldname": "address",
        "indexer.text.fieldname": "content",
        "indexer.text.maxlength": 1000,
        "indexer.md.filter": "kind=news",
        "indexer.md.mapping": ["parse.title=headline", "parse.keywords=keywords", "domain", "og.*"],
    }
    crawler["indexer.md.mapping"] += ["parse.title[0]=first", "tags[1]", "parse.d*"]
    search = {
        "opensearch.addresses": "http://general:9200",
        "opensearch.user": "me",
        "opensearch.password": "sesame",
        "opensearch.indexer.addresses": "special",
        "opensearch.indexer.index.name": "content",
        "opensearch.metrics.index.name": "numbers",
        "opensearch.status.index.name": "status",
        "topology.metrics.consumer.register": CONSUMER,
    }
    login = {"username": "me", "password": "sesame"}
    fields = {"address": "url", "content": "text", "headline": "title"}
    fields |= {"keywords": "metadata.parse.keywords", "domain": "metadata.domain", "og.*": "metadata.og.*"}
    fields |= {"first": "title", "tags": "metadata.tags[1]"}
    fields |= {"parse.d*": "metadata.parse.d*", "parse.description": "description"}
    index = {"url": "http://special:9200", "name": "content", "max_text_length": 1000, "only": {"kind": "news"}}
    metrics = {"use": "opensearch_metrics", "params": login | {"url": "http://general:9200", "index": "numbers"}}
    found = load({"crawler-conf.yaml": {"config": crawler}, "opensearch-conf.yaml": {"config": search}})
    assert found == settings_from({"index": index | login | {"fields": fields}, "plugins.metrics_sinks": [metrics]})
    (warning,) = caplog.messages
    assert warning.endswith("ignored: opensearch.status.index.name")


@pytest.mark.parametrize(
    ("keys", "flag"),
    [
        ({"fetchInterval.default": 60}, "defaults.recrawl=true"),
        ({"fetchInterval.isFeed=true": 10}, "defaults.recrawl=true"),
        ({"indexer.text.fieldname": "content"}, "index.url=URL"),
    ],
)
def test_a_key_that_needs_a_flag_says_which(load, caplog, keys, flag):
    load({"a.yaml": keys}, flag.replace("URL", "http://search:9200"))
    assert caplog.messages == []
    load({"a.yaml": keys})
    (warning,) = caplog.messages
    assert warning.startswith(next(iter(keys))) and f"--set {flag}" in warning


@pytest.mark.parametrize("assignment", ["index.name=Pages", "index.url=localhost:9200", "index.fields.a=nothing"])
def test_bad_index_settings_are_refused(load, assignment):
    with pytest.raises(InputError, match=assignment.partition("=")[0]):
        load({}, assignment)


def test_a_wildcard_cannot_go_into_one_field(load):
    with pytest.raises(InputError, match=r"must both end in \*"):
        load({}, "index.fields.all=metadata.*")
