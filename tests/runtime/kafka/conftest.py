from contextlib import ExitStack

import pytest

from devtools.cluster_under_test import ClusterUnderTest


@pytest.fixture
def start_cluster(broker, tmp_path):
    """Call it with the replicas to start, and any settings."""
    with ExitStack() as cleanup:

        def start(*replicas, settings=None):
            cluster = ClusterUnderTest(tmp_path, broker.address, settings, replicas=replicas)
            cleanup.callback(cluster.delete_topics)
            return cleanup.enter_context(cluster)

        yield start
