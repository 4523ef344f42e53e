"""Sites whose redirects, embeds or failures could cost pages, or never end."""

from hostwise.bus.topics import Topic
from hostwise.scope.rules import RuleSet
from hostwise_schemas.seed_settings import Rule
from support.fake_web import FakeWeb, Reply, in_turn, page, redirect

HOME = "http://a.test/"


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


def test_retry_after_on_a_missing_page_holds_nothing(simulate):
    web = FakeWeb({f"{HOME}robots.txt": Reply(404, headers={"retry-after": "3600"}), HOME: page()})
    assert simulate(web).crawl(HOME).elapsed < 60


def test_a_block_rule_that_runs_out_of_time_blocks():
    rules, url = [Rule(regex=r"(?!x).*/(?:a|aa)+\.php")], f"{HOME}{'a' * 60}/private.php"
    assert RuleSet(rules, forbids=True).first_match(url) is not None
    assert RuleSet(rules).first_match(url) is None
