import subprocess
import sys
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hostwise_config.settings import Settings
from hostwise_config.settings.crawling import Override, Politeness
from hostwise_config.settings.display import settings_as_yaml
from hostwise_config.settings.keys import dotted_fields
from hostwise_config.settings_loading import load_settings, settings_from
from hostwise_core.errors import InputError


def test_later_sources_win(load):
    found = load(
        {"a.yaml": "retry: {delay: 1, max_attempts: 1, dead_after: 1, max_backoff: 1}", "b.yaml": "retry.delay: 2"},
        "retry.dead_after=4",
        HOSTWISE_RETRY__MAX_ATTEMPTS="3",
        HOSTWISE_RETRY__DEAD_AFTER="3",
    ).retry
    assert (found.max_backoff, found.delay, found.max_attempts, found.dead_after) == (1, 2, 3, 4)


def test_maps_merge_and_lists_replace(load):
    found = load({"a.yaml": "dns.hosts: {a: null}\nrobots.agents: [a]"}, 'dns.hosts={"*": null}', "robots.agents=[b]")
    assert (found.dns.hosts, found.robots.agents) == ({"a": None, "*": None}, ("b",))


@pytest.mark.parametrize(
    ("assignment", "key", "expected"),
    [
        ("politeness.delay = 2m", "politeness.delay", 120),
        ("politeness.connections=010", "politeness.connections", 10),
        ("robots.obey_file=no", "robots.obey_file", False),
        ("dns.hosts.example.org=127.0.0.1", "dns.hosts", {"example.org": "127.0.0.1"}),
        ("dns.hosts.*=null", "dns.hosts", {"*": None}),
        ("kafka.properties.linger.ms=5", "kafka.properties", {"linger.ms": 5}),
        ("kafka.topic_prefix=1.10", "kafka.topic_prefix", "1.10"),
        ("politeness.overrides.a.org.delay=2", "politeness.overrides", {"a.org": Override(delay=2)}),
        ("politeness.overrides.a.org={delay: 2}", "politeness.overrides", {"a.org": Override(delay=2)}),
        ("defaults.warcprox_meta.warc-prefix=2026", "defaults", {"warcprox_meta": {"warc-prefix": "2026"}}),
        ("defaults.scope.max_hops=2", "defaults", {"scope": {"max_hops": 2}}),
        ("defaults.metadata.http.accept=*/*", "defaults", {"metadata": {"http.accept": "*/*"}}),
        ("http.user_agent=bot (see: a) #1", "http.user_agent", "bot (see: a) #1"),
        ('http.user_agent="\\ud83d\\ude00"', "http.user_agent", "😀"),
        ("http.allow_networks=10.0.0.0/8", "http.allow_networks", ("10.0.0.0/8",)),
        ("api.token=", "api.token", None),
        ("metrics.port=0", "metrics.port", 0),
    ],
)
def test_assignments(load, assignment, key, expected):
    assert attrgetter(key)(load({}, assignment)) == expected


@pytest.mark.parametrize("text", ["0123", "no", "1e3", "1.50", "12:30", "2026-01-01", "0x1F", "a=b", "True"])
def test_text_is_taken_as_typed(load, text):
    for found in (
        load({}, f"api.token={text}"),
        load(HOSTWISE_API__TOKEN=text),
        load({"a.yaml": f"api:\n  token: {text}"}),
    ):
        assert found.api.token.get_secret_value() == text


def test_variables_reach_nested_keys_and_take_yaml(load):
    found = load(HOSTWISE_SCHEDULE__ADAPTIVE__MIN="1m", HOSTWISE_JOBS__ALLOW="[delay, proxy]")
    assert (found.schedule.adaptive.min, found.jobs.allow) == (60, ("delay", "proxy"))


def test_other_variables_are_not_ours(load):
    assert load(HOSTWISE="x", HOSTWISE_CONTROL_PORT="tcp://a:1", HOSTWISE_API="x", HOSTWISE_API_PORT="x") == Settings()


CLEAN = "politeness:\n  delay: 2\nhttp:\n  user_agent: café\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n", "  \r\n\r\n"),
        f"---\n# note\n{CLEAN}retry:\n  # delay: 1\nplugins:\n  url_filters:\n---\n",
        "politeness: {delay: '2'}\npoliteness: {connections: 1}\nhttp.user_agent: \"café\"",
        "retry: &a {}\npoliteness: {<<: [{delay: 2}, {delay: 3}, *a]}\nhttp.user_agent: café",
        {"politeness.delay": 2, "http": {"user_agent": "café"}},
    ],
)
def test_files_as_people_save_them(load, content):
    assert load({"a.yaml": content}) == load({"a.yaml": CLEAN})


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\npoliteness:\n  dealy: 2", r"a.yaml, line 3: unknown key politeness.dealy. The nearest is politeness.delay"),
        ("politness: {delay: 2}", "nearest is politeness.delay$"),
        ("fetcher: {user-agent: a}", "nearest is http.user_agent"),
        ("politeness.delay.x: 2", "nearest is politeness.delay"),
        ("plugins.stages: [{use: a, parms: {}}]", r"nearest is plugins.stages\[0\].params"),
        ("plugins.stages: [{params: {}}]", r"plugins.stages\[0\]: use is missing"),
        ("politeness:\n  delay: soon", "a.yaml, line 2: politeness.delay: expected a time"),
        ("politeness.queue_mode: x", "expected 'host', 'domain' or 'ip', not 'x'"),
        ("politeness.connections: true", "politeness.connections: expected"),
        ("politeness: 2", "politeness: expected keys and values"),
        ("http.max_header_size: 0", "expected greater than 0"),
        ("kafka.max_message_size: 0kB", "expected greater than 0"),
        ("kafka.session_timeout: 0s", "expected greater than 0"),
        ("politeness:\n\tdelay: 2", "line 2: not valid YAML: it is indented with a tab"),
        ("politeness.delay=2", "expected settings as YAML"),
        ("defaults:\n  embed: false", "a.yaml, line 2: defaults.embed: .*embeds"),
        ("defaults.scope.blocks: [{regex: (}]", "a.yaml, line 1: defaults.scope.blocks.0..regex: not a valid regex"),
        ("```yaml\nretry.delay: 1\n```", "line 1: .*Markdown fence"),
        ('{\n// note\n"retry.delay": 1}', "line 2: .*a comment starts with #"),
        ("seeds: []", "job file"),
        ("log.level: info\n---\nlog.level: info", "line 3: a second YAML document"),
        ("log: !!python/name:os.getcwd", "tags are not read"),
        pytest.param("[" * 100_000, "nest", id="deep"),
        pytest.param(ALIAS_BOMB, "too large", id="aliases"),
    ],
)
def test_mistakes_are_named(load, content, expected):
    with pytest.raises(InputError, match=expected):
        load({"a.yaml": content})


def test_mistakes_name_their_source(load):
    with pytest.raises(InputError, match=r"^HOSTWISE_RETRY__DELAI: unknown key retry.delai"):
        load(HOSTWISE_RETRY__DELAI="1")
    with pytest.raises(InputError, match=r"^--set: retry.delay: "):
        load({"a.yaml": "retry.delay: 1"}, "retry.delay=-1")
    with pytest.raises(InputError, match=r"StormCrawler's name for politeness\.delay"):
        load({}, "fetcher.server.delay=1")
    with pytest.raises(InputError, match=r"gone\.yaml: cannot be read"):
        load_settings([Path("gone.yaml")])


@pytest.mark.parametrize(
    ("files", "assignments"),
    [
        ({}, ["api.token hunter2"]),
        ({}, ["api.token:hunter2=="]),
        ({}, ["api.tokn=hunter2"]),
        ({}, ["api=hunter2"]),
        ({}, ["http.headers=Authorization hunter2"]),
        ({}, ["http.basic_auth=me:hunter2"]),
        ({}, ["output.object_store.endpoint=ftp://me:hunter2@a/"]),
        ({"a.yaml": "api.token: [hunter2]"}, []),
        ({"a.yaml": "api.token: 'hunter2"}, []),
        ({"a.yaml": "api.token: *hunter2"}, []),
        ({"a.yaml": "api: {token:hunter2}"}, []),
    ],
)
def test_errors_hold_no_secret(load, files, assignments):
    with pytest.raises(InputError) as caught:
        load(files, *assignments)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "assignment",
    [
        "api.token=hunter2",
        "api.url=https://me:hunter2@a/",
        "kafka.properties.sasl.password=hunter2",
        "kafka.properties.ssl.key.pem=hunter2",
        "kafka.properties.sasl.oauthbearer.config=hunter2",
        "proxy.url=http://me:hunter2@a:1",
        "browser.cdp_url=wss://a/?token=hunter2",
        "output.object_store.options.anything=hunter2",
        "http.headers.X-Mine=hunter2",
        "http.basic_auth=[{username: a, password: hunter2, hosts: [a]}]",
        "defaults.proxy=http://me:hunter2@x@a:1",
        "defaults.proxy=me:hunter2@a:1",
        "defaults.headers.Authorization=hunter2",
        "defaults.headers.X-Api-Key=hunter2",
        "defaults.cookies.a=hunter2",
        "defaults.basic_auth={username: a, password: hunter2}",
        'defaults.metadata={protocol.set-header: ["Authorization=hunter2"]}',
        "plugins.stages=[{use: a, params: {db: {apiKey: hunter2}}}]",
        "plugins.stages=[{use: a, params: {dsn: 'host=a password=hunter2'}}]",
    ],
)
def test_display_masks_secrets(load, assignment):
    assert "hunter2" not in settings_as_yaml(load({}, assignment))


def test_display_reads_back(load):
    found = load(
        {},
        "dns.hosts.auth.example.org=::1",
        "politeness.overrides.token.org.delay=0.00001",
        "http.user_agent=bot (mailto:me@example.org)",
        "plugins.parse_filters=[{use: xpath, params: {fields: {signature: //a/@b}}}]",
        "kafka.topic_prefix=010",
    )
    assert load({"a.yaml": settings_as_yaml(found)}) == found


def test_python_values():
    found = settings_from({"politeness": Politeness(delay=3), "politeness.min_gap": 1, "retry": {"delay": "1m"}})
    assert (found.politeness.delay, found.politeness.min_gap, found.retry.delay) == (3, 1, 60)
    assert settings_from({"output.path": Path("a")}).output.path == "a"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([key for key, _ in dotted_fields(Settings)]), st.text("{}[]:,'\"*&!-.#\n 01aen"))
def test_any_value_loads_and_shows_or_is_an_input_error(key, value):
    with suppress(InputError):
        assert settings_as_yaml(load_settings(assignments=[f"{key}={value}"], environ={}))


def test_start_up_imports_nothing_that_it_does_not_need(tmp_path):
    (tmp_path / "a.yaml").write_text("retry.delay: 1")
    code = (
        "import sys, pathlib; from hostwise_config.settings_loading import load_settings;"
        "load_settings([pathlib.Path('a.yaml')], ['retry.delay=2'], {}); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert {"hostwise_config.importers", "difflib", "lxml"}.isdisjoint(modules)
