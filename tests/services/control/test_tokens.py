"""Tokens that may only read, or steer only their own jobs."""

import re

import pytest
from prometheus_client import REGISTRY
from pydantic import ValidationError

from hostwise_config.settings.cluster import Api as ApiSettings
from hostwise_control import metrics
from hostwise_control.api import endpoints
from hostwise_schemas.progress import Heartbeat, RecentError
from support.api import Api

ACCESS = {"wall": "read", "news": "own", "shop": "own"}
TOKENS = {name: {"token": f"{name}-secret", "access": access} for name, access in ACCESS.items()}


@pytest.fixture
def admin(serve):
    return serve(token="sesame", tokens=TOKENS)


def status(admin, name, method, target, body=None):
    headers = {"Authorization": f"Bearer {name}-secret"}
    return Api(admin.port).send(method, target, body=body, headers=headers).status


def start(admin, name, job, more=""):
    body = f'{{"job": {{"id": "{job}"}}, "seeds": ["http://a.test/"]{more}}}'.encode()
    return status(admin, name, "POST", "/api/jobs", body)


def allowed(admin, name, job):
    """The operations that are not refused for want of permission."""
    found = set()
    for each in endpoints.ALL:
        path = re.sub(r"{\w+}", "seal", each.path.replace("{job}", job)) + "?url=a" * ("url" in each.required)
        if status(admin, name, each.method, path, b"{}" if each.body else None) != 403:
            found.add(each.operation)
    return found


def test_a_read_only_token_changes_nothing(admin):
    assert start(admin, "news", "daily") == 200
    reads = {each.operation for each in endpoints.ALL if each.method == "GET"}
    assert allowed(admin, "wall", "daily") == reads - {"export"} | {"preview"}


def test_a_team_steers_and_reads_only_its_own_jobs(admin):
    assert start(admin, "news", "daily", ', "owner": "shop", "token": "once"') == 200
    assert admin.access.control.job("daily").owner == "news"
    assert allowed(admin, "shop", "daily") == {"jobs", "progress", "history", "overview", "preview", "submit"}
    assert status(admin, "shop", "GET", "/api/urls?job=daily") == 403
    assert start(admin, "shop", "mine") == 200
    assert status(admin, "shop", "GET", "/api/urls?job=mine&job=daily") == 400
    assert start(admin, "shop", "other", ', "token": "once"') == 409
    assert start(admin, "shop", "default") == 403
    assert status(admin, "news", "GET", "/api/urls?job=daily") == 200
    assert status(admin, "news", "POST", "/api/jobs/daily/pause") == 200
    assert admin.access.control.job("daily").paused
    assert status(admin, "news", "POST", "/api/jobs/daily/import", b"{}") == 403


@pytest.mark.parametrize(
    ("name", "seeds", "errors"),
    [("news", ["http://a.test/"], 1), ("wall", ["http://a.test/"], 1), ("shop", ["a.test"], 0)],
)
def test_a_team_sees_no_url_of_another_job(admin, name, seeds, errors):
    assert start(admin, "news", "daily") == 200
    control = admin.access.control
    error = RecentError(at=control.clock(), job="daily", url="http://a.test/private", reason="timeout")
    beat = Heartbeat(service="parser", replica="one", at=control.clock(), recent_errors=[error])
    control.progress.heartbeats["one"] = beat
    api = Api(admin.port, f"{name}-secret")
    overview = api.ok("GET", "/api/overview")
    reports = [*api.ok("GET", "/api/jobs"), api.ok("GET", "/api/jobs/daily/progress"), *overview["jobs"]]
    assert [job["first_seeds"] for job in reports if job["id"] == "daily"] == [seeds] * 3
    assert len(overview["errors"]) == errors


@pytest.mark.parametrize(("token", "cause"), [(None, "needs api.token"), ("news-secret", "must differ")])
def test_tokens_that_would_not_keep_anyone_out_are_refused(token, cause):
    with pytest.raises(ValidationError, match=cause):
        ApiSettings(token=token, tokens=TOKENS)


def test_only_so_many_jobs_get_metrics_of_their_own(admin):
    def names():
        (family,) = (each for each in REGISTRY.collect() if each.name == "hostwise_job_urls_pending")
        return {sample.labels["crawl"] for sample in family.samples}

    for number in range(53):
        assert start(admin, "news", f"job-{number}") == 200
    metrics.export(admin.access.control)
    assert names() == {"", *(f"job-{number}" for number in range(3, 53))}
    metrics.export(None)
    assert names() == set()
