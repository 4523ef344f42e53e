import pytest

from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.permissions import check_allowed
from hostwise_config.jobs.profiles import profile_of
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_schemas.job_file import JobFile

URL = "https://example.org/"


def merged(top, own, defaults=None):
    job = build_job(top | {"seeds": [{"url": URL} | own]}, defaults or {})
    return job.seeds[0].settings or job.settings


@pytest.mark.parametrize(
    ("top", "own", "field", "expected"),
    [
        ({"time_limit": "2h"}, {}, "time_limit", 7200),
        ({"time_limit": 60}, {"time_limit": 0}, "time_limit", None),
        ({"ignore_robots": True}, {"ignore_robots": False}, "ignore_robots", False),
        ({"metadata": {"a": {"b": 1}}}, {"metadata": {"a": {"c": 2}}}, "metadata", {"a": {"b": 1, "c": 2}}),
        ({"metadata": {"a": [1]}}, {"metadata": {"a": [2]}}, "metadata", {"a": [1, 2]}),
        ({"render": "never"}, {"password": "x"}, "render", "always"),
        ({}, {"scope": {"max_hops": 0}}, "sitemaps", False),
        ({"sitemaps": True}, {"scope": {"max_hops": 2}}, "sitemaps", True),
        ({"headers": {"A": "1", "B": "2"}}, {"headers": {"a": "3", "b": None}}, "headers", {"a": "3"}),
        ({}, {"video_capture": "disable"}, "video_capture", "ENABLE_VIDEO_CAPTURE"),
        ({"proxy": "localhost:8000"}, {}, "proxy", "http://localhost:8000"),
        ({"delay": 2}, {"delay": 0}, "delay", 0),
    ],
)  # fmt: skip
def test_inheritance(top, own, field, expected):
    assert getattr(merged(top, own), field) == expected


def test_warcprox_meta():
    top = {"warc-prefix": "job", "stats": {"buckets": ["j"]}, "limits": {"j/new/wire_bytes": "1MB", "j/total/urls": 5}}
    own = {
        "warc-prefix": "own",
        "captures-bucket": "old",
        "stats": {"buckets": ["s", {"bucket": "j", "tally-domains": ["CDN.example"]}]},
        "limits": {"j/total/urls": 0},
        "soft-limits": {"j:cdn.example/total/urls": 9, "__all__/total/urls": 7},
    }
    archive = merged({"warcprox_meta": top}, {"warcprox_meta": own}).archive
    assert (archive.prefix, archive.dedup_buckets) == ("own", {"old": "rw"})
    assert [(b.name, b.tally_domains) for b in archive.buckets] == [("j", ("cdn.example",)), ("s", ()), ("__all__", ())]
    assert [(limit.name, limit.hard) for limit in archive.limits] == [
        ("j/new/wire_bytes=1000000", True),
        ("j:cdn.example/total/urls=9", False),
        ("__all__/total/urls=7", False),
    ]
    assert archive.as_written["stats"]["buckets"][:2] == ["j", "s"]
    assert merged({"warcprox_meta": top}, {"warcprox_meta": None}).archive.prefix is None


def test_seeds():
    job = build_job(
        {"id": 7, "delay": 1, "seeds": ["EXAMPLE.org", {"url": URL, "delay": 1}, "me:p%40ss@example.net"]}, {}
    )
    assert [(seed.id, seed.exact) for seed in job.seeds] == [
        (URL, True),
        (f"{URL}#2", True),
        ("https://example.net/", True),
    ]
    assert (job.id, job.seeds[1].settings, job.seeds[2].settings.basic_auth.password) == ("7", None, "p@ss")


def test_a_seeds_credentials_and_cookies_replace_the_jobs():
    top = {"basic_auth": {"username": "a", "password": "b", "hosts": ["x.example"]}, "cookies": {"k": "1", "l": "2"}}
    settings = merged(top, {"basic_auth": "c:d", "cookies": {"k": "3"}})
    assert (settings.basic_auth.hosts, [cookie.value for cookie in settings.cookies]) == ((), ["3", "2"])


def test_an_empty_job_has_the_settings_of_a_minimal_one():
    assert build_job({}, {}, need_seeds=False).settings == merged({"embeds": True}, {})


def test_defaults_come_first():
    defaults = {"embeds": "false", "scope": {"max_hops": "2"}, "render": "auto"}
    settings = merged({"render": "always"}, {}, defaults)
    assert (settings.embeds, settings.scope.max_hops, settings.render) == (False, 2, "always")
    with pytest.raises(InputError, match=r"defaults\.embed: unknown key; did you mean `embeds`"):
        build_job({}, {"embed": False}, need_seeds=False)


@pytest.mark.parametrize("keys", [{"cookies": "cookies.txt"}, {"metadata": {"a": "\ud800"}}, {"seeds": []}])
def test_what_the_api_refuses(keys):
    with pytest.raises(InputError):
        build_job({"seeds": [URL]} | keys, {})


def test_the_json_schema_has_the_keys_as_written():
    schema = JobFile.model_json_schema()
    assert "warc-prefix" in schema["$defs"]["WarcproxMeta"]["properties"]
    assert schema["additionalProperties"] is False


def test_profiles():
    def profile(own):
        return profile_of(merged({"embeds": True}, own), merged({"embeds": True}, {}))

    counted = {"stats": {"buckets": ["b"]}, "limits": {"b/total/urls": 1}, "metadata": {"a": 1}}
    assert profile({"scope": {"max_hops": 1}, "delay": 3, "embeds": False, "warcprox_meta": counted}) == ""
    apart = [{"user_agent": "a"}, {"warcprox_meta": {"warc-prefix": "a"}}, {"cookies": {"a": 1}}, {"cookies": {"a": 2}}]
    assert len({"", *map(profile, apart)}) == 5
    assert profile({"basic_auth": "a:1"}) == profile({"basic_auth": "a:2"}) != profile({"basic_auth": "b:1"})


def test_permissions():
    loose = merged({}, {"ignore_robots": True, "delay": 0.5, "proxy": "proxy.example:1"})
    with pytest.raises(InputError, match=r"jobs\.allow does not list delay, proxy$"):
        check_allowed(loose, Settings())
    check_allowed(loose, Settings(jobs={"allow": ["ignore_robots", "proxy"]}, defaults={"delay": 0.5}))
    check_allowed(merged({}, {"delay": 5}), Settings(jobs={"allow": []}))
