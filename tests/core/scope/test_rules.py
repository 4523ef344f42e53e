import io
import json
from pathlib import Path

import pytest

from hostwise_cli import job_checks
from hostwise_config.settings import Settings
from hostwise_core.scope.automatic import describe_prefix, redirected_prefixes, seed_prefixes
from hostwise_core.scope.rules import RuleSet, Scope
from hostwise_schemas.seed_settings import Rule, ScopeSettings

JOBS = [json.loads(line) for line in (Path(__file__).parent / "data/decisions.jsonl").read_text("utf-8").splitlines()]
HOME = "https://example.org/in/"


@pytest.fixture
def ask(tmp_path, monkeypatch, capsys):
    def run(job, lines):
        (tmp_path / "job.yaml").write_text(json.dumps(job))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
        job_checks.scope(tmp_path / "job.yaml", Settings())
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("case", JOBS, ids=lambda case: case["job"]["id"])
def test_decisions_are_brozzlers(case, ask):
    answers = ask(case["job"], map(json.dumps, case["links"]))
    assert [(a["url"], a["in_scope"]) for a in answers] == [(link["url"], link["in_scope"]) for link in case["links"]]


def test_every_line_gets_an_answer(ask):
    lines = ["example.org/in/a", "{broken", '{"url": "x", "hops": -1}', "no url", "mailto:a@example.org"]
    reasons = [answer["reason"] for answer in ask({"seeds": [HOME]}, lines)]
    assert reasons == ["ok", "invalid_url", "invalid_url", "invalid_url", "unsupported_scheme"]


def test_seeds_do_not_lend_each_other_scope(ask):
    other = "https://example.net/"
    lines = [json.dumps({"url": f"{other}a", "parent": parent}) for parent in (HOME, other, None)]
    assert [answer["in_scope"] for answer in ask({"scope": {}, "seeds": [HOME, other]}, lines)] == [False, True, True]


@pytest.mark.parametrize(
    ("url", "hops", "hops_off", "expected"),
    [
        (f"{HOME}a", 0, 1, (True, 0, "ok", "under the seed's URL")),
        (f"{HOME}cart", 0, 0, (False, 0, "scope_block", "scope.blocks {substring: cart}")),
        ("https://a.example.net/", 0, 1, (True, 0, "ok", "scope.accepts {domain: example.net}")),
        ("https://example.com/", 0, 0, (True, 1, "ok", "scope.max_hops_off is 1")),
        (f"{HOME}a", 3, 0, (False, 0, "max_hops", "scope.max_hops is 3")),
    ],
)
def test_the_deciding_rule_is_named(url, hops, hops_off, expected):
    rules = ScopeSettings(
        accepts=[Rule(domain="example.net")], blocks=[Rule(substring="cart")], max_hops=3, max_hops_off=1
    )
    assert Scope(rules).decide(url, seed_prefixes(HOME, exact=True), HOME, hops, hops_off) == expected


def test_the_first_rule_in_the_list_is_the_one_named():
    rules = RuleSet([Rule(domain="example.org"), Rule(substring="/"), Rule(domain="a.example.org")])
    assert rules.first_match("https://a.example.org/") == "{domain: example.org}"


@pytest.mark.parametrize(
    ("seed", "exact", "scope"),
    [
        ("https://example.org/docs/index.html?a=1", False, "https://example.org/docs/"),
        ("https://example.org/docs/index.html?a=1", True, "https://example.org/docs/index.html"),
        ("https://example.org/docs/3.11", False, "https://example.org/docs/3.11"),
        ("http://192.0.2.1:81/people/j.doe", False, "http://192.0.2.1:81/people/j.doe"),
        ("http://[2001:db8::1]/a.pdf", False, "http://[2001:db8::1]/"),
    ],
)
def test_automatic_scope(seed, exact, scope):
    assert [describe_prefix(prefix) for prefix in seed_prefixes(seed, exact=exact)] == [scope]


@pytest.mark.parametrize(
    ("chain", "added"),
    [
        (["http://example.org/a/b"], []),
        (["https://www.example.org/home/"], ["https://www.example.org/home/"]),
        (["https://example.org/b/"], ["https://example.org/a/", "https://example.org/b/"]),
        (["https://login.example.net/", "http://example.org/b/"], ["http://example.org/b/"]),
    ],
)
def test_a_seeds_last_redirect_widens_its_scope(chain, added):
    seed = "http://example.org/a/"
    prefixes = seed_prefixes(seed, exact=True)
    for target in chain:
        prefixes = redirected_prefixes(prefixes, seed, target, exact=True)
    assert [describe_prefix(prefix) for prefix in prefixes] == [seed, *added]
