"""Exclusions and block rules that come while a job runs."""

import pytest

from hostwise_control.jobs import adjustments
from hostwise_core.errors import InputError
from hostwise_frontier import new_blocks
from hostwise_schemas.api import Exclusion
from hostwise_schemas.seed_settings import Rule
from support.fake_web import FakeWeb, star

A, B = "http://a.test/", "http://b.test/"


@pytest.fixture
def paused(simulate, monkeypatch):
    monkeypatch.setattr(new_blocks, "_STEP", 7)
    sim = simulate(FakeWeb(star("a.test", 30), star("b.test", 30)))
    sim.submit(A, B)
    sim.run(5)
    sim.control.pause("job")
    sim.run(5)
    return sim


def waiting(sim):
    return {url for url, record in sim.records().items() if record.pending}


@pytest.mark.parametrize("reason", ["excluded", "scope_block"])
def test_a_paused_job_shows_at_once_that_a_rule_was_taken(paused, reason):
    before = waiting(paused)
    if reason == "excluded":
        adjustments.exclude(paused.control, "job", Rule(domain="b.test"))
    else:
        paused.update(A, B, scope={"blocks": [{"domain": "b.test"}]})
    paused.run(2)
    assert waiting(paused) == {url for url in before if url.startswith(A)} != before
    assert paused.report().counts.set_aside == {reason: len(before - waiting(paused))}
    paused.control.resume("job")
    paused.finish()
    assert {url for url, record in paused.records().items() if record.status != "FETCHED"} == {
        url for url in before if url.startswith(B)
    }


def test_excluding_all_that_is_left_of_a_paused_job_can_be_undone(paused):
    adjustments.exclude(paused.control, "job", rule := Rule(substring=".test"))
    paused.run(30)
    assert (waiting(paused), paused.report().state) == (set(), "SEALED")
    adjustments.undo_exclusion(paused.control, "job", rule)
    paused.control.resume("job")
    paused.finish()
    assert {(record.status, record.attempts) for record in paused.records().values()} == {("FETCHED", 1)}


@pytest.mark.parametrize(
    "typed", ["bücher.test", " BÜCHER.test. ", "*.bücher.test:8080", "https://xn--bcher-kva.test/a"]
)
def test_a_host_is_excluded_however_it_is_typed(typed):
    assert adjustments.rule_of(Exclusion(domain=typed)) == Rule(domain="xn--bcher-kva.test")


@pytest.mark.parametrize("typed", ["*", "ads*.test", "two words"])
def test_what_names_no_host_is_refused(typed):
    with pytest.raises(InputError, match="is not a host's name"):
        adjustments.rule_of(Exclusion(domain=typed))
