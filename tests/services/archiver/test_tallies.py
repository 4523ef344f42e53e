from hostwise_schemas.progress import BucketTally
from support.archives import fetched, seed


def changed(archiver, unit="urls"):
    return {
        tally.bucket: [tally.counts.get(f"{group}/{unit}", 0) for group in ("total", "new", "revisit")]
        for tally in archiver.changed_tallies()
    }


def test_groups_and_wire_bytes(writer):
    size = len(fetched().capture.head) + len(b"text")
    sizes = [4 * size, size, size]
    writer.add(fetched("/new"), fetched("/revisit"), fetched("/filtered", archive=False))
    writer.add(fetched("/unwritten"), prefix="-")
    writer.add(fetched("/failed").model_copy(update={"capture": None}))
    assert changed(writer.archiver, "wire_bytes") == {"__all__": sizes, "__unspecified__": sizes}
    assert changed(writer.archiver) == {}
    writer.close()
    assert len(writer.replies()) == 2


def test_buckets_and_domains(writer):
    buckets = [{"name": "b", "tally_domains": ["site.test", "else.test"]}, {"name": "b"}]
    writer.add(*(fetched(f"http://{host}/") for host in ("site.test", "a.site.test", "nosite.test")), buckets=buckets)
    assert changed(writer.archiver) == {"__all__": [3, 1, 2], "b": [3, 1, 2], "b:site.test": [2, 1, 1]}


def test_tallies_are_cumulative_copies_that_outlast_a_restart(writer):
    writer.add(fetched())
    first = writer.archiver.changed_tallies()[0]
    writer.add(fetched())
    writer.commit()
    writer.add(fetched())
    assert (first.partition, first.job, first.counts["total/urls"]) == (3, "job", 1)
    assert changed(writer.start())["__all__"] == [2, 1, 1]


def test_a_new_owner_counts_no_message_twice(writer):
    archiver = writer.start(resumable=False)
    archiver.add_capture(fetched("/stale", b"stale"), seed(), 2)
    archiver.restore_tally(BucketTally(partition=3, job="job", bucket="__all__", counts={"total/urls": 50}, offset=7))
    for offset in (6, 7, 8):
        archiver.add_capture(fetched(f"/{offset}", b"%d" % offset), seed(), offset)
    assert changed(archiver)["__all__"] == [51, 1, 0]
    writer.close()
    assert len(writer.replies()) == 4, "a replayed message is written all the same"


def test_forgetting_a_job(writer):
    writer.add(fetched(job="a"), fetched(job="a:b"))
    writer.commit()
    writer.archiver.forget("a")
    assert {tally.job for tally in writer.archiver.changed_tallies()} == {"a:b"}
    writer.add(fetched(job="a"))
    assert changed(writer.archiver)["__all__"] == [1, 0, 1]
