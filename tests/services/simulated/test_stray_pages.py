"""Sites whose redirects, embeds or failures could cost pages, or never end."""

import pytest

from hostwise_core.scope.rules import RuleSet
from hostwise_core.topics import Topic
from hostwise_schemas.seed_settings import Rule
from support.fake_web import FakeWeb, Reply, in_turn, page, redirect

HOME = "http://a.test/"
COOKIE = {"set-cookie": "seen=1"}


def test_a_cookie_gate_behind_other_redirects_and_a_retry_is_passed(simulate):
    gated = in_turn(Reply(500), redirect("/gate"), page("/inside"))
    site = {HOME: redirect("/en/"), f"{HOME}en/": gated, f"{HOME}gate": redirect("/en/"), f"{HOME}inside": page()}
    sim = simulate(FakeWeb(site))
    sim.crawl(HOME)
    assert sim.records()[f"{HOME}inside"].status == "FETCHED"


def test_a_loop_gets_one_more_request_and_ends(simulate):
    sim = simulate(web := FakeWeb({HOME: redirect("/pong"), f"{HOME}pong": redirect("/")}))
    sim.crawl(HOME)
    assert (len(web.hits(HOME)), len(web.hits(f"{HOME}pong"))) == (2, 1)
    assert sim.records()[f"{HOME}pong"].reason == "redirect_loop"


def with_cookie(target):
    return Reply(302, headers={"location": target} | COOKIE)


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize(
    ("rounds", "site", "requests"),
    [
        ([with_cookie("/"), with_cookie("/")], {}, 4),
        ([redirect("/a"), redirect("/a")], {"a": with_cookie("/")}, 6),
        ([redirect("/a"), redirect("/b")], {"a": with_cookie("/"), "b": with_cookie("/")}, 6),
        ([with_cookie("/a")] * 3, {"a": redirect("/b"), "b": redirect("/")}, 11),
    ],
)
def test_a_cookie_gate_of_several_rounds_is_passed(simulate, rounds, site, requests, order):
    web = FakeWeb({HOME: in_turn(*rounds, page("/inside"))}, {HOME + path: reply for path, reply in site.items()})
    simulate(web, seed=order).crawl(HOME)
    assert (web.pages()[-1], len(web.pages())) == (f"{HOME}inside", requests)


def test_a_loop_that_always_sets_a_cookie_ends(simulate):
    sim = simulate(web := FakeWeb({HOME: with_cookie("/pong"), f"{HOME}pong": with_cookie("/")}))
    sim.crawl(HOME)
    assert (len(web.hits(HOME)), len(web.hits(f"{HOME}pong"))) == (4, 4)
    assert sim.records()[f"{HOME}pong"].reason == "redirect_loop"


def refreshing(content, **headers):
    return page(text=f'Wait<meta http-equiv=refresh content="{content}">', **headers)


def texts(sim):
    return [document.text for _, document in sim.logs[Topic.DOCUMENTS, sim.partition_of("a.test")]]


@pytest.mark.parametrize(
    "first",
    [
        refreshing("0", **COOKIE),
        refreshing("1; url=/#top", **COOKIE),
        page(text="Wait", refresh="0;", **COOKIE),
        Reply(200, "\x01\x02", {"content-type": "text/html", "content-encoding": "deflate"}),
    ],
)
def test_a_cookie_gate_or_a_damaged_body_gives_way_to_the_second_reply(simulate, first):
    sim = simulate(FakeWeb({HOME: in_turn(first, page(text="Inside"))}))
    sim.crawl(HOME, max_pages=1)
    assert texts(sim) == ["Inside"]


@pytest.mark.parametrize(
    ("reply", "requests"), [(refreshing("0", **COOKIE), 2), (refreshing("0"), 1), (refreshing("60", **COOKIE), 1)]
)
def test_a_page_that_always_reloads_ends_with_one_document(simulate, reply, requests):
    sim = simulate(web := FakeWeb({HOME: reply}))
    sim.crawl(HOME)
    assert (len(web.hits(HOME)), texts(sim)) == (requests, ["Wait"])


def test_a_cookie_gate_that_refreshes_back_to_a_redirect_is_passed(simulate):
    gated = in_turn(redirect("/gate"), page("/inside"))
    site = {HOME: page("/a"), f"{HOME}a": gated, f"{HOME}gate": refreshing("0;url=/a", **COOKIE)}
    simulate(web := FakeWeb(site)).crawl(HOME)
    assert web.hits(f"{HOME}inside")


def test_missing_images_that_answer_with_a_page_do_not_multiply(simulate):
    web = FakeWeb({"a.test": page(embeds=["css/a", "js/b", "img/c"]), f"{HOME}robots.txt": Reply(404)})
    simulate(web).crawl(HOME)
    assert len(web.pages()) == 1 + 3 + 9


def test_a_page_fetched_again_for_its_links_has_one_document(simulate):
    site = {HOME: page("/news/", takes=30), f"{HOME}news/": page("/about"), f"{HOME}about": page()}
    sim = simulate(web := FakeWeb(site), {"politeness.connections": 2})
    sim.crawl(f"{HOME}news/", HOME)
    assert len(web.hits(f"{HOME}news/")) == 2
    assert sorted(document.url for _, document in sim.logs[Topic.DOCUMENTS, sim.partition_of("a.test")]) == sorted(site)


SITEMAP = Reply(200, "<urlset><url><loc>/listed</loc></url></urlset>", takes=0.5)
NAMES_IT = {f"{HOME}robots.txt": Reply(200, "Sitemap: /map")}


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize(
    ("seed", "site"),
    [
        (HOME, {HOME: page("/map")}),
        (HOME, {HOME: page("/late"), f"{HOME}late": page("/map", takes=30)}),
        (f"{HOME}map", {}),
    ],
)
def test_a_sitemap_that_is_also_a_link_or_a_seed_is_fetched_once(simulate, seed, site, order):
    web = FakeWeb(NAMES_IT, site, {f"{HOME}map": SITEMAP})
    simulate(web, seed=order).crawl(seed, scope={"accepts": [{"domain": "a.test"}]})
    assert (len(web.hits(f"{HOME}map")), len(web.hits(f"{HOME}listed"))) == (1, 1)


@pytest.mark.parametrize("takes", [0.01, 30])
def test_a_linked_page_that_robots_txt_calls_a_sitemap_is_read_as_a_page(simulate, takes):
    site = {HOME: page("/late"), f"{HOME}late": page("/map", takes=takes), f"{HOME}map": page("/listed", takes=5)}
    simulate(web := FakeWeb(NAMES_IT, site), {"metadata.persist": ["isSitemap"], "politeness.connections": 2}).crawl(
        HOME
    )
    assert web.hits(f"{HOME}listed")


@pytest.mark.parametrize(
    ("settings", "reply", "cut", "reason"),
    [
        ({"traps.max_redirects": 1}, redirect("/b"), "b", "too_many_redirects"),
        ({"traps.max_url_length": 20}, page("/bbbbbbb"), "bbbbbbb", "url_too_long"),
        ({"traps.tracking_parameters": ["ad"]}, page("/b?ad=1"), "b?ad=1", "tracking_parameter"),
        ({"traps.session_parameters": ["visit"]}, page("/b?visit=1"), "b?visit=1", "session_id"),
        ({"traps.max_nesting": 1}, page(embeds=["/frame"]), "image", "embeds_too_deep"),
    ],
)
def test_a_trap_setting_cuts_a_link_and_explains_it(simulate, settings, reply, cut, reason):
    web = FakeWeb({HOME: redirect("/a"), f"{HOME}a": reply, f"{HOME}frame": page(embeds=["/image"])})
    sim = simulate(web, settings)
    sim.crawl(HOME)
    assert (sim.explain(HOME + cut).reason, web.hits(HOME + cut)) == (reason, [])


@pytest.mark.parametrize("reply", [Reply(302), redirect("http://[")])
def test_a_redirect_to_nowhere_says_so(simulate, reply):
    sim = simulate(FakeWeb({HOME: reply}))
    sim.crawl(HOME)
    assert (sim.records()[HOME].status, sim.records()[HOME].reason) == ("REDIRECTION", "bad_redirect")


@pytest.mark.parametrize(
    ("reply", "followed"),
    [
        (Reply(300, "<a href=/next>x</a>", {"content-type": "text/html"}), True),
        (Reply(302, headers={"refresh": "0; url=/next"}), True),
        (Reply(302, "<a href=/next>x</a>", {"content-type": "text/html", "location": "/other"}), False),
    ],
)
def test_a_redirect_without_a_location_leads_on_by_its_links(simulate, reply, followed):
    simulate(web := FakeWeb({HOME: reply})).crawl(HOME)
    assert bool(web.hits(f"{HOME}next")) is followed


def test_retry_after_on_a_missing_page_holds_nothing(simulate):
    web = FakeWeb({f"{HOME}robots.txt": Reply(404, headers={"retry-after": "3600"}), HOME: page()})
    assert simulate(web).crawl(HOME).elapsed < 60


def test_a_block_rule_that_runs_out_of_time_blocks():
    rules, url = [Rule(regex=r"(?!x).*/(?:a|aa)+\.php")], f"{HOME}{'a' * 60}/private.php"
    assert RuleSet(rules, forbids=True).first_match(url) is not None
    assert RuleSet(rules).first_match(url) is None


def pages_fetched(simulate, reply_to):
    web = FakeWeb({"a.test": lambda hit: reply_to(hit.url.removeprefix(HOME)), f"{HOME}robots.txt": Reply(404)})
    simulate(web).crawl(HOME)
    return len(web.pages())


@pytest.mark.parametrize(
    ("top", "form", "depth"),
    [
        ("bible/", "{n}/", 3),
        ("2024/", "{n:02}/", 3),
        ("item/77/", "{n}/", 3),
        ("law/", "/{path}{n}/", 4),
        ("mirror/", "{n}/ ../", 4),
        ("forum/", "topic/{n}/", 2),
    ],
)
def test_a_real_tree_of_numbers_is_whole(simulate, top, form, depth):
    def reply_to(path):
        if not path.startswith(top):
            return page(f"/{top}")
        is_leaf = sum(map(str.isdigit, path.removeprefix(top).split("/"))) == depth
        links = [] if is_leaf else [link for n in (1, 2, 3) for link in form.format(n=n, path=path).split()]
        return page(*links, text=path.translate(str.maketrans("123", "xyz")))

    assert pages_fetched(simulate, reply_to) == 1 + sum(3**level for level in range(depth + 1))


@pytest.mark.parametrize(
    ("folder", "link"),
    [
        ("law/12/3/4/5/", "1.html"),
        ("radar/2024/01/15/06/30/", "20240115-0630.png"),
        ("radar/2024/01/15/06/30/", "./1-small/"),
        ("blogs/7/2024/01/15/", "4711/"),
    ],
)
def test_a_deep_folder_of_numbers_keeps_its_pages(simulate, folder, link):
    simulate(web := FakeWeb({HOME: page(f"/{folder}"), HOME + folder: page(link)})).crawl(HOME)
    assert web.hits(HOME + folder + link.removeprefix("./"))


@pytest.mark.parametrize(
    ("setting", "limit", "reply", "cut"),
    [
        ("max_redirects", 1, redirect("/b"), "b"),
        ("max_url_length", 20, page("/bbbbbbb"), "bbbbbbb"),
        ("max_nesting", 1, page(embeds=["/frame"]), "image"),
    ],
)
def test_a_retry_takes_up_a_cut_link_once_its_limit_is_raised(simulate, setting, limit, reply, cut):
    web = FakeWeb({HOME: redirect("/a"), f"{HOME}a": reply, f"{HOME}frame": page(embeds=["/image"])})
    sim = simulate(web, {f"traps.{setting}": limit})
    sim.crawl(HOME)
    before = web.pages()
    sim.control.retry("job")
    assert (len(sim.finish().counts.links_not_followed), web.pages()) == (1, before)
    sim.change_settings({f"traps.{setting}": 100})
    sim.control.retry("job")
    assert sim.finish().counts.links_not_followed == {}
    assert web.pages() == [*before, before[-1], HOME + cut]
