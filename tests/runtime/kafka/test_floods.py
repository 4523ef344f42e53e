"""More links arrive at once than status may hold as records."""

from collections import Counter

from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import until
from devtools.web import Web
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import wire
from hostwise_schemas.crawldb import Links, UrlRecord


def test_a_flood_of_links_is_recorded_whole_in_bounded_transactions(broker, tmp_path):
    with ClusterUnderTest(tmp_path, broker.address, replicas=("control", "status")) as it, Web({}) as web:
        job, partition = it.submit(*web.origins), it.partition_of(web.addresses[0])

        def records():
            messages = (wire.decode(Topic.CRAWLDB, each.value()) for each in it.read("crawldb"))
            return [each for each in messages if isinstance(each, UrlRecord)]

        (seed,) = until(records, "the seed is recorded")
        batches = ([f"{seed.url}{batch}/{number}" for number in range(1000)] for batch in range(30))
        flood = [wire.encode(Links(job=job, profile=seed.profile, route=seed.routes[0], urls=urls)) for urls in batches]
        with it.stalled("status", partition):
            it.produce("status", *flood, partition=partition)
        until(lambda: it.counts(job)["statuses"] == {"DISCOVERED": 30_001}, "every link is recorded", limit=200)
        offsets = [each.offset() for each in it.read("crawldb") if each.partition() == partition]
    # The mark that ends a transaction takes an offset, so the difference is the same within one.
    sizes = Counter(offset - number for number, offset in enumerate(offsets))
    assert max(sizes.values()) < 22_000
