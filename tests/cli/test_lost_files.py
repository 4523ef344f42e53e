"""What a deleted or shortened output file held is fetched again."""

import json
import os
import signal

import pytest

from devtools.crawlers import until
from devtools.web import Reply, Web, page

pytestmark = pytest.mark.slow


class Site(dict):
    """Its last page answers only once the crawl has been let go on."""

    def __init__(self):
        super().__init__({f"/{number}": page(extra=f"Page {number}") for number in range(12)})
        self["/"], self["/last"] = page(*self, "/last"), Reply(wait=600)

    def go_on(self):
        self["/last"] = page(extra="The last page")


def damage(it, folder, how):
    (path,) = (it.out / folder).iterdir()
    path.unlink() if how == "deleted" else os.truncate(path, path.stat().st_size - 20)


def assert_whole(it, web, site):
    urls = {web.origins[0] + target for target in site}
    documents = [json.loads(line)["url"] for path in it.out.glob("documents/*") for line in path.open()]
    assert sorted(documents) == sorted(urls)
    assert it.archived() >= urls
    entries = [json.loads(line.split(" ", 2)[2]) for path in it.out.glob("index/*") for line in path.open()]
    assert {entry["url"] for entry in entries if entry["mime"] != "warc/revisit"} >= urls
    for entry in entries:
        assert int(entry["offset"]) + int(entry["length"]) <= (it.out / "warc" / entry["filename"]).stat().st_size
    assert {row["status"] for row in it.urls().values()} == {"FETCHED"}


@pytest.mark.parametrize(("folder", "how"), [("warc", "deleted"), ("index", "cut"), ("documents", "cut")])
def test_after_a_crash(it, folder, how):
    with Web(site := Site()) as web:
        process = it.start(origin := web.origins[0])
        until(lambda: "/last" in web.targets(), "all other pages are fetched")
        until(lambda: sum(row["status"] == "FETCHED" for row in it.urls().values()) == 13, "they are recorded")
        it.run("jobs", "resume")  # which returns after a commit
        process.signal_group(signal.SIGKILL)
        process.finish(-9)
        damage(it, folder, how)
        site.go_on()
        assert "What it held is fetched again" in it.crawl(origin).said
    assert_whole(it, web, site)


@pytest.mark.parametrize(("folder", "how"), [("warc", "cut"), ("documents", "deleted")])
def test_while_the_crawl_runs(it, folder, how):
    it.settings["politeness.connections"] = 2
    it.settings["http.timeout"] = 3
    it.settings["retry.max_attempts"] = 1000
    with Web(site := Site()) as web:
        process = it.start(web.origins[0])
        until(lambda: "/last" in web.targets(), "all other pages are fetched")
        it.run("jobs", "resume")
        damage(it, folder, how)
        until(lambda: "What it held is fetched again" in process.said, "the loss is noticed")
        site.go_on()
        process.finish()
    assert_whole(it, web, site)


def test_closed_files_are_fetched_again_unless_they_are_meant_to_move(it):
    with Web(site := Site()) as web:
        site.go_on()
        it.crawl(origin := web.origins[0])
        damage(it, "warc", "deleted")
        requests = len(web.log)
        it.settings["output.closed_files_move"] = True
        assert "already ended" in it.crawl(origin).said
        assert len(web.log) == requests
        del it.settings["output.closed_files_move"]
        assert "is gone" in it.crawl(origin).said
        assert "already ended" in it.crawl(origin).said
    assert len(web.log) == 2 * requests
    assert_whole(it, web, site)
