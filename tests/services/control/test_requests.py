"""What the API makes of odd, wrong and oversized requests."""

import gzip
import http.client
import json
from urllib.parse import quote

import pytest

from devtools.ports import reserve_port
from hostwise_control.api.access import NotLeaderError
from hostwise_core.errors import HostwiseError
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route

SEED = "https://site.example/"


def test_any_printable_id_names_its_own_job(serve):
    api = serve()
    ids = ["two words", "a/b", "a%2Fb", "100%", "a/pause", "../x", "día 日本 🕷", "{x}", "a?b#c&d=e+f", "<b>", "a;b"]
    for job in ids:
        api.ok("POST", "/api/jobs", {"job": {"id": job}, "seeds": [SEED]})
    for job in ids:
        escaped = quote(job, safe="")
        assert api.ok("GET", f"/api/jobs/{escaped}")["id"] == job
        paused = api.ok("POST", f"/api/jobs/{escaped}/pause")
        assert (paused["id"], paused["paused"]) == (job, True)
        assert [each["job"] for each in api.ok("GET", f"/api/explain?url={SEED}&job={escaped}")] == [job]


MISTAKES = [
    ("POST", "/api/jobs", b"", 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs", b'{"seeds": [', 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs", b"\xff\xfe", 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs", b'{"job": {"id": "\\ud800"}}', 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs", b'{"job": ' + b'{"a":' * 5000, 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs", [SEED], 400, "the body: Input should be an object"),
    ("POST", "/api/jobs", {}, 400, "seeds: a job needs at least one"),
    ("POST", "/api/jobs", {"seed": SEED}, 400, "seed: Extra inputs"),
    ("POST", "/api/jobs", {"seeds": SEED}, 400, "seeds: Input should be a valid array"),
    ("POST", "/api/jobs", {"seeds": [SEED, 7]}, 400, "seeds[1]: Input should be a valid string"),
    ("POST", "/api/jobs", {"seeds": [{"uri": SEED}]}, 400, "seeds[0].url: Field required"),
    ("POST", "/api/jobs", {"seeds": [SEED, "http://"]}, 400, "seeds[1]: "),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"time_limit": "soon"}}, 400, "time_limit"),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"cookies": "cookies.txt"}}, 400, "cookies"),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"proxy": "http://proxy.example:3128"}}, 400, "jobs.allow"),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"id": "a\tb"}}, 400, "id: "),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"id": ".."}}, 400, "id: "),
    ("POST", "/api/jobs", {"seeds": [SEED], "job": {"id": "one"}}, 409, "exists already"),
    ("PUT", "/api/jobs/one", {"id": "two"}, 400, "'two'"),
    ("PUT", "/api/jobs/one", b"id: one", 400, "the body: Invalid JSON"),
    ("POST", "/api/jobs/one/seeds", {}, 400, "seeds: Field required"),
    ("POST", "/api/jobs/one/create", None, 400, "pause, resume, stop, open, seal"),
    ("DELETE", "/api/jobs/one", None, 409, "Stop it first"),
    ("GET", "/api/jobs/two", None, 404, "no job 'two'"),
    ("GET", "/api/jobs/%ff%00", None, 404, "no job"),
    ("POST", "/api/jobs/two/stop", None, 404, "no job 'two'"),
    ("GET", "/api/urls?job=two", None, 404, "no job 'two'"),
    ("GET", "/api/urls?jobs=one", None, 400, "after, limit, not 'jobs'"),
    ("GET", "/api/explain", None, 400, "needs url"),
    ("GET", "/api/explain?url=", None, 400, "needs url"),
    ("GET", "/api/explain?url=http://", None, 400, "http://"),
    ("GET", "/api/nothing", None, 404, "/api/openapi.json"),
    ("GET", "/app.js/../api.py", None, 404, "no such route"),
    ("GET", "/api/jobs/one/pause", None, 405, "takes POST, not GET"),
]


def test_a_mistake_is_named_and_changes_nothing(serve):
    api = serve()
    api.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    before = dict(api.access.control.registry.jobs)
    for method, target, body, status, named in MISTAKES:
        answer = api.send(method, target, body)
        assert (answer.status, named in answer.value["error"]) == (status, True), (method, target, answer.value)
    assert api.access.control.registry.jobs == before


def test_a_url_that_is_too_long_to_crawl_can_be_explained(serve):
    api = serve()
    api.ok("POST", "/api/jobs", {"seeds": [SEED]})
    assert api.ok("GET", f"/api/explain?url={SEED}{'x' * 20_000}")[0]["reason"] == "url_too_long"


def test_a_repeated_submission_gets_the_same_job(serve):
    api = serve()
    first, second = (api.ok("POST", "/api/jobs", {"seeds": [SEED], "token": "once"}) for _ in range(2))
    assert [job["id"] for job in api.ok("GET", "/api/jobs")] == [first["id"]] == [second["id"]]


def test_the_size_limit_holds_however_the_body_is_sent(serve):
    api = serve(max_request_size=2000)
    fits, large = (json.dumps({"seeds": [SEED]}).ljust(size).encode() for size in (1999, 2001))
    assert api.send("POST", "/api/jobs", fits).status == 200
    for body, headers in [(large, {}), (iter([large]), {}), (gzip.compress(large), {"Content-Encoding": "gzip"})]:
        answer = api.send("POST", "/api/jobs", body, headers)
        assert (answer.status, "api.max_request_size (2000 bytes)" in answer.value["error"]) == (413, True)


def test_a_body_that_is_not_in_its_encoding_is_a_mistake(serve):
    assert serve().send("POST", "/api/jobs", b"not gzip at all", {"Content-Encoding": "gzip"}).status == 400


def test_a_fault_in_control_is_logged_and_not_shown(serve, caplog):
    api = serve()
    api.access.failure = KeyError("inner detail")
    answer = api.send("GET", "/api/jobs")
    assert (answer.status, "inner detail" in answer.value["error"], "inner detail" in caplog.text) == (500, False, True)


@pytest.mark.parametrize("failure", [HostwiseError("the broker has gone"), KeyError("a fault")])
def test_a_listing_that_breaks_off_cannot_be_taken_for_a_whole_one(serve, failure):
    def records():
        route = Route(seed=SEED, prefixes=())
        yield from [UrlRecord(job="one", url=SEED, routes=(route,), discovered_at=0)] * 2500
        raise failure

    api = serve()
    api.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    api.access.records = records()
    with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
        api.send("GET", "/api/urls")


def test_a_replica_that_stands_by_passes_requests_to_the_leader(serve):
    leader, standby = serve(token="sésame"), serve(token="sésame")
    standby.access.failure = NotLeaderError(leader.url)
    standby.ok("POST", "/api/jobs", {"job": {"id": "a/b %"}, "seeds": [SEED]})
    assert standby.ok("GET", "/api/jobs/a%2Fb%20%25")["id"] == leader.ok("GET", "/api/jobs")[0]["id"] == "a/b %"
    assert standby.send("GET", "/api/jobs/other").status == 404

    leader.access.failure = NotLeaderError(standby.url)  # each believes that the other leads
    assert standby.send("GET", "/api/jobs").status == 503
    standby.access.failure = NotLeaderError(f"http://127.0.0.1:{reserve_port()}")
    assert "does not answer" in standby.send("GET", "/api/jobs").value["error"]
