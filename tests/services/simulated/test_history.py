"""A job's totals over time."""

from hostwise_control.jobs import history
from hostwise_core import keys
from hostwise_core.topics import Topic
from support.fake_web import FakeWeb, star


def test_it_outlasts_control_and_goes_with_its_job(simulate, monkeypatch):
    monkeypatch.setattr(history, "_MAX_SAMPLES", 8)
    sim = simulate(FakeWeb(star("a.test", 60)), {"politeness.delay": 1})
    sim.submit("http://a.test/")
    sim.finish()
    samples = sim.control.history.samples("job")
    assert 4 < len(samples) <= 8 and (samples[0].replies, samples[-1].replies) == (0, 61)
    sim.restart_control(keep_store=False)
    assert sim.control.history.samples("job") == samples
    sim.control.delete("job")
    sim.run(until=lambda: not sim.control.registry.jobs)
    assert not [key for key, _ in sim._compacted(Topic.PROGRESS, 0) if key.startswith(keys.HISTORY)]


def test_a_refresh_has_its_own_history_and_time_left(simulate):
    sim = simulate(FakeWeb(star("a.test", 60)), {"politeness.delay": 1})
    sim.submit("http://a.test/")
    sim.finish()
    sim.control.refresh("job")
    sim.run(30)
    assert 27 < sim.control.history.samples("job")[-1].elapsed <= 30
    assert 25 < sim.report().seconds_left < 45
