import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hostwise_config.jobs.loading import load_job_file
from hostwise_core.errors import InputError

SEED = "seeds:\n- url: https://example.org/\n"
BOMB = "metadata:\n  a0: &a0 [x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))


@pytest.fixture
def load(tmp_path):
    def run(text):
        (tmp_path / "job.yaml").write_text(text, "utf-8")
        return load_job_file(tmp_path / "job.yaml", {})

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: is empty"),
        ("https://example.org/", "goes after --seeds"),
        ("id: a", "seeds: a job needs at least one seed"),
        (SEED + "  time_limt: 3", ":3: seeds[0].time_limt: unknown key; did you mean `time_limit`?"),
        (SEED + "page_actions: [{use: a, parms: {}}]", ":3: page_actions[0].parms: unknown key; did you mean `params`"),
        (SEED + "  max_hops: 3", "belongs under `scope`"),
        (SEED + "password: hunter2", ":3: password: is not allowed here; it belongs on a seed"),
        (SEED + "- time_limit: 3", ":3: seeds[1].url: is required"),
        (SEED + "- htp://me:hunter2@example.org", ":3: seeds[1].url: '…@example.org' has the scheme htp"),
        (SEED + "scope:\n  blocks:\n  - {url_match: REGEX_MATCH, value: (}", ":5: scope.blocks[0]: not a valid regex"),
        (SEED + "scope: {max_hops: -1}", "scope.max_hops: cannot be negative"),
        (SEED + "priority: 0", "priority: expected greater than or equal to 0.001"),
        (SEED + "index_suffix: News", "index_suffix: expected up to 100 lower-case letters"),
        (SEED + "output_prefix: a/b", "output_prefix: expected up to 100 letters"),
        (SEED + "warcprox_meta: {warc-prefix: ../x}", "never a path"),
        (SEED + "warcprox_meta: {limits: {b/urls: 1}}", "limits.b/urls: expected BUCKET"),
        (SEED + 'headers: {X: "a\\r\\nhunter2"}', "headers.X: must be one line"),
        (SEED + "  password: [hunter2]", "password: expected text"),
        (SEED + "  password: *hunter2", ":3: `*` refers to an anchor"),
        (SEED + '  password: "hunter2', "not valid YAML"),
        (SEED + "- {url: example.net, password:hunter2}", "a colon and a space"),
        (SEED + "  proxy: me:hunter2@", "proxy: expected SCHEME"),
        (SEED + "  cookies: id=hunter2", "cookies: expected a cookies.txt"),
        (SEED + "  cookies: none.txt", "none.txt: cannot be read"),
        ("seeds:\n\t- example.org", "not tabs"),
        ("id:\xa0a\n" + SEED, "line 1 has a no-break space"),
        ("```yaml\n" + SEED, "Markdown fence"),
        (SEED + "metadata: !!python/object/apply:os.getcwd []", "metadata: expected keys"),
        (SEED + "---\n" + SEED, ":3: a second YAML document"),
        ("metadata: " + "[" * 60 + "]" * 60, "nested more than"),
        (BOMB, "aliases expand"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_name_line_and_key_and_no_password(load, text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)


def test_all_errors_come_at_once(load):
    with pytest.raises(InputError, match=r":3: render: .*\n.*:4: delay: "):
        load(SEED + "render: yes\ndelay: soon")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("- example.org/a/index.html", "pages beside it are out of scope"),
        ("- ftp://example.org/", "ftp links are never in scope"),
        ("  username: me", "username: has no effect"),
        ("  video_capture: off please", "all video is captured"),
        ("  video_capture: DISABLE_YTDLP_CAPTURE\nrender: never", "no effect without rendering"),
        ("  url: example.net", "replaces the same key on line 2"),
        ("max_claimed_sites: 0", "0 means no limit"),
        ("warcprox_meta: {warc_prefix: a}", "did you mean `warc-prefix`"),
        ("warcprox_meta: {limits: {b/total/urls: 1}}", "never enforced"),
        ("warcprox_meta: {stats: {buckets: [b]}, limits: {'b:x.example/total/urls': 1}}", "tally-domains"),
        ("scope: {surt: '+http://(org,'}", "plus sign"),
        ("scope: {blocks: [{}]}", "matches every URL"),
        ("scope: {blocks: [domain: Example.org]}", "write example.org"),
        ("scope: {blocks: [domain: '*.example.org']}", "no wildcards"),
        ("scope: {blocks: [domain: 'https://example.org/']}", "not a URL"),
        ("scope: {blocks: [surt: 'org,example)/']}", "a SURT looks like"),
        ("scope: {blocks: [surt: 'http://(org,example)/']}", "a SURT looks like"),
        ("scope: {blocks: [ssurt: 'org,example,//:https']}", "an SSURT looks like"),
        ("scope: {blocks: [regex: '\\.pdf$']}", "whole URL"),
        ("scope: {blocks: [substring: '?b=1&a=']}", "sorted"),
        ("scope: {blocks: [substring: café]}", "percent-encoded"),
    ],
)
def test_likely_mistakes(load, text, warning):
    (found,) = load(SEED + text).warnings
    assert "job.yaml:3: " in found and warning in found


def test_sound_rules_get_no_warning(load):
    rules = [
        {"ssurt": "org,example,//8443:"}, {"ssurt": "203.0.113."}, {"surt": "https://(org,example,lib"},
        {"surt": "http://(org,example,:81)/a,b)"}, {"domain": "[2001:db8::1]"}, {"regex": "(?i).*\\.zip"},
        {"regex": "^https?://x/.*"}, {"substring": "lang=en&page="}, {"substring": "%C3%A9%20"},
    ]  # fmt: skip
    assert load(json.dumps({"seeds": ["example.org"], "scope": {"accepts": rules}})).warnings == []


def test_anchors_dates_and_text_that_looks_like_a_number(load):
    job = load(
        "id: 2026-03-14\nmetadata: {seen: 2026-01-15T09:00:00Z, n: 010}\nseeds:\n"
        "- &first {url: example.org, username: no, password: 0012345, headers: {DNT: 1}}\n"
        "- {<<: *first, url: example.net}"
    )
    seed = job.spec.seeds[1]
    assert (job.spec.id, seed.url) == ("2026-03-14", "https://example.net/")
    assert (seed.settings.username, seed.settings.password, seed.settings.headers) == ("no", "0012345", {"DNT": "1"})
    assert json.loads(json.dumps(job.document))["metadata"] == {"seen": "2026-01-15T09:00:00Z", "n": 8}


def test_json_that_is_not_yaml(load):
    assert load(json.dumps({"seeds": ["example.org"], "metadata": {"a": "😀"}})).spec.settings.metadata == {"a": "😀"}


def test_a_cookie_file_is_read_in(load, tmp_path):
    (tmp_path / "c.txt").write_text("# Netscape\n#HttpOnly_.example.org\tTRUE\t/\tTRUE\t0\tid\tv\n")
    job = load(SEED + "cookies: c.txt")
    (cookie,) = job.spec.settings.cookies
    assert (cookie.domain, cookie.subdomains, cookie.secure, cookie.expires) == ("example.org", True, True, None)
    assert job.document["cookies"][0]["value"] == "v"


KEYS = "id url scope blocks accepts surt regex value url_match warcprox_meta stats buckets limits headers cookies proxy"
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 1.5, "", "a", "[", "REGEX_MATCH", "example.org"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([*KEYS.split(), "seeds", "basic_auth", "time_limit"]), VALUES)
def test_any_shape_loads_or_names_its_file(load, key, value):
    try:
        assert load(json.dumps({"seeds": ["example.org"], key: value})).spec.seeds
    except InputError as error:
        assert "job.yaml" in str(error)


def test_a_bucket_may_be_named_by_a_number(load):
    job = load(SEED + "warcprox_meta: {stats: {buckets: [2024]}, limits: {2024/total/urls: 5}}")
    assert ([bucket.name for bucket in job.spec.settings.archive.buckets], job.warnings) == (["2024"], [])
