"""Limits and claims hold across two replicas of every service."""

from itertools import accumulate

import pytest

from devtools.cluster_under_test import ClusterUnderTest
from devtools.growing_sites import GrowingSites
from devtools.web import Web, page

DELAY = 0.1


@pytest.fixture(scope="module")
def it(broker, tmp_path_factory):
    settings = {"politeness.delay": DELAY, "kafka.partitions": 4}
    with ClusterUnderTest(
        tmp_path_factory.mktemp("cluster"), broker.address, settings, replicas=("all", "all-2")
    ) as running:
        for service in ("status", "frontier", "fetcher", "parser", "archiver"):
            running.wait_until_shared(service)
        yield running


def test_a_time_limit_ends_every_seed(it):
    with GrowingSites(6) as web:
        job = it.submit(*web.seeds, time_limit=600)
        web.wait_for_progress(2)  # only now is it known how much time a busy machine needs
        limit = it.api(f"jobs/{job}/progress")["elapsed"] + 3
        it.run("jobs", "update", job, "--job", it.job_file({"time_limit": limit}))
        report = it.finished(job)
    assert report["elapsed"] >= limit
    assert {report["reason"], *(seed["reason"] for seed in report["seeds"])} == {"time_limit"}
    assert {request.headers["User-Agent"] for request in web.log} == {"all", "all-2"}
    assert report["counts"]["set_aside"].keys() == {"time_limit"}


def test_a_size_limit_counts_what_both_archivers_wrote(it):
    meta = {"stats": {"buckets": ["all-six"]}, "limits": {"all-six/total/urls": 60}}
    with GrowingSites(6) as web:
        report = it.finished(it.submit(*web.seeds, warcprox_meta=meta))
    assert report["reason"] == "size_limit"
    assert 60 <= report["buckets"]["all-six"]["total/urls"] == len(web.log) <= 60 + 6 * 3 / DELAY


def test_claims_bound_the_sites_that_are_crawled_at_once(it):
    with Web(lambda _: page(*"abcd"), hosts=6) as web:
        report = it.finished(it.submit(*web.origins, max_claimed_sites=2))
    assert report["counts"]["statuses"] == {"FETCHED": 30}
    visits = [[request.start for request in web.log if request.address == address] for address in web.addresses]
    changes = sorted(change for times in visits for change in ((min(times), 1), (max(times), -1)))
    assert max(accumulate(step for _, step in changes)) <= 2
