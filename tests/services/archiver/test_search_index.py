"""The index sink and the metrics sink, against a real OpenSearch."""

import base64
import json
import ssl
import urllib.error
import urllib.request
import uuid

import pytest
import trustme

from devtools.web import Reply, Web
from hostwise import Change, Document, Sample
from hostwise_archiver.sinks.feed import SinkFeed
from hostwise_archiver.sinks.opensearch import OpenSearchMetrics
from hostwise_config.settings_loading import settings_from
from hostwise_core.catalog import Catalog
from hostwise_core.errors import InputError, OutputError


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex}"


def feed(url, name, **more):
    return SinkFeed(settings_from({"index": {"url": url, "name": name, **more}}), Catalog(frozenset()))


def change(page, version, text=None, **fields):
    identity = {"id": page, "url": f"http://site/{page}", "job": "job"}
    reply = {"fetched_at": "2026-01-01T00:00:00Z", "http_status": 200, "content_type": "text/html"}
    document = None if text is None else Document(**identity, **reply, text=text, **fields)
    return Change(**identity, version=version, document=document)


def texts(opensearch, name):
    return {source["id"]: source["text"] for source in opensearch.sources(name)}


def relay(opensearch, request):
    """Passes a request on, as a proxy in front of the server does."""
    onward = urllib.request.Request(
        opensearch.url + request.target,
        request.body or None,
        {"Content-Type": "application/json"},
        method=request.method,
    )
    try:
        reply = urllib.request.urlopen(onward)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return Reply(reply.read(), reply.status, "application/json")


def test_repeated_and_late_changes_do_nothing(opensearch, name):
    sink = feed(opensearch.url, name)
    history = [change("a", 1, "old"), change("b", 1, "brief"), change("a", 2, "new"), change("b", 2), change("c", 1)]
    for each in (*history, *reversed(history)):
        assert sink.write([each]) == []
    assert texts(opensearch, name) == {"a": "new"}


def test_the_mapping_takes_any_metadata_and_date(opensearch, name):
    odd = [{"a": 1, "a.b": "text"}, {"a": {"b": [1, {}]}, "": float("nan")}]
    changes = [change(str(n), 1, "Some words", metadata=each, published="soon") for n, each in enumerate(odd)]
    assert feed(opensearch.url, name).write(changes) == []
    assert len(texts(opensearch, name)) == 2
    for query in ({"match": {"text": "WORDS"}}, {"prefix": {"url": "http://site/"}}):
        assert opensearch.call("POST", f"/{name}/_count", {"query": query})["count"] == 2


def test_an_index_that_is_deleted_meanwhile_gets_its_mapping_again(opensearch, name):
    sink = feed(opensearch.url, name)
    sink.write([change("a", 1, "words")])
    opensearch.call("DELETE", f"/{name}")
    assert sink.write([change("b", 1, "words")]) == []
    assert opensearch.call("GET", f"/{name}/_mapping")[name]["mappings"]["properties"]["url"]["type"] == "keyword"


def test_an_existing_index_is_kept_and_may_reject_a_document(opensearch, name):
    opensearch.call("PUT", f"/{name}", {"mappings": {"properties": {"title": {"type": "integer"}}}})
    bad = change("bad", 1, "", title="no number")
    ((rejected, reason),) = feed(opensearch.url, name).write([bad, change("good", 1, "", title="7")])
    assert rejected == bad and "mapper_parsing_exception" in reason and "no number" in reason
    assert texts(opensearch, name).keys() == {"good"}


@pytest.mark.parametrize("block", ["index.blocks.read_only_allow_delete", "index.blocks.write", "closed"])
def test_a_full_or_closed_index_rejects_nothing(opensearch, name, block):
    sink, changes = feed(opensearch.url, name), [change("a", 1, "words")]

    def set_block(on):
        if block == "closed":
            opensearch.call("POST", f"/{name}/{'_close' if on else '_open'}")
        else:
            opensearch.call("PUT", f"/{name}/_settings", {block: on})

    set_block(True)
    with pytest.raises(OutputError, match=r"cluster_block_exception|index_closed_exception"):
        sink.write(changes)
    set_block(False)
    assert sink.write(changes) == [] and texts(opensearch, name) == {"a": "words"}


def test_fields_limit_and_filter(opensearch, name):
    options = {"fields": {"content": "text", "tags": "metadata.a.b"}, "max_text_length": 4, "only": {"a.b": "x"}}
    changes = [change("in", 1, "many words", metadata={"a.b": ["x", "y"]}), change("out", 1, "words")]
    feed(opensearch.url, name, **options).write(changes)
    (source,) = opensearch.sources(name)
    assert (source["id"], source["text"], source["content"], source["tags"]) == ("in", "many", "many", ["x", "y"])


def test_fields_by_wildcard_and_by_position(opensearch, name):
    fields = {"x_*": "metadata.og.*", "t*": "metadata.t*"}
    fields |= {"second": "metadata.tags[1]", "third": "metadata.tags[2]", "sole": "metadata.og.type[0]"}
    metadata = {"og.type": "story", "tags": ["x", "y"], "text": "not the text", "title.a": "no object", "other": 1}
    assert feed(opensearch.url, name, fields=fields).write([change("a", 1, "words", metadata=metadata)]) == []
    (source,) = opensearch.sources(name)
    added = {key: value for key, value in source.items() if key not in Document.model_fields}
    assert (source["text"], added) == ("words", {"x_type": "story", "tags": ["x", "y"], "second": "y", "sole": "story"})


def test_an_alias_that_takes_no_writes_rejects_nothing(opensearch, name):
    for suffix in "ab":
        opensearch.call("PUT", f"/{name}-{suffix}", {"aliases": {name: {}}})
    with pytest.raises(OutputError, match="no write index"):
        feed(opensearch.url, name).write([change("a", 1, "words")])


def test_a_pipeline_that_fails_a_document_rejects_it(opensearch, name):
    """This server has no ingest processors, so its answer is given here."""
    item = {"index": {"status": 500, "error": {"type": "fail_processor_exception", "reason": "no author"}}}
    failed = Reply(json.dumps({"errors": True, "items": [item]}), type="application/json")
    with Web(lambda request: failed if "_bulk" in request.target else relay(opensearch, request)) as proxy:
        ((_, reason),) = feed(proxy.origins[0], name).write([change("a", 1, "words")])
    assert reason == "fail_processor_exception: no author"


def test_a_server_that_refuses_the_settings_still_gets_the_mapping(opensearch, name):
    problem = {"type": "illegal_argument_exception", "reason": "not available in serverless mode"}
    refusal = Reply(json.dumps({"error": problem}), 400, "application/json")
    with Web(lambda request: refusal if b"auto_expand" in request.body else relay(opensearch, request)) as proxy:
        assert feed(proxy.origins[0], name).write([change("a", 1, "words")]) == []
    assert opensearch.call("GET", f"/{name}")[name]["mappings"]["properties"]["url"]["type"] == "keyword"


def test_a_missing_pipeline_is_refused_at_the_start(opensearch, name):
    with pytest.raises(InputError, match=r"index\.pipeline"):
        feed(opensearch.url, name, pipeline="missing")


def test_a_request_that_is_too_large_is_split(opensearch, name):
    with Web(lambda request: Reply(status=413) if len(request.body) > 5000 else relay(opensearch, request)) as proxy:
        changes = [change(str(size), 1, "x" * size) for size in (2000, 2001, 6000, 2002)]
        ((rejected, reason),) = feed(proxy.origins[0], name).write(changes)
    assert rejected.id == "6000" and "413" in reason
    assert texts(opensearch, name).keys() == {"2000", "2001", "2002"}


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"username": "me", "password": "se:same"}, f"Basic {base64.b64encode(b'me:se:same').decode()}"),
        ({"api_key": "c2VzYW1l\n"}, "ApiKey c2VzYW1l"),
    ],
)
def test_credentials_and_a_private_authority(opensearch, name, tmp_path, login, header):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.1.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")

    def guard(request):
        return relay(opensearch, request) if request.headers["Authorization"] == header else Reply(status=401)

    with Web(guard, tls=tls) as proxy:
        with pytest.raises(InputError, match=r"index\.ca_file"):
            feed(proxy.origins[0], name, **login)
        with pytest.raises(InputError, match=r"401.*index\.api_key"):
            feed(proxy.origins[0], name, ca_file=ca_file)
        feed(proxy.origins[0], name, ca_file=ca_file, **login).write([change("a", 1, "words")])
    assert texts(opensearch, name) == {"a": "words"}


def test_metrics(opensearch, name):
    sink = OpenSearchMetrics(url=opensearch.url, index=name)
    sink.write(1000.5, [Sample("hostwise_pages", {"status": "200"}, 3), Sample("hostwise_none", {}, float("nan"))])
    (row,) = opensearch.sources(name)
    assert row.pop("process")
    assert row == {"timestamp": 1_000_500, "name": "hostwise_pages", "labels": {"status": "200"}, "value": 3}
