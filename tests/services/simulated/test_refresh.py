"""Refreshes, deletions and duplicates, in any order of events."""

import random

import pytest

from hostwise_core.topics import Topic
from hostwise_schemas.changes import Change, Deletion
from hostwise_status import refresh
from support.fake_web import NO_REPLY, FakeWeb, Reply, page

A = "http://a.test/"
HTML = {"content-type": "text/html"}
QUICK = {"politeness.delay": 0, "retry.delay": 0.1, "retry.max_attempts": 2}


@pytest.fixture(autouse=True)
def slow_walks(monkeypatch):
    """So that replies and restarts come in the middle of them."""
    monkeypatch.setattr(refresh, "_STEP", 3)


class Site:
    """Pages by name, which a test changes. The front page links to all that there have been."""

    def __init__(self, simulate, pages, settings=None, seed=0, **job):
        self.pages, self._names, self.recrawl = dict(pages), list(pages), job.get("recrawl")
        web = FakeWeb({"a.test": self._reply})
        self.sim = simulate(web, QUICK | (settings or {}), seed=seed)
        self.sim.submit(A, **job)
        self.sim.wait_for("IDLE" if self.recrawl else "FINISHED")

    def _reply(self, hit):
        name = hit.url.removeprefix(A)
        reply = self.pages.get(name, Reply(404)) if name else page(*dict.fromkeys([*self._names, *self.pages]))
        etag = reply.headers.get("etag")
        return Reply(304, headers=reply.headers) if etag and hit.headers.get("If-None-Match") == etag else reply

    def refresh(self, **options):
        self.sim.web.log.clear()
        self.sim.control.refresh("job", **options)
        return self.sim.finish().counts.totals

    def messages(self, topic):
        return [entry for number in self.sim.partitions for entry in self.sim.logs[topic, number]]

    @property
    def requested(self):
        return [hit.url.removeprefix(A) for hit in self.sim.web.log]

    @property
    def written(self):
        return sorted(name for _, each in self.messages(Topic.DOCUMENTS) if (name := each.url.removeprefix(A)))

    @property
    def deleted(self):
        found = (each for _, each in self.messages(Topic.CHANGES) if isinstance(each, Deletion))
        return {each.url.removeprefix(A): each.reason for each in found}

    @property
    def indexed(self):
        """By name, the first word. The `current` topic and a sink that obeys versions must agree on it."""
        changes = sorted((c for _, c in self.messages(Topic.CHANGES) if isinstance(c, Change)), key=lambda c: c.version)
        current = dict(self.messages(Topic.CURRENT))
        assert current == {change.id: change.document for change in changes}
        assert all(document.id == key for key, document in current.items() if document)
        found = {each.url.removeprefix(A): each.text.split()[0] for each in current.values() if each}
        return {name: word for name, word in found.items() if name}


def text(words, canonical=None, **headers):
    return page(text=f'<link rel="canonical" href="{canonical}">' * bool(canonical) + f"<p>{words}</p>", **headers)


def named(*names):
    return {name: text(name) for name in names}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(404), "not_found"),
        (Reply(410), "gone"),
        (Reply(301, headers={"location": "/stays"}), "moved"),
        (Reply(308, headers={"location": "/stays"}), "moved"),
        (text("it", **{"x-robots-tag": "noindex"}), "noindex"),
        (Reply(200, "\0\1", {"content-type": "application/zip"}), "not_a_document"),
        (Reply(302, headers={"location": "/stays"}), None),
        (Reply(403), None),
        (Reply(429), None),
        (Reply(503), None),
        (NO_REPLY, None),
        (Reply(403, "<meta name=robots content=noindex>", HTML | {"cf-mitigated": "challenge"}), None),
    ],
)
@pytest.mark.parametrize("recrawl", [False, True])
def test_what_deletes_a_document_and_that_it_comes_back(simulate, reply, reason, recrawl):
    first = text("it", etag='"1"')
    site = Site(simulate, named("stays") | {"it": first}, {"schedule.fetched": 1000}, recrawl=recrawl)

    def next_night(answer):
        site.pages["it"] = answer
        site.sim.run(20_000) if recrawl else site.refresh()

    next_night(reply)
    assert site.deleted == ({"it": reason} if reason else {})
    assert site.indexed.keys() == ({"stays"} if reason else {"stays", "it"})
    next_night(first)
    assert site.indexed.keys() == {"stays", "it"}
    assert site.written == ["it"] * (2 if reason else 1) + ["stays"]


@pytest.mark.parametrize("seed", range(4))
def test_each_url_is_checked_once_through_restarts(simulate, seed):
    site = Site(simulate, {name: text(name, etag='"1"') for name in "abcdefgh"} | {"late": Reply(404)}, seed=seed)
    site.pages |= {"a": text("edited", etag='"2"'), "b": Reply(410), "late": text("late"), "new": text("new")}
    sim = site.sim
    sim.web.log.clear()
    sim.control.refresh("job")
    while sim.control.job("job").state != "FINISHED":
        sim.run(sim.random.uniform(0.05, 0.5))
        sim.restart_status(sim.partition_of("a.test"), keep_store=False)
        if sim.control.job("job").refreshing:
            sim.control.refresh("job") if sim.random.random() < 0.2 else sim.restart_control(keep_store=False)
    assert sorted(site.requested) == sorted(["", "robots.txt", *site.pages])
    assert [hit.reply.status for hit in sim.web.log].count(304) == 6
    assert site.written == sorted([*"aabcdefgh", "late", "new"])
    totals = sim.report().counts.totals
    assert [totals[f"changes_{kind}"] for kind in ("new", "changed", "gone")] == [2, 2, 1]  # the front page too
    assert not [name for name in site.refresh() if name.startswith("changes_")]


def test_robots_and_scope(simulate):
    site = Site(simulate, named("denied", "blocked", "stays"))
    site.pages["robots.txt"] = Reply(200, "User-agent: *\nDisallow: /denied", {"content-type": "text/plain"})
    site.sim.control.refresh("job")
    site.sim.update(A, scope={"blocks": [{"substring": "blocked"}]})
    site.sim.finish()
    assert site.deleted == {"denied": "robots_denied", "blocked": "scope_block"}
    del site.pages["robots.txt"]
    site.sim.control.refresh("job")
    site.sim.update(A)
    site.sim.finish()
    assert site.indexed.keys() == {"denied", "blocked", "stays"}


def test_a_site_that_seems_gone_is_kept_until_that_is_confirmed(simulate):
    site = Site(simulate, named(*"abcdefg"))
    site.pages = named("a")
    for _ in range(2):
        assert site.refresh()["changes_held"] == 6
        assert site.deleted == {} and len(site.indexed) == 7
    site.pages |= named("b")
    assert "changes_held" not in site.refresh(confirmed=True)
    assert site.deleted.keys() == set("cdefg") and site.indexed.keys() == {"a", "b"}


def test_new_pages_do_not_release_held_deletions(simulate):
    site = Site(simulate, named(*"abcdefg"))
    site.pages = named(*"hijklmnopq")
    for _ in range(3):
        assert site.refresh()["changes_held"] == 7 and site.deleted == {}
    site.pages |= named(*"abcde")
    assert "changes_held" not in site.refresh() and site.deleted.keys() == {"f", "g"}


def test_a_page_that_only_sends_visitors_on_has_moved(simulate):
    site = Site(simulate, named("old", "long", "slow"))
    onward = '<meta http-equiv="refresh" content="{}; url=/new">{}'.format
    site.pages = named("new") | {
        "old": text(onward(0, "Redirecting")),
        "long": text(onward(0, "long " * 200)),
        "slow": text(onward(10, "slow")),
    }
    site.refresh()
    assert site.deleted == {"old": "moved"} and site.indexed.keys() == {"new", "long", "slow"}


def test_a_site_that_returns_has_lost_nothing(simulate):
    site = Site(simulate, pages := {name: text(name, etag='"1"') for name in "abcdefg"})
    site.pages = {}
    site.refresh()
    site.pages = pages
    assert "changes_held" not in site.refresh()
    assert site.deleted == {} and site.written == [*"abcdefg"]


def night(site):
    """One check of every page, by a refresh or by the schedule."""
    site.sim.run(20_000) if site.recrawl else site.refresh()
    return site.sim.report().counts.totals


NIGHTLY = {"schedule.fetched": 9000, "schedule.error": 9000, "politeness.delay": 0.5}


@pytest.mark.parametrize("recrawl", [False, True])
def test_one_page_at_every_url_does_not_empty_the_index(simulate, recrawl):
    pages = {name: text(name, etag='"1"') for name in "abcdefgh"}
    site = Site(simulate, pages, NIGHTLY, recrawl=recrawl)
    site.pages = dict.fromkeys(pages, text("parked", etag='"2"'))
    for _ in range(2):
        assert night(site)["changes_held"] == 7
        assert site.indexed.keys() == pages.keys() and [*site.indexed.values()].count("parked") == 1
        site.sim.restart_status(site.sim.partition_of("a.test"), keep_store=False)
    site.pages = pages | named("b") | {"c": text("edited")}
    assert "changes_held" not in night(site)
    assert site.indexed == {name: name for name in pages} | {"c": "edited"} and site.deleted == {}


def test_one_page_at_every_url_can_be_confirmed(simulate):
    site = Site(simulate, named(*"abcdefgh"))
    site.pages = dict.fromkeys(site.pages, text("closed"))
    site.refresh()
    assert "changes_held" not in site.refresh(confirmed=True)
    assert site.indexed == {"a": "closed"} and site.deleted == {}


@pytest.mark.parametrize("recrawl", [False, True])
def test_a_few_pages_that_become_the_same_are_not_held(simulate, recrawl):
    site = Site(simulate, named(*"abcd"), NIGHTLY, recrawl=recrawl)
    site.pages |= dict.fromkeys("abc", text("merged"))
    assert "changes_held" not in night(site)
    assert site.indexed == {"a": "merged", "d": "d"} and site.written == [*"aabbccd"] and site.deleted == {}


def test_duplicates_that_change_together_are_not_held(simulate):
    site = Site(simulate, dict.fromkeys("abcdefgh", text("old")))
    site.pages = dict.fromkeys(site.pages, text("new"))
    assert "changes_held" not in site.refresh() and site.indexed == {"a": "new"}


def test_a_recrawl_holds_the_deletions_of_a_site_that_seems_gone(simulate):
    site = Site(simulate, pages := named(*"abcdefghijkl"), NIGHTLY, recrawl=True)
    site.pages = {}
    for keep_store in (True, False):
        assert night(site)["changes_held"] == 12
        site.sim.restart_status(site.sim.partition_of("a.test"), keep_store=keep_store)
    site.pages = {name: reply for name, reply in pages.items() if name != "a"}
    night(site)
    assert "changes_held" not in night(site) and site.deleted == {"a": "not_found"}


@pytest.mark.parametrize("failure", [Reply(500), Reply(403), NO_REPLY])
def test_pages_that_fail_do_not_show_a_recrawl_that_the_site_is_there(simulate, failure, caplog):
    site = Site(simulate, pages := named(*"abcdefghijklmnopqrst"), NIGHTLY, recrawl=True)
    site.pages = dict.fromkeys([*pages][8:], failure)
    assert night(site)["changes_held"] == 8 and site.deleted == {}
    assert caplog.text.count("`hostwise jobs refresh job --confirm-deletions`") == 1
    site.pages = named(*[*pages][14:])
    site.sim.control.confirm("job")
    site.sim.wait_for("IDLE")
    assert site.deleted.keys() == set("abcdefghijklmn")


def test_a_recrawl_deletes_many_pages_of_a_site_that_is_mostly_there(simulate):
    site = Site(simulate, named(*"abcdefghijklmn"), NIGHTLY, recrawl=True)
    site.pages = named(*"abcdefgh")
    assert "changes_held" not in night(site) and site.deleted.keys() == set("ijklmn")


def test_new_pages_do_not_hide_that_most_of_a_site_is_gone(simulate):
    site = Site(simulate, named(*"abcdef"))
    site.pages = named(*"stuvwxyz")
    assert site.refresh()["changes_held"] == 6 and site.deleted == {}


def test_a_refresh_that_is_cut_short_judges_a_site_by_the_pages_that_it_checked(simulate):
    site = Site(simulate, named(*map(str, range(30))), {"politeness.delay": 1}, time_limit=60)
    site.pages = {}
    site.sim.control.refresh("job")
    site.sim.update(A, time_limit=12)
    assert 5 <= site.sim.finish().counts.totals["changes_held"] < 15 and site.deleted == {}


def test_a_page_whose_document_file_was_lost_is_still_deleted(simulate):
    site = Site(simulate, named("a", "b"))
    del site.pages["a"]
    site.sim.control.refresh("job")
    site.sim.run(0.001)
    site.sim.statuses[site.sim.partition_of("a.test")].service.fetch_again("job", [f"{A}a"], documents=True)
    site.sim.finish()
    assert site.deleted == {"a": "not_found"} and site.indexed.keys() == {"b"}


def test_a_duplicate_that_is_indexed_again_gets_its_own_fields_back(simulate):
    def described(description):
        return page(text=f'<meta name="description" content="{description}"><p>same</p>', etag='"1"')

    site = Site(simulate, {"longer": described("own")})
    site.pages["x"] = described("other")
    site.refresh()
    del site.pages["x"]
    site.refresh()
    site.refresh()
    current = {each.url: each.description for each in dict(site.messages(Topic.CURRENT)).values() if each}
    assert current[f"{A}longer"] == "own"


def test_changed_sitemap_entries_go_first(simulate):
    def sitemap(dates):
        rows = "".join(f"<url><loc>{A}{name}</loc><lastmod>{date}</lastmod></url>" for name, date in dates.items())
        return Reply(200, f"<urlset>{rows}</urlset>", {"content-type": "application/xml"})

    dates = dict.fromkeys("abcdefgh", "2020-01-01")
    robots = Reply(200, f"Sitemap: {A}map.xml", {"content-type": "text/plain"})
    site = Site(simulate, named(*dates) | {"robots.txt": robots, "map.xml": sitemap(dates)})
    site.pages["map.xml"] = sitemap(dates | {"g": "2020-02-02"})
    site.refresh()
    pages = [name for name in site.requested if name not in ("robots.txt", "map.xml")]
    assert pages[0] == "g" and sorted(pages) == ["", *dates]


def test_a_refetch_is_conditional(simulate):
    site = Site(simulate, {"a": text("a", etag='"1"')}, standing=False, recrawl=True)
    site.sim.add_seeds("job", f'{{"url": "{A}a", "refetch": true}}')
    site.sim.run(10)
    assert site.sim.web.log[-1].reply.status == 304 and site.written == ["a"]


@pytest.mark.parametrize("job", [{"time_limit": 60}, {"max_pages": 4}, {"time_limit": 60, "max_claimed_sites": 1}])
def test_limits_do_not_use_up_later_refreshes(simulate, job):
    site = Site(simulate, named(*"abc"), **job)
    for _ in range(2):
        site.sim.run(1000)
        site.refresh()
        assert sorted(site.requested) == ["", "a", "b", "c", "robots.txt"]


def test_a_stopped_job_can_be_refreshed(simulate):
    site = Site(simulate, named(*"abc"), recrawl=True)
    site.sim.control.stop("job")
    site.sim.finish()
    site.pages["a"] = text("edited")
    site.sim.control.refresh("job")
    site.sim.wait_for("IDLE")
    assert site.indexed["a"] == "edited"


@pytest.mark.parametrize("seed", range(3))
def test_the_best_duplicate_is_indexed_and_the_next_takes_its_place(simulate, seed):
    order = ["x", "x/index.html", "x?b"]
    site = Site(simulate, dict.fromkeys(random.Random(seed).sample(order, 3), text("same")), seed=seed)
    for name in order:
        assert site.indexed == {name: "same"}
        del site.pages[name]
        site.sim.restart_status(site.sim.partition_of("a.test"), keep_store=False)
        site.refresh()
    assert site.indexed == {} and site.written == sorted(order)


@pytest.mark.parametrize(
    ("pages", "indexed"),
    [
        ({"p": text("print", "/story"), "story": text("whole")}, {"story"}),
        ({"p": text("print", "/missing")}, {"p"}),
        ({"p": text("same"), "longer": text("same", "/longer")}, {"longer"}),
        ({"a": text("one", "/bb"), "bb": text("two", "/a")}, {"a"}),
        ({"a": text("one", "/"), "b": text("two", "/")}, {"a", "b"}),
    ],
)
def test_declared_canonicals(simulate, pages, indexed):
    assert Site(simulate, pages).indexed.keys() == indexed


@pytest.mark.parametrize("seed", range(3))
def test_duplicates_are_found_across_a_domains_hosts(simulate, seed):
    urls = [f"http://{host}/story" for host in ("www.a.test", "m.a.test", "amp.a.test", "b.test")]
    web = FakeWeb(dict(zip(urls, [text("same"), text("same"), text("brief", urls[1]), text("same")], strict=True)))
    sim = simulate(web, QUICK, seed=seed)

    def current():
        latest = dict(entry for number in sim.partitions for entry in sim.logs[Topic.CURRENT, number])
        return {document.url for document in latest.values() if document}

    sim.crawl(*urls)
    assert current() == {urls[1], urls[3]}
    del web[urls[1]]
    sim.control.refresh("job")
    sim.finish()
    assert current() == {urls[0], urls[2], urls[3]}
    sim.control.delete("job")
    sim.run(until=lambda: not sim.control.registry.jobs)
    assert not [entry for number in sim.partitions for entry in sim._compacted(Topic.CRAWLDB, number)]


def test_an_empty_reply_does_not_replace_a_document(simulate):
    site = Site(simulate, {"a": text("a")})
    for reply, indexed in ((Reply(200, "", HTML), "a"), (Reply(200, "\n", HTML), "a"), (text("b"), "b")):
        site.pages["a"] = reply
        site.refresh()
        assert (site.indexed, site.deleted) == ({"a": indexed}, {})


def test_a_noindex_header_that_comes_and_goes_while_the_file_stays(simulate):
    site = Site(simulate, {"a": text("a", etag='"1"')})
    for header, indexed in (({"x-robots-tag": "noindex"}, {}), ({"x-robots-tag": "noindex"}, {}), ({}, {"a": "a"})):
        site.pages["a"] = text("a", etag='"1"', **header)
        site.refresh()
        assert site.indexed == indexed


@pytest.mark.parametrize("seed", range(10))
def test_the_index_after_any_history_is_that_of_a_first_crawl(simulate, seed):
    names, choose = ["a", "bb", "ccc", "dddd", "eeeee"], random.Random(seed).choice

    def any_pages():
        replies = (text(choose("xyz"), choose([None, None, *(f"/{name}" for name in names)])) for _ in names)
        return {name: choose([reply, reply, reply, Reply(404)]) for name, reply in zip(names, replies, strict=True)}

    site = Site(simulate, any_pages(), seed=seed)
    for _ in range(3):
        site.pages = any_pages()
        site.refresh(confirmed=True)
    assert site.indexed == Site(simulate, site.pages, seed=seed + 1).indexed
