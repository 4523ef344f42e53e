"""A transaction that stays open long after its timeout is named."""

from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import until
from hostwise_config.settings.cluster import Kafka
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.hanging import HangWatch


def test_it_is_a_problem_once_overdue_and_until_it_ends(broker, tmp_path):
    with ClusterUnderTest(tmp_path, broker.address, replicas=()) as it:
        names = ("bootstrap_servers", "topic_prefix", "partitions", "session_timeout", "connect_timeout")
        clients = Clients(Kafka(**{name: it.settings[f"kafka.{name}"] for name in names}), "test")
        watch, admin, times = HangWatch(clients), Admin(clients), iter(range(0, 10**6, 50))
        with it.stalled("crawldb", 2):
            assert [watch.problem(admin, next(times)) for _ in range(2)] == [None, None]
            assert f"hangs at offset 0 in partition 2 of {it.topic('crawldb')}" in watch.problem(admin, next(times))
        until(lambda: watch.problem(admin, next(times)) is None, "the abort is seen")
