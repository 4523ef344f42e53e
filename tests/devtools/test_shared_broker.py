"""Several users get one broker, which lasts until the last of them has left."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from confluent_kafka.admin import AdminClient

from devtools.ports import is_free
from devtools.shared_broker import shared_broker

pytestmark = pytest.mark.programs


def test_the_broker_outlasts_the_user_that_started_it(tmp_path):
    with ExitStack() as first, ThreadPoolExecutor() as pool:
        address = first.enter_context(shared_broker(tmp_path)).address
        with shared_broker(tmp_path) as second:
            leaving = pool.submit(first.close)
            assert second.address == address
            assert AdminClient({"bootstrap.servers": address}).list_topics(timeout=60).brokers
            assert not leaving.done()
    assert is_free(int(address.rpartition(":")[2]))
