"""Stores are rebuilt from `crawldb`, and what retention takes is never passed over in silence."""

import threading
import time
from collections import Counter
from contextlib import closing

from confluent_kafka import Producer
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from devtools.crawlers import until
from devtools.growing_sites import GrowingSites
from devtools.web import Web, page
from hostwise_config.settings.cluster import Kafka
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.reader import BEGINNING, Reader

STORES, OTHERS = "status+frontier", "control+fetcher+parser+archiver"


def compact(it):
    assert len({each.key() for each in it.read("crawldb")}) < len(it.read("crawldb"))
    eager = {"segment.ms": "200", "min.cleanable.dirty.ratio": "0.001"}
    changes = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in eager.items()]
    resource = ConfigResource("topic", it.topic("crawldb"), incremental_configs=changes)
    it.admin.incremental_alter_configs([resource])[resource].result()

    def each_key_once():
        for slot in it.slots("crawldb"):  # only a new message closes a segment
            it.produce("crawldb", None, key=b"nudge", partition=slot.partition)
        keys = Counter((each.partition(), each.key()) for each in it.read("crawldb") if each.key() != b"nudge")
        return max(keys.values()) == 1

    until(each_key_once, "the broker compacts crawldb")


def restored(it, service):
    return it.metric(STORES, "restored_messages_total", service=service)


def test_an_empty_disk_is_rebuilt_from_a_compacted_topic_and_a_kept_one_catches_up(start_cluster):
    it = start_cluster(STORES, OTHERS, settings={"politeness.delay": 0.02})
    with GrowingSites(4) as web:
        job = it.submit(*web.seeds)
        web.wait_for_progress(40)
        it.api(f"jobs/{job}/pause", {})
        it.stop(STORES)
        compact(it)
        it.add(STORES)
        it.wait_until_ready()
        everything = min(restored(it, "status"), restored(it, "frontier"))
        assert everything >= 4 * 30

        it.stop(STORES)
        it.produce("crawldb", None, None, None, key=b"missed", partition=0)
        it.add(STORES, keep_disk=True)
        it.wait_until_ready()
        assert restored(it, "status") == 3
        assert 3 <= restored(it, "frontier") < everything / 2

        web.stop_growing()
        it.api(f"jobs/{job}/resume", {})
        fetched = it.finished(job)["counts"]["statuses"]
    assert web.audit(it) == (0, 0, 0)
    assert fetched == {"FETCHED": len(it.documents())}


def test_other_partitions_work_while_one_restores(start_cluster):
    it = start_cluster(OTHERS)
    with Web({"/": page("next"), "/next": page()}, hosts=6) as web:
        blocked = it.partition_of(web.addresses[0])
        free = next(n for n, address in enumerate(web.addresses) if it.partition_of(address) != blocked)
        with it.stalled("crawldb", blocked):
            it.add(STORES)
            job = it.submit(f"{web.origins[0]}/", f"{web.origins[free]}/")
            until(lambda: "/next" in web.targets(free), "a link is followed in another partition")
            for service in ("status", "frontier"):
                until(lambda: it.metric(STORES, "restoring_partitions", service=service) == 1, "one is left")  # noqa: B023
                assert it.metric(STORES, "restore_remaining_messages", service=service) > 0
            assert it.get(STORES, "/readyz") is None
            assert web.targets(0) == []
        it.finished(job)
        assert web.targets(0) == ["/robots.txt", "/", "/next"]
        assert it.metric(STORES, "restoring_partitions") == 0


def test_unread_messages_lost_to_retention_stop_the_service(start_cluster):
    it = start_cluster("control+status+frontier+fetcher+archiver")
    with Web({"/": page()}) as web:
        it.submit(f"{web.origins[0]}/")
        until(lambda: len(it.read("fetched")) == 2, "the results are in the topic")
    it.expire("fetched")
    assert "DATA LOSS" in it.add("parser").finish(status=1).said
    willing = it.add("parser", {"kafka.on_data_loss": "continue"})
    until(lambda: it.metric("parser", "retention_losses_total") == 1, "the loss is counted")
    assert "DATA LOSS" in willing.said
    assert willing.poll() is None


def test_messages_that_expire_after_being_read_raise_no_alarm(start_cluster):
    it = start_cluster("all")
    with Web({"/": page()}) as web:
        it.finished(it.submit(f"{web.origins[0]}/"))
        until(lambda: not it.uncommitted("status", "status"), "status has committed all that it read")
        it.stop("all")
        for topic in ("seeds", "status", "urls", "fetched", "documents"):
            it.expire(topic)
        service = it.add("all")
        it.wait_until_ready()
        it.finished(it.submit(f"{web.origins[0]}/"))
    assert "DATA LOSS" not in service.said


def test_a_position_passes_a_transactions_marker_as_soon_as_its_last_message_is_read(start_cluster):
    it = start_cluster()
    writer = Producer(it.client | {"transactional.id": it.topic("writer")})
    writer.init_transactions(30)
    writer.begin_transaction()
    writer.produce(it.topic("fetched"), b"only", b"key", partition=0)
    writer.commit_transaction(30)
    settings = Kafka(bootstrap_servers=it.client["bootstrap.servers"], topic_prefix=it.settings["kafka.topic_prefix"])
    with closing(Reader(Clients(settings, "test"), "test")) as reader:
        reader.add({(Topic.FETCHED, 0): BEGINNING})
        until(lambda: reader.poll(0.1), "the message is read")
        assert reader.positions == {(Topic.FETCHED, 0): 2}


def test_a_topic_that_is_never_quiet_is_still_read_to_an_end(start_cluster):
    it = start_cluster()
    writer, done = Producer(it.client | {"linger.ms": 0}), threading.Event()
    for _ in range(2000):
        writer.produce(it.topic("progress"), b"early", b"key")
    assert writer.flush(30) == 0

    def chatter():
        while not done.wait(0.02):
            writer.produce(it.topic("progress"), b"late", b"key")

    threading.Thread(target=chatter, daemon=True).start()
    settings = Kafka(bootstrap_servers=it.client["bootstrap.servers"], topic_prefix=it.settings["kafka.topic_prefix"])
    deadline = time.monotonic() + 120
    try:
        with closing(Reader(Clients(settings, "test"), "test")) as reader:
            batches = list(reader.read_all({(Topic.PROGRESS, 0): BEGINNING}, lambda: time.monotonic() > deadline))
    finally:
        done.set()
    assert sum(entry.value == b"early" for batch in batches for entry in batch) == 2000
