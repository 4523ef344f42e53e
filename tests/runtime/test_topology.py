"""The topology is whole, the manual shows it, and a commit keeps its order."""

import runpy

import pytest

from devtools.programs import ROOT
from hostwise_core.topics import Topic
from hostwise_runtime.checkpoint import Checkpoint
from hostwise_runtime.embedded.bus import Bus, Inbox
from hostwise_runtime.topology import SERVICES, TOPICS


def test_every_topic_has_a_writer_and_a_reader():
    assert set(TOPICS) == set(Topic)
    for topic, spec in TOPICS.items():
        assert spec.users == "read" or any(topic in service.reads for service in SERVICES.values())
        written = spec.users == "write" or any(topic in service.writes for service in SERVICES.values())
        assert written or topic is Topic.DEAD_LETTERS


def test_the_manual_shows_the_topology():
    script = runpy.run_path(str(ROOT / "scripts/generate_topics_doc.py"))
    assert script["PAGE"].read_text() == script["page"](), "run `make generate`"


def test_the_embedded_bus_follows_the_topology():
    bus, heard = Bus(), []
    bus.connect(lambda topic, key, _: heard.append((topic, key)), "archiver", "parser")
    bus.outbox("fetcher").send(Topic.FETCHED, "a.test", None)
    bus.outbox("fetcher").send(Topic.URLS, "a.test", None)
    assert heard == [(Topic.FETCHED, "a.test")]
    with pytest.raises(KeyError):
        bus.outbox("fetcher").send(Topic.CRAWLDB, "a.test", None)


def test_a_message_that_could_not_be_delivered_stays_first():
    heard, failures = [], [OSError()]

    def receive(_topic, key, _message):
        if failures:
            raise failures.pop()
        heard.append(key)

    inbox = Inbox(receive)
    for key in "ab":
        inbox.put(Topic.DOCUMENTS, key, None)
    with pytest.raises(OSError):
        inbox.deliver()
    inbox.deliver()
    assert heard == ["a", "b"] and not inbox


@pytest.mark.parametrize("recorded", [True, False])
def test_progress_is_recorded_after_the_output_is_safe(recorded):
    order, done = ["finish_input", "sync_output", "flush_messages", "record_progress", "after"], []
    steps = {name: lambda name=name: done.append(name) or recorded for name in order}
    assert Checkpoint(**steps).commit() is recorded
    assert done == (order if recorded else order[:-1])
