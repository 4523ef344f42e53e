"""Every test here that takes `crawler` runs twice: embedded, and as services on a real broker."""

from contextlib import ExitStack

import pytest

from devtools.crawlers import Cluster, Embedded


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.programs)])
def crawler(request, tmp_path):
    """Call it with the settings, and any environment variables, that the crawl is to have."""
    with ExitStack() as cleanup:

        def make(settings=None, env=None):
            if request.param == "embedded":
                return cleanup.enter_context(Embedded(tmp_path, settings, env))
            cluster = Cluster(tmp_path, request.getfixturevalue("broker").address, settings, env)
            cleanup.callback(cluster.delete_topics)
            return cleanup.enter_context(cluster)

        yield make
