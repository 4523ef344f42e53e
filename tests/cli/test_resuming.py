"""Interruptions, and the same folder used again."""

import os
import random
import resource
import signal
import sys
import threading

import pytest

from devtools.crawlers import until
from devtools.web import Reply, Web, page
from support.sites import least_gap, pages_asked, tree, tree_urls

pytestmark = pytest.mark.slow

PAGES = 80


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_an_interrupted_crawl_resumes(it, how, status):
    pages, signalled = tree(PAGES), threading.Event()

    def site(request):
        if len(web.log) > PAGES * 3 // 4:  # so that the crawl cannot finish first
            signalled.wait(60)
        return pages(request)

    it.settings["politeness.delay"] = 0.04
    with Web(site) as web:
        process = it.start(origin := web.origins[0])
        until(lambda: len(web.log) > PAGES // 2, "half of the site is fetched")
        process.signal_group(how)
        signalled.set()
        process.finish(status)
        assert "is not running" in it.run("jobs").stderr
        assert {row["status"] for row in it.urls().values()} == {"FETCHED", "DISCOVERED"}
        if how == signal.SIGKILL:
            assert "not yet closed" in it.run("export", "wacz", status=2).stderr
        else:
            assert "Run the same command to resume" in process.said
            assert not list(it.out.rglob("*.open"))
        assert "Resuming" in it.crawl(origin).said
    assert set(it.documents()) == it.archived() - {f"{origin}/robots.txt"} == tree_urls(origin, PAGES)
    assert least_gap(web.log) >= 0.04
    assert how == signal.SIGKILL or len(pages_asked(web)) == PAGES


def test_a_second_ctrl_c_does_not_wait_for_a_download(it):
    site = {"/": Reply(wait=600)}
    with Web(site) as web:
        process = it.start(origin := web.origins[0])
        until(lambda: "/" in web.targets(), "the request is under way")
        process.signal_group(signal.SIGINT)
        until(lambda: "Press Ctrl-C again" in process.said, "the first is heard")
        process.signal_group(signal.SIGINT)
        process.finish(130)
        site["/"] = page()
        it.crawl(origin)
    assert it.urls()[f"{origin}/"]["attempts"] == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_start_up_is_quiet(it, how):
    os.mkfifo(seeds := it.folder / "seeds")
    process = it.start("--seeds", seeds)
    with seeds.open("w"):  # which returns once the command has opened it
        process.signal_group(how)
        assert process.finish(128 + how).said == ""
    assert not it.out.exists()


def test_a_folder_holds_one_crawl_and_added_seeds_join_it(it):
    site = {"/a/": Reply(wait=600), "/b/": page()}
    it.settings["http.timeout"] = 600
    with Web(site) as web:
        first, second = (web.origins[0] + target for target in site)
        process = it.start(first)
        until(lambda: "/a/" in web.targets(), "the crawl is under way")
        assert "another crawl is running" in it.crawl(first, status=2).said
        site["/a/"] = page()
        process.end()
        assert "none of these seeds" in it.crawl(second, status=2).said
        assert "another id" in it.crawl(job={"id": "other", "seeds": [first]}, status=2).said
        it.crawl(first)
        it.crawl(second, first)
    assert pages_asked(web) == ["/a/", "/a/", "/b/"]
    assert set(it.documents()) == {first, second}


def test_an_edited_job_file_brings_back_what_a_limit_set_aside(it):
    with Web(tree(7)) as web:
        job = {"id": "edited", "seeds": [origin := web.origins[0]]}
        assert "raise the limit" in it.crawl(job=job | {"max_pages": 3}).said
        assert "already ended (page_limit)" in it.crawl(origin).said
        it.crawl(job=job | {"scope": {"blocks": [{"regex": ".*/6"}]}})
    assert sorted(pages_asked(web)) == ["/", "/1", "/2", "/3", "/4", "/5"]


def test_a_crawl_that_is_not_running_can_be_steered(it):
    it.settings["politeness.delay"] = 0.1
    with Web(tree(10_000)) as web:
        job = {"id": "steered", "seeds": [web.origins[0]]}
        process = it.start(job=job)
        until(lambda: len(web.log) > 3, "the crawl is under way")
        process.signal_group(signal.SIGINT)
        process.finish(130)
        asked = len(web.log)
        assert "Resuming it" in it.run("jobs", "update", "--job", it.job_file(job), status=2).stderr
        it.run("jobs", "pause")
        process = it.start(job=job)
        until(lambda: "The job is paused" in process.said, "the crawl says that it is paused")
        it.run("jobs", "stop")
        assert "Ended (stopped)" in process.finish().said
    assert len(web.log) == asked


@pytest.mark.skipif(sys.platform != "linux", reason="another process's limits are set through prlimit")
def test_a_disk_that_takes_no_more_pauses_the_crawl_and_loses_nothing(it):
    def site(request):
        reply = tree(PAGES)(request)
        return reply and Reply(f"{reply.body}<!-- {random.Random(request.target).randbytes(20_000).hex()} -->")

    def limit_files(size):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    it.settings["politeness.delay"] = 0.02
    with Web(site) as web:
        process = it.start(origin := web.origins[0])
        limit_files(500_000)
        until(lambda: "The crawl is paused" in process.said, "the crawl pauses")
        assert str(it.out / "warc") in process.said
        assert "FINISHED" not in it.run("jobs").stdout
        assert len(web.log) < PAGES
        limit_files(resource.RLIM_INFINITY)
        assert "the crawl goes on" in process.finish().said
    archived = [record.url for record in it.records() if record.type == "response"]
    assert sorted(archived) == sorted({f"{origin}/robots.txt", *tree_urls(origin, PAGES)})
    assert set(it.documents()) == tree_urls(origin, PAGES)
    assert len(pages_asked(web)) == PAGES
