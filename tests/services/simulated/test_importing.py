"""Control's and status's side of an import, into a deployment with another number of partitions."""

import pytest

from hostwise_control.jobs.importing import take_batch
from hostwise_core.errors import ConflictError, InputError
from hostwise_schemas.moving import ExportEnd, ExportStart, ImportBatch, Totals
from hostwise_schemas.seed_settings import Rule
from support.fake_web import FakeWeb, star

A, B = "http://a.test/", "http://b.test/"


@pytest.fixture
def half_done(simulate):
    sim = simulate(web := FakeWeb(star("a.test", 20), star("b.test", 20)), partitions=1)
    sim.submit(A, B, max_pages=15)
    sim.run(7)
    sim.control.hand_over("job")
    sim.run(5)
    start, totals = ExportStart(token="t", job=sim.control.job("job")), Totals(job="job", counts={"bytes": 10**9})
    return sim, web, [start, totals, *sim.control.registry.seeds("job"), *sim.records().values(), ExportEnd(lines=0)]


def send(sim, lines, token="t"):
    batch = ImportBatch.model_validate_json(ImportBatch(token=token, lines=lines).model_dump_json())
    take_batch(sim.control, "job", batch)


def test_it_starts_only_when_whole_and_repeats_do_no_harm(simulate, half_done):
    old, web, lines = half_done
    new, fetched = simulate(web, partitions=4), len(web.log)
    send(new, lines[:9])
    new.run(60)
    with pytest.raises(ConflictError, match="import"):
        new.control.resume("job")
    with pytest.raises(ConflictError, match="exists already"):
        send(new, lines, token="another export")
    assert (len(web.log), [seed.state for seed in new.report().seeds]) == (fetched, ["ACTIVE", "ACTIVE"])
    send(new, lines)
    send(new, lines[-3:])
    report = new.finish()
    assert len(web.pages()) == len(set(web.pages())) == report.counts.statuses["FETCHED"] == 30
    assert (report.reason, report.counts.totals["bytes"] // 10**9) == ("page_limit", 1)
    with pytest.raises(ConflictError, match="may be running elsewhere"):
        old.control.resume("job")


def test_a_backup_can_be_restored_where_its_job_was_deleted(half_done):
    sim, _, lines = half_done
    sim.control.take_back("job")
    sim.control.resume("job")
    sim.finish()
    sim.control.delete("job")
    sim.run(until=lambda: "job" not in sim.control.registry.jobs)
    send(sim, lines)
    report = sim.finish()
    assert (report.counts.statuses["FETCHED"], report.elapsed < 60) == (30, True)


def test_a_broken_import_can_be_stopped(simulate, half_done):
    _, web, lines = half_done
    send(new := simulate(web), lines[:9])
    new.control.stop("job")
    assert new.finish().reason == "stopped"


def test_it_is_checked_as_a_submission_is(simulate, half_done):
    _, web, (start, *lines) = half_done
    new = simulate(web, {"jobs.allow": []})
    for changes in (
        {"exclusions": (Rule(regex="("),)},
        {"settings": start.job.settings.model_copy(update={"ignore_robots": True})},
    ):
        with pytest.raises(InputError):
            send(new, [ExportStart(token="t", job=start.job.model_copy(update=changes)), *lines])
    with pytest.raises(InputError, match="another job"):
        send(new, [start, lines[-2].model_copy(update={"job": "other"})])
    assert not new.control.registry.jobs
