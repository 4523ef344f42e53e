import json
import sys
import threading

import pytest
from prometheus_client import REGISTRY, Counter

from hostwise_config.filter_chains import ParseFilterChain, PluginError, UrlFilterChain
from hostwise_config.plugin_loading import close_plugins, closed_on_failure, load_plugins
from hostwise_config.settings.plugins import PluginEntry, Plugins
from hostwise_config.settings_loading import settings_from
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import FetchResult, Page, ParseFilter, Source, Stage, UrlFilter
from hostwise_fetcher.transports.protocols import Protocols
from hostwise_parser.links.extensions import Extensions
from hostwise_runtime.metrics_sinks import SinkRunner
from hostwise_schemas.documents import Document

SOURCE = Source("http://a/", {}, 0)
MODULE = """
import threading
from hostwise_core.plugins.base import MetricsSink, UrlFilter

closed = []
written = threading.Semaphore(0)

class Mine(UrlFilter):
    size: int = 1
    def model_post_init(self, context):
        1 / self.size
    def filter(self, url, source):
        return url
    def close(self):
        closed.append(self.size)
        assert self.size != 2

class Unfinished(UrlFilter):
    pass

class Awaited(Mine):
    async def close(self):
        pass

class Failing(MetricsSink):
    def write(self, at, samples):
        written.release()
        raise OSError
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "broken.py").write_text("def")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def load(*entries):
    return load_plugins([PluginEntry(use=use, params=params) for use, params in entries], UrlFilter, "the.setting")


def test_all_close_though_one_raises(caplog):
    close_plugins(load(("mine:Mine", {"size": 2}), ("mine:Mine", {"size": "3"})))
    assert sys.modules["mine"].closed == [2, 3]
    assert "Mine failed to close" in caplog.text


@pytest.mark.parametrize(
    ("use", "params", "cause"),
    [
        ("lenght", {}, "nearest is length"),
        ("gone:Mine", {}, "cannot import gone"),
        ("broken:Mine", {}, "SyntaxError"),
        ("mine:Mien", {}, "nearest is Mine"),
        ("domain", {}, "not a subclass of hostwise.UrlFilter"),
        ("mine:Unfinished", {}, "does not define filter"),
        ("mine:Awaited", {}, "close is never awaited"),
        ("json:Mine", {}, "json/__init__.py has no Mine"),
        ("mine:Mine", {"sise": 1}, "unknown parameter sise. The nearest is size"),
        ("mine:Mine", {"size": "big"}, "parameter size: "),
        ("mine:Mine", {"size": 0}, "failed to start: ZeroDivisionError"),
    ],
)
def test_a_failure_is_named_and_closes_the_earlier_ones(use, params, cause):
    with pytest.raises(InputError, match=f"^the.setting: {use}: .*{cause}"):
        load(("mine:Mine", {}), (use, params))
    assert sys.modules["mine"].closed == [1]


def test_a_failure_in_one_list_closes_the_lists_before_it():
    with pytest.raises(InputError, match="cannot import gone"):
        Extensions(Plugins(url_filters=["mine:Mine"], stages=["gone:Stage"]))
    assert sys.modules["mine"].closed == [1]


def test_a_later_failure_closes_only_what_is_open():
    with pytest.raises(KeyError), closed_on_failure():
        close_plugins(load(("mine:Mine", {"size": 3})))
        load(("mine:Mine", {"size": 4}))
        raise KeyError
    assert sys.modules["mine"].closed == [3, 4]


def test_a_built_in_protocol_takes_no_parameters():
    with pytest.raises(InputError, match="browser: unknown parameter timeout"):
        Protocols(settings_from({"plugins.protocols": [{"use": "browser", "params": {"timeout": 5}}]}))


class Answer(UrlFilter):
    answer: object

    def filter(self, url, source):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def test_later_filters_see_a_rewritten_url_normalized():
    rewrite = Answer(answer="HTTP://B:80/x/../y#z")
    assert UrlFilterChain([rewrite, *load(("host", {"allow": "b"}))]).apply("http://a/", SOURCE).url == "http://b/y"


@pytest.mark.parametrize("answer", [None, True, "", "not a URL", KeyError("a")])
def test_anything_but_a_url_rejects(answer, caplog):
    chain = UrlFilterChain([*load(("length", {})), Answer(answer=answer)])
    for _ in range(2):
        url, rule = chain.apply("http://a/", SOURCE)
        assert url is None
        assert rule.startswith("plugins.url_filters[1] Answer")
    assert len(caplog.records) == isinstance(answer, Exception)


def test_empty_chains_are_false():
    assert not UrlFilterChain([])
    assert not ParseFilterChain([])


def test_a_parse_filter_that_raises_is_named():
    class Raising(ParseFilter):
        def filter(self, page):
            raise KeyError("a")

    chain = ParseFilterChain([Raising()])
    assert not chain.needs_dom
    with pytest.raises(PluginError, match="Raising raised KeyError"):
        chain.apply(Page("http://a/", b"", "", "", {}, []))


@pytest.mark.parametrize(
    ("name", "value"), [("title", None), ("text", 1), ("metadata", {1: "a"}), ("outlinks", ["http://a/"])]
)
def test_a_parse_filter_that_leaves_a_wrong_type_is_named(name, value):
    class Careless(ParseFilter):
        def filter(self, page):
            setattr(page, name, value)

    with pytest.raises(PluginError, match=f"Careless .*{name} must"):
        ParseFilterChain([Careless()]).apply(Page("http://a/", b"", "", "", {}, []))


def staged(**changes):
    class Setting(Stage):
        def on_result(self, result):
            for name, value in changes.items():
                setattr(result, name, value)

    extensions, result = Extensions(Plugins()), FetchResult("http://a/", "job", 200, {}, b"", {}, "FETCHED", "ok")
    extensions.stages.append(Setting())
    extensions.show_result(result)
    return result


@pytest.mark.parametrize(
    "changes",
    [{"status": "GONE"}, {"reason": None}, {"discovered": "/a"}, {"discovered": [None]}, {"metadata": {"a": object()}}],
)
def test_a_stage_that_leaves_a_wrong_value_is_named(changes):
    with pytest.raises(PluginError, match="the stage Setting"):
        staged(**changes)


def test_a_status_that_a_stage_sets_does_not_keep_the_old_reason():
    assert staged(status="ERROR").reason == "stage"
    assert staged(status="ERROR", reason="thin").reason == "thin"


def test_a_stage_cannot_move_a_document_to_another_job():
    class Moving(Stage):
        def on_document(self, document):
            return document.model_copy(update={"job": "other"})

    extensions = Extensions(Plugins())
    extensions.stages.append(Moving())
    with pytest.raises(PluginError, match="Moving changed the document's job"):
        extensions.pass_document(Document(url="http://a/", job="job", fetched_at="", http_status=200, content_type=""))


def test_sinks_get_samples_on_time_and_at_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr("hostwise_runtime.metrics_sinks._STOP_TIMEOUT", 60)
    counter = Counter("hostwise_sink_test", "", ["kind"])
    sinks = ["mine:Failing", {"use": "json_lines", "params": {"path": "new/m.jsonl"}}]
    runner = SinkRunner(settings_from({"plugins.metrics_sinks": sinks, "metrics.interval": 0.01}))
    runner.start()
    assert sys.modules["mine"].written.acquire(timeout=30)
    counter.labels("a").inc(7)
    runner.stop()
    REGISTRY.unregister(counter)
    rows = [json.loads(line) for line in (tmp_path / "new/m.jsonl").read_text().splitlines()]
    assert all(row["name"].startswith("hostwise_") for row in rows)
    last = [row for row in rows if row["name"].startswith("hostwise_sink_test")][-1]
    assert (last["name"], last["labels"], last["value"]) == ("hostwise_sink_test_total", {"kind": "a"}, 7)


def test_no_sinks_no_thread():
    runner = SinkRunner(settings_from({}))
    runner.start()
    assert "metrics-sinks" not in [thread.name for thread in threading.enumerate()]
    runner.stop()
