"""An archiver whose open file is deleted."""

from devtools.crawlers import until
from devtools.growing_sites import GrowingSites


def test_it_reads_its_messages_again(start_cluster):
    it = start_cluster("all", settings={"kafka.partitions": 1})
    with GrowingSites(1) as web:
        job = it.submit(*web.seeds)
        web.wait_for_progress(3)
        until(lambda: list(it.out.glob("warc/*.open")), "a file is open")[0].unlink()
        web.wait_for_progress(3)
        web.stop_growing()
        it.finished(job)
    assert web.audit(it) == (0, 0, 0)
    assert not list(it.out.rglob("*.open"))
