"""Outages and retries, with real connections."""

import resource

import pytest

from devtools.crawlers import Embedded
from devtools.web import Reply, Web, page
from support.sites import pages_asked

pytestmark = pytest.mark.slow


def test_what_an_outage_cost_is_named_first_and_then_taken_up(crawler):
    it, back = crawler({"retry.max_outage": 1}), []

    def site(request):
        if request.target == "/":
            return page(*map(str, range(20))) if len(web.log) <= 2 or back else Reply(status=502)
        return page() if len(web.log) <= 7 or back else Reply(status=502)

    with Web(site) as web:
        job = {"id": "job", "seeds": web.origins}
        said = it.crawl(job=job).said
        assert "15 URLs are missing for a cause that may pass (15 host_unreachable)" in said
        back.append(len(pages_asked(web)))
        if isinstance(it, Embedded):
            assert said.index("are missing") < said.index("Finished")
            said = it.crawl(job=job).said
        else:
            assert "hostwise jobs retry job" in said
            said = it.run("jobs", "retry", "job", "--wait").stderr
    assert "missing" not in said
    assert len(pages_asked(web)) - back[0] == 15
    assert len(it.documents()) == 21


def test_few_file_descriptors_cost_no_attempt(tmp_path):
    with Web({"/": page("/a"), "/a": Reply("text", wait=0.2)}, hosts=150) as web, Embedded(tmp_path) as it:
        process = it.start(*web.origins)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (100, 100))
        process.finish()
        rows = it.urls().values()
    assert [(row["status"], row["attempts"]) for row in rows] == [("FETCHED", 1)] * 300
