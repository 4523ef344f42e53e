"""Filters and pages of URLs, and a job's files."""

import os
import time
from urllib.parse import quote

import pytest

from hostwise_archiver.sinks import names
from hostwise_core.files import Folder
from hostwise_schemas.crawldb import UrlRecord
from hostwise_schemas.lineage import Route

SEED = "https://a.example/"
RECORDS = {
    "https://a.example/": {"status": "FETCHED", "reason": "ok"},
    "https://a.example/caf%C3%A9": {"status": "ERROR", "reason": "timeout"},
    "https://a.example/private": {"status": "ERROR", "reason": "robots_denied"},
    "https://ba.example/": {"parked": "page_limit"},
    "https://www.a.example/": {"pending": True},
}


@pytest.fixture
def api(serve):
    client = serve()
    for job in ("one", "two"):
        client.ok("POST", "/api/jobs", {"job": {"id": job}, "seeds": [SEED]})
    client.access.records = [
        UrlRecord(job="one", url=url, routes=(Route(seed=SEED),), **{"pending": False} | fields)
        for url, fields in RECORDS.items()
    ]
    return client


def test_urls_are_filtered_and_paged(api):
    for query, wanted in {
        "status=ERROR": [1, 2],
        "status=failed": [1],
        "status=refused,waiting": [2, 4],
        "status=set_aside&reason=page_limit": [3],
        "host=A.example": [0, 1, 2, 4],
        f"search={quote('CAFÉ')}": [1],
        "limit=2": [0, 1],
        f"limit={'0' * 5000}2": [0, 1],
        f"limit=2&host=a.example&after={quote('https://a.example/caf%C3%A9')}": [2, 4],
    }.items():
        assert [list(RECORDS).index(row["url"]) for row in api.ok("GET", f"/api/urls?job=one&{query}")] == wanted, query
    for query in ("status=DONE", "limit=0", "limit=-1", "limit=many", "after=x", "host=a%20b"):
        assert api.send("GET", f"/api/urls?{query}").status == 400, query


def test_a_job_has_only_its_own_files_and_they_are_never_shown_as_pages(api):
    folder = api.access.output
    (folder / "log").mkdir()
    (folder / "state").mkdir()
    closed, unclosed, other = (
        names.lines_name("log", names.new_stem(job, job, "0", time.time() + at))
        for job, at in (("one", 1), ("one", 2), ("two", 3))
    )
    (folder / closed).write_text("<script>1</script>\n")
    (folder / f"{unclosed}.open").write_text("whole\nhalf a li")
    (folder / other).write_text("another job's\n")
    (folder / closed.replace("log/", "state/")).write_text("not output")
    assert [each["name"] for each in api.ok("GET", "/api/jobs/one/files")] == [closed]
    answer = api.send("GET", f"/api/jobs/one/files/{closed}")
    assert (answer.value, answer.headers["Content-Type"]) == (b"<script>1</script>\n", "application/octet-stream")
    assert answer.headers["Content-Disposition"].startswith("attachment")
    for name in (other, unclosed, f"{unclosed}.open", closed.replace("log/", "state/"), "log/..%2Fstate%2Fformat"):
        assert api.send("GET", f"/api/jobs/one/files/{name}").status == 404, name
    assert api.ok("GET", "/api/jobs/one/downloads/log.jsonl") == b"<script>1</script>\nwhole\n"


def test_serving_one_file_lists_no_folder(api, monkeypatch):
    there, gone = (names.documents_name(names.new_stem("one", "one", "0", time.time() + at)) for at in (1, 2))
    Folder(api.access.output).put_bytes(there, b"text")
    monkeypatch.setattr(Folder, "list", None)
    assert api.ok("GET", f"/api/jobs/one/files/{there}") == b"text"
    for name in (gone, gone.replace("/", "/" + "long" * 100)):
        assert api.send("GET", f"/api/jobs/one/files/{name}").status == 404


def test_a_job_does_not_get_the_files_of_a_deleted_one_with_its_id(api):
    (api.access.output / "documents").mkdir()
    now, found = time.time() + 1, {}
    for text, begun, written in (("old", 1, 2), ("slow archiver", 3, now), ("slow store", now, 4)):
        found[text] = name = names.documents_name(names.new_stem("one", "one", "0", begun))
        (api.access.output / name).write_text(f"{text}\n")
        os.utime(api.access.output / name, (written, written))
    assert api.send("GET", f"/api/jobs/one/files/{found.pop('old')}").status == 404
    assert [each["name"] for each in api.ok("GET", "/api/jobs/one/files")] == list(found.values())
    assert api.ok("GET", "/api/jobs/one/downloads/documents.jsonl") == b"slow archiver\nslow store\n"


def test_an_exported_job_takes_no_seeds_or_changes_until_it_is_taken_back(api):
    for action, status in (("hand_over", 409), ("take_back", 200)):
        api.ok("POST", f"/api/jobs/one/{action}")
        assert api.send("POST", "/api/jobs/one/seeds", {"seeds": ["https://late.example/"]}).status == status
        assert api.send("PUT", "/api/jobs/one", {"max_pages": 5}).status == status


def test_a_form_can_carry_the_token_only_to_a_download(serve):
    api = serve(token="sesame")
    api.ok("POST", "/api/jobs", {"job": {"id": "one"}, "seeds": [SEED]})
    for path, token, status in (
        ("downloads/urls.csv", "sesame", 200),
        ("downloads/urls.csv", "x", 401),
        ("stop", "sesame", 401),
    ):
        assert api.send("POST", f"/api/jobs/one/{path}", f"token={token}", {"Authorization": ""}).status == status


def test_a_bad_exclusion_or_delay_is_refused(api):
    for method, path, body, named in (
        ("POST", "exclusions", {}, "needs one of"),
        ("POST", "exclusions", {"regex": "(a"}, "regex"),
        ("PUT", "delay", {"delay": 0}, "jobs.allow"),
        ("PUT", "delay", {"delay": -1}, "delay"),
    ):
        answer = api.send(method, f"/api/jobs/one/{path}", body)
        assert (answer.status, named in answer.value["error"]) == (400, True), answer.value
    assert api.send("DELETE", "/api/jobs/one/exclusions?domain=a.example").status == 404
