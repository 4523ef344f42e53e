"""`hostwise jobs` on a job that is under way."""

import json
import time

import pytest

from devtools.crawlers import until
from devtools.web import Web, page
from hostwise_control.jobs.seeding import REPORTED_SEEDS
from support.sites import pages_asked

pytestmark = pytest.mark.slow

LONGEST_HALT = 3


def site(request):
    """Many pages wait under /old/. The endless chain under /new/ is at first out of scope."""
    if request.target == "/old/":
        return page(*(f"/old/{number}" for number in range(2000)))
    if request.target.startswith("/new/"):
        return page(f"/new/{int(request.target[5:] or 0) + 1}")
    return page()


def test_a_job_is_paused_updated_resumed_and_stopped(crawler):
    it = crawler({"politeness.delay": 0.1})
    with Web(site) as web:
        origin = web.origins[0]
        job = {"id": "steered", "seeds": [f"{origin}/old/"]}
        process = it.start(job=job)
        until(lambda: len(web.log) > 5, "the crawl is under way")

        assert "PAUSED" in it.run("jobs", "pause", "steered").stderr
        time.sleep(LONGEST_HALT)
        (listed,) = map(json.loads, it.run("jobs").stdout.splitlines())
        assert (listed["id"], listed["paused"], listed["elapsed"]) == ("steered", True, it.show("steered")["elapsed"])
        asked = len(web.log)  # Only now, since a crawler that stalled through the sleep has had to answer twice.
        waiting = next(url for url, row in it.urls().items() if row["status"] == "DISCOVERED")
        assert "resumed" in it.explain(waiting)["text"]
        edited = job | {"seeds": [f"{origin}/old/", f"{origin}/new/"], "scope": {"blocks": [{"regex": r".*/old/\d+"}]}}
        it.run("jobs", "update", "steered", "--job", it.job_file(edited))
        assert len(web.log) == asked

        it.run("jobs", "resume", "steered")
        until(lambda: "/new/3" in web.targets(), "the added seed is crawled")
        it.run("jobs", "stop", "steered")
        process.finish()
    assert not [request for request in web.log[asked:] if request.target.startswith("/old/")]
    assert len(pages_asked(web)) == len(set(pages_asked(web)))
    report = it.show("steered")
    assert (report["state"], report["reason"], report["counts"]["pending"]) == ("FINISHED", "stopped", 0)
    assert (answer := it.explain(waiting))["state"] == "set_aside"
    assert answer["reason"] == "scope_block"
    assert it.archived() >= {f"{origin}/old/", f"{origin}/new/2"}
    assert "has been stopped" in it.run("jobs", "resume", "steered", status=2).stderr
    assert "there is no job" in it.run("jobs", "show", "other", status=2).stderr


def test_an_update_limits_a_seed_late_in_a_long_list_and_warns_of_a_wider_scope(crawler):
    it = crawler({"politeness.delay": 0.1})
    with Web(site) as web:
        origin = web.origins[0]
        unfetched = [f"{origin}/blocked/{number}" for number in range(REPORTED_SEEDS)]
        job = {"id": "long", "warcprox_meta": {"blocks": [{"substring": "/blocked/"}]}}
        process = it.start(job=job | {"seeds": [*unfetched, f"{origin}/new/"]})
        until(lambda: "/new/2" in web.targets(), "the last seed is under way")
        it.run("jobs", "pause", "long")
        limit = len(pages_asked(web)) + 10
        edited = job | {"max_pages": limit, "scope": {"max_hops_off": 1}}
        assert "not read again" in it.run("jobs", "update", "long", "--job", it.job_file(edited)).stderr
        it.run("jobs", "resume", "long")
        process.finish()
    assert (len(pages_asked(web)), it.show("long")["reason"]) == (limit, "page_limit")
