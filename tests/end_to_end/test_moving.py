"""`hostwise jobs export` and `hostwise jobs import`."""

import gzip
import json
import signal

import pytest

from devtools.crawlers import Cluster, Embedded, until
from devtools.web import Web
from support.sites import pages_asked, tree, tree_urls

pytestmark = pytest.mark.slow

PAGES = 60
PASSWORD = "s3cret-of-the-job"


def folder(tmp_path, name, settings=None):
    return Embedded(tmp_path / name, settings)


def interrupt(it, web, *seeds, job=None):
    process = it.start(*seeds, job=job)
    until(lambda: len(web.log) > 8, "a part is crawled")
    process.signal_group(signal.SIGINT)
    process.finish(130)


@pytest.mark.programs
def test_from_a_folder_to_a_cluster_and_back(tmp_path, broker):
    first, second, slowly = tmp_path / "first.job", tmp_path / "second.job", {"politeness.delay": 0.3}
    # Slower still, so that the cluster has most of a minute's work left when it is told to export.
    on_kafka = {"politeness.delay": 0.8, "politeness.queue_mode": "domain"}
    with (
        Web(tree(PAGES), hosts=3) as web,
        folder(tmp_path, "laptop", slowly) as laptop,
        Cluster(tmp_path / "cluster", broker.address, on_kafka) as cluster,
        folder(tmp_path, "last") as last,
    ):
        interrupt(laptop, web, *web.origins)
        laptop.run("jobs", "export", "--to", first)
        assert "may be running elsewhere" in laptop.crawl(*web.origins, status=2).said
        job, before = cluster.run("jobs", "import", first).stdout.strip(), len(web.log)
        until(lambda: len(web.log) > before + 9, "the cluster carries on")
        cluster.run("jobs", "export", job, "--to", second)
        assert "--force" in cluster.run("jobs", "resume", job, status=2).stderr
        assert "exists already" in cluster.run("jobs", "import", second, status=2).stderr
        assert f"{3 * PAGES} URLs" in last.run("jobs", "import", second, "--wait").stderr
        totals = last.show(job)["counts"]["totals"]
    wanted = {url for origin in web.origins for url in tree_urls(origin, PAGES)}
    assert laptop.archived() | cluster.archived() | last.archived() >= wanted
    requests = sum(request.target != "/robots.txt" for request in web.log)
    assert requests == len(wanted) == totals["replies"] == totals["documents"]
    assert all(it.documents() for it in (laptop, cluster, last))


def test_a_finished_job_runs_again_in_one_place_only(tmp_path):
    backup, move = tmp_path / "backup.job", tmp_path / "move.job"
    with Web(tree(3)) as web, folder(tmp_path, "old") as old, folder(tmp_path, "new") as new:
        old.crawl(*web.origins)
        old.run("jobs", "export", "--to", backup, "--keep-running")
        assert "add --force" in new.run("jobs", "import", backup, status=2).stderr
        old.run("jobs", "refresh")

        old.run("jobs", "export", "--to", move)
        new.run("jobs", "import", move, "--wait")
        asked = len(web.log)
        assert "may be running elsewhere" in old.run("jobs", "refresh", status=2).stderr
        assert "may be running elsewhere" in old.crawl(*web.origins, status=2).said
        assert len(web.log) == asked

        old.run("jobs", "resume", "--force")
        old.run("jobs", "refresh")
        assert len(web.log) > asked


def test_a_backup_holds_no_credentials_and_only_a_whole_one_is_restored(tmp_path):
    file, bad = tmp_path / "backup.job", tmp_path / "bad.job"
    with (
        Web(tree(PAGES)) as web,
        folder(tmp_path, "old", {"politeness.delay": 0.2}) as old,
        folder(tmp_path, "new") as new,
    ):
        job = {"seeds": web.origins, "headers": {"Authorization": PASSWORD}}
        interrupt(old, web, job=job)
        assert "not a regular file" in old.run("jobs", "export", "--to", ".", status=2).stderr
        old.run("jobs", "export", "--to", file, "--keep-running")
        assert not json.loads(old.run("jobs").stdout)["paused"]
        text, restore = gzip.decompress(file.read_bytes()), ["--force", "--job", new.job_file(job)]
        assert PASSWORD.encode() not in text
        assert b"sealed:" not in text
        for content, fault in (
            (file.read_bytes()[:-30], "is cut short"),
            (gzip.compress(text[: text.rindex(b'{"v":1,"type":"end"')]), "is cut short"),
            (b"seeds: []", "was not written by"),
        ):
            bad.write_bytes(content)
            assert fault in new.run("jobs", "import", bad, *restore, status=2).stderr
        assert "add --force" in new.run("jobs", "import", file, *restore[1:], status=2).stderr
        assert "with --job" in new.run("jobs", "import", file, "--force", status=2).stderr
        assert not new.out.exists()
        new.run("jobs", "import", file, *restore, "--wait")
        assert "Name an empty one" in new.run("jobs", "import", file, *restore, status=2).stderr
    assert len(pages_asked(web)) == PAGES
    assert {request.headers["Authorization"] for request in web.log} == {PASSWORD}
