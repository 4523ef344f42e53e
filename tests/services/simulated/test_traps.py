"""Sites without end are cut off, and real ones that look like them are kept whole."""

import random
from datetime import date, timedelta
from itertools import count
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from uuid import UUID

import pytest

from hostwise_core.urls import target_of
from support.fake_web import FakeWeb, Reply, page

HOME = "http://a.test/"
FAST = {"politeness.delay": 0, "politeness.connections": 4, "robots.obey_file": False}
MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september", "october"]
MONTHS += ["november", "december"]
PARAGRAPH = " ".join(["We are sorry that there is so little to read here."] * 4)


def crawl(simulate, reply_to, **keys):
    """`max_pages` ends a test that fails."""
    web = FakeWeb({"a.test": lambda hit: reply_to(target_of(hit.url))})
    sim = simulate(web, FAST)
    sim.crawl(HOME, **{"max_pages": 1000} | keys)
    return sim, [target_of(url) for url in web.pages()]


def spelled(number):
    return str(number).translate(str.maketrans("0123456789", "bcdfghjklm"))


def parameter(target, name):
    return int(dict(parse_qsl(urlsplit(target).query)).get(name, 1))


def calendar(target):
    if target == "/":
        return page("/events/2027/01")
    year, month, *day = map(int, target.split("/")[2:])
    if day:
        return page(f"/events/{year}/{month:02}", text=f"<h1>{day[0]} {MONTHS[month - 1]} {year}</h1><p>Nothing on.")
    around = [f"/events/{at // 12}/{at % 12 + 1:02}" for at in (year * 12 + month - 2, year * 12 + month)]
    event = {(2027, 2): "Seed swap", (2029, 3): "Lantern walk"}.get((year, month), "No events")
    days = "".join(f"<td><a href={target}/{day}>{day}</a>" for day in range(1, 29))
    return page(*around, text=f"<h1>{MONTHS[month - 1]} {year}</h1><p>{event}<table>{days}</table>")


@pytest.mark.slow
def test_a_calendar_ends_long_after_its_last_event(simulate):
    _, fetched = crawl(simulate, calendar)
    assert {"/events/2029/03", "/events/2029/03/28"} <= set(fetched)
    assert len(fetched) < 450


def empty_paging(target):
    at = parameter(target, "page")
    pager = "".join(f"<a href=?page={each}>{each}</a> " for each in range(max(at - 3, 1), at + 4))
    shown = f"<p>Showing {at * 20 - 19}-{at * 20} of 45<p>Page {at} took 0.{at * 37}s<p>Made at 12:{at % 60:02}"
    return page(text=f"{shown}<p>No results<p>{pager}")


def filters(target):
    chosen = [value for _, value in parse_qsl(urlsplit(target).query)]
    others = [name for name in ("red", "blue", "small", "large", "wool", "silk", "sale") if name not in chosen]
    links = " ".join(
        f'<a href="/?{urlencode([("f", each) for each in (*chosen, name)])}">{name}</a> ({len(target + name) % 23})'
        for name in others
    )
    return page(text=f"<h1>Shop: {', '.join(chosen)}</h1><p>{links}<ul><li>Scarf<li>Hat</ul>")


def numbered_filters(target):
    chosen = [int(value) for _, value in parse_qsl(urlsplit(target).query)]
    names = ["Red", "Dark blue", "Small", "Large", "Wool", "Silk", "Sale"]
    others = {f"/?{urlencode([('f', each) for each in (*chosen, n)])}": names[n] for n in range(7) if n not in chosen}
    links = " ".join(f'<a href="{link}">{name}</a>' for link, name in others.items())
    return page(text=f"<p>You chose: {', '.join(names[each] for each in chosen)}<p>{links}")


def tokens_on_show(_, tokens=random.Random(1)):  # noqa: B008
    token = UUID(int=tokens.getrandbits(128))
    return page(f"/tea?k={token}", f"/jam?k={token}", embeds=[f"/logo?k={token}"], text=f"<p>Basket {token}<p>")


def tokens_in_letters(_, tokens=random.Random(1)):  # noqa: B008
    folder = spelled(tokens.getrandbits(40))
    return page(f"/{folder}/tea", f"/{folder}/jam")


def rotating_tokens(target, tokens=random.Random(1)):  # noqa: B008
    links = [f"{path}?visit={tokens.getrandbits(128):032x}" for path in ("/", "/tea", "/jam", "/rye")]
    return page(*links, embeds=[f"/pixel.gif?r={tokens.random()}"], text="Our shop")


def counting_tokens(_, visits=count()):  # noqa: B008
    return page(*(f"{path}?v={next(visits)}" for path in ("/", "/tea", "/jam", "/rye")))


@pytest.mark.parametrize(
    ("reply_to", "most"),
    [
        (empty_paging, 200),
        (filters, 200),
        (numbered_filters, 600),
        (tokens_in_letters, 100),
        (tokens_on_show, 100),
        (rotating_tokens, 100),
        (counting_tokens, 100),
        (lambda _: page("more/"), 70),
        (lambda _: page("news/", "shop/", "about/team", "api/jobs/", "help/", embeds=["logo.png"]), 100),
        (lambda target: page("a/", "b/", "c/", text=f"There is nothing at {target}"), 100),
        (lambda _: page("1/", "2/", "3/", "4/", "5/"), 100),
        (lambda target: page(f"/?next={quote(target, safe='%')}"), 70),
        (lambda target: page(*(f"{target}{'&' if '?' in target else '?'}sort={order}" for order in "ab")), 100),
        (lambda target: page("on/", text=spelled(len(target))), 100),
        (lambda target: page("a/", "b/", text=f"<p>{len(target)} visits to {target}. {PARAGRAPH}<p>Home"), 100),
    ],
    ids=range(15),
)
def test_an_endless_site_ends(simulate, reply_to, most):
    sim, fetched = crawl(simulate, reply_to, embeds=False)
    assert 10 < len(fetched) <= most
    assert sim.report().counts.set_aside.keys() == {"no_new_content"}


def test_copies_that_show_a_token_and_a_clock_end_however_many_links_they_have(simulate):
    def reply_to(_, visits=count()):  # noqa: B008
        visit = next(visits)
        token = UUID(int=random.Random(visit).getrandbits(128))
        links = (f"/{token}/{spelled(n)}" for n in range(30))
        return page(*links, text=f"<p>Basket {token} at 12:{visit // 60:02}:{visit % 60:02}<p>")

    assert len(crawl(simulate, reply_to)[1]) < 200


@pytest.mark.parametrize("token_of", [lambda number: 10**8 + number, lambda number: f"Xy{spelled(10**8 + number)}"])
def test_pages_that_show_their_session_end(simulate, token_of):
    def reply_to(_, visits=count()):  # noqa: B008
        token = token_of(random.Random(visit := next(visits)).randrange(10**8))
        footer = "<p>Open 9:00 - 17:00<p>Show 10 20 50 per page<p>"
        return page(*(f"/{name}?s={token}" for name in "abcd"), text=f"<p>Basket {token} 12:{visit % 60:02}{footer}")

    assert len(crawl(simulate, reply_to)[1]) < 150


def test_empty_paging_by_offset_ends_though_its_pager_counts_pages(simulate):
    def reply_to(target):
        at = parameter(target, "start") // 20
        pager = " ".join(f"<a href=/?start={20 * number}>{number}</a>" for number in range(max(at - 2, 0), at + 3))
        return page(text=f"<p>Rows {at * 20 + 1} through {at * 20 + 20}<p>{pager}")

    assert len(crawl(simulate, reply_to)[1]) < 150


def test_a_catch_all_routes_relative_pictures_are_not_new(simulate):
    def reply_to(target):
        return Reply(404) if "." in target else page("a/", "b/", embeds=["logo.png", "../style.css"])

    assert len([target for target in crawl(simulate, reply_to)[1] if "." not in target]) < 80


def paged(content):
    def reply_to(target):
        at = parameter(target, "page")
        if target.startswith("/item"):
            return page(text=f"About {spelled(parameter(target, 'id'))}")
        return page(*([f"/?page={at + 1}"] if at < 150 else []), text=content(at))

    return reply_to


@pytest.mark.parametrize(
    "content",
    [
        lambda at: "".join(f"<p>{at * 20 + n} {(at * 7919 + n * 104729) % 9973}" for n in range(2)),
        lambda at: " ".join(map(str, random.Random(at).sample(range(200, 250), 9))),
        lambda at: f"<h1>Gauge {at}</h1><p>Level: {at * 7919 % 9973}",
        lambda at: f"<p>Lot {at}<p>£{at * 3}.50",
        lambda at: f"<table><tr><td>{at}<td>{at * at}</table>",
        lambda at: f"Photo {at}<img src=/photos/{at}.jpg>",
        lambda at: f"<img src=/photo?id={random.Random(at).getrandbits(128):x}>",
        lambda at: f"<video src=/clips/{at}.mp4></video>",
        lambda at: f"<a href=/item?id={at}>Open</a>",
        lambda at: f"<p>{spelled(at)}. {PARAGRAPH}",
        lambda at: f"<p>{spelled(at)}<p>{PARAGRAPH}",
        lambda at: f"<img src=/thumb.jpg?file=scan{at:04}.tif>",
        lambda at: f"<div style='background:url(/iiif/{spelled(at)}/full/default.jpg)'></div>",
        lambda at: f"<img src=/blank.gif data-srcset='/picture?id={at} 2x'>",
        lambda at: f"<img src='data:image/jpeg;base64,{'A' * 600}{spelled(at)}'>",
        lambda at: f"Train {at}" + "".join(f"<p>{(at + n) % 24}:{at * n % 59:02}<p>" for n in (1, 2, 3)),
        lambda at: f"<p>High {at % 19} °C, rain {at % 17} mm<p>",
        lambda at: "".join(f"<p>Home {n} - {at * n // 7 % 9} Away<p>" for n in random.Random(at).sample(range(9), 4)),
        lambda at: f"<audio src=/takes/{random.Random(at).getrandbits(128):x}></audio>",
        lambda at: "".join(f"<li>{digit}" for digit in random.Random(at).choices(range(10), k=30)),
        lambda at: "".join(f"<li>Record {at * 20 + n}" for n in range(20)),
        lambda at: f"<p>Invoice {at + 1000}<p>Order {at + 52_000}<p>",
        lambda at: f"<a href=http://b.test/papers/{random.Random(at).randrange(10**4, 10**6)}>Open</a>",
    ],
    ids=range(23),
)
@pytest.mark.slow
def test_a_long_listing_of_numbers_pictures_or_links_is_whole(simulate, content):
    assert "/?page=150" in crawl(simulate, paged(content))[1]


@pytest.mark.parametrize(
    "content",
    [
        lambda at: f"<p>Besucher: {at + 48_210}",
        lambda at: f"<p>Ab Eintrag {at * 20 - 19}",
        lambda at: f"<p>Request {at * 7919 % 9973}",
        lambda at: f"<p>No more results<p>{at * 7919 % 9973}",
        lambda at: f"<p>{1_800_000_000 + at * at}",
        lambda at: f"<p>{random.Random(at).getrandbits(48):x}",
        lambda at: f"<h1>{MONTHS[at % 12]} {2027 + at // 12}</h1>",
        lambda at: f"<p>Treffer {at * 25 - 24} bis {at * 25} von 37<p>",
        lambda at: f"<p>You are visitor {at + 48_210}. {at * 7919 % 9973} users online.",
        lambda at: f"<p>Request ID: {spelled(at * 7919)}",
        lambda at: f"<p>Ref {UUID(int=random.Random(at).getrandbits(128))} at 12:{at % 60:02}:07<p>Tel 555 0134<p>",
        lambda at: "".join(f"<h2>{date(2027, 1, 4) + timedelta(at * 7 + n):%A %d %B}</h2>" for n in range(7)),
        lambda at: "".join(f"<h2>{date(2027, 1, 4) + timedelta(at * 7 + n):%a %m/%d}</h2>" for n in range(7)),
    ],
    ids=range(13),
)
def test_a_counter_an_offset_or_a_token_does_not_keep_empty_paging_going(simulate, content):
    assert len(crawl(simulate, paged(content), max_stale_pages=20)[1]) < 60


@pytest.mark.parametrize(
    "content",
    [
        lambda at: f"<img src=/count.php?r={random.Random(at).random()}><img src=/captcha/{at}.png>",
        lambda at: f"<img src=/piwik.php?url=http%3A%2F%2Fa.test%2F%3Fpage%3D{at}>",
    ],
    ids=range(2),
)
def test_a_counting_picture_does_not_keep_empty_paging_going(simulate, content):
    assert len(crawl(simulate, paged(content), max_stale_pages=20, embeds=False)[1]) < 60


def test_a_calendar_with_a_random_figure_ends(simulate):
    def reply_to(target):
        year, month = (2027, 1) if target == "/" else map(int, target[1:].split("/"))
        return page(f"/{year + month // 12}/{month % 12 + 1}", text=str(random.Random(target).randrange(10**5)))

    assert len(crawl(simulate, reply_to, max_stale_pages=20)[1]) < 60


@pytest.mark.parametrize(
    "content",
    [
        lambda chance: f"1 EUR = {chance.uniform(1, 2):.4f} USD",
        lambda chance: "".join(f"<p>{chance.randrange(5)} {chance.randrange(5)}<p>" for _ in range(5)),
    ],
    ids=["a rate", "scores"],
)
def test_figures_for_each_month_are_whole(simulate, content):
    def reply_to(target):
        year, month = (2001, 1) if target == "/" else map(int, target[1:].split("/"))
        onward = [f"/{year + month // 12}/{month % 12 + 1}"] if year < 2006 else []
        return page(*onward, text=content(random.Random(target)))

    assert "/2006/1" in crawl(simulate, reply_to, max_stale_pages=20)[1]


def test_a_numbered_book_is_whole(simulate):
    def reply_to(target):
        words = random.Random(target).choices(["law", "court", "shall", "person", "notice", "order"], k=12)
        return page(*(f"{n}/" for n in (1, 2, 3) if target.count("/") < 6), text=" ".join(words))

    assert len(crawl(simulate, reply_to)[1]) == 364


def test_identical_pages_that_each_lead_to_a_real_file_lose_none(simulate):
    def reply_to(target):
        kind, _, number = target.partition("?id=")
        if kind == "/file":
            return Reply(200, f"\0file {number}", {"content-type": "application/zip"})
        if kind == "/":
            return page(*(f"/about?id={number}" for number in range(150)))
        return page({"/about": "/download", "/download": "/file"}[kind] + f"?id={number}")

    sim, fetched = crawl(simulate, reply_to)
    assert (len(fetched), sim.report().counts.set_aside) == (451, {})


def test_what_a_real_page_links_to_is_fetched_though_it_was_cut(simulate):
    web = FakeWeb(
        {HOME: page("/late", "/?page=2"), "a.test": lambda hit: page(f"/?page={parameter(hit.url, 'page') + 1}")}
    )
    web[f"{HOME}late"] = page("/?page=5", "/?page=6", "/?page=7", text="Our archive", takes=20)
    simulate(web, FAST).crawl(HOME, max_stale_pages=3)
    assert web.pages().index(f"{HOME}late") < web.pages().index(f"{HOME}?page=7")
    assert all(web.hits(f"{HOME}?page={number}") for number in (5, 6, 7))


@pytest.mark.parametrize("keep_store", [False, True])
def test_a_cut_is_explained_and_lifted_in_the_same_job(simulate, keep_store):
    web = FakeWeb({"a.test": lambda hit: paged(lambda _: "Nothing")(target_of(hit.url))})
    sim = simulate(web, FAST)
    sim.submit(HOME, standing=True)
    sim.run(1)
    sim.wait_for("IDLE")
    (cut,) = (url for url, record in sim.records().items() if record.parked)
    answer = sim.explain(cut)
    assert (answer.state, answer.reason, "max_stale_pages" in answer.text) == ("set_aside", "no_new_content", True)
    sim.restart_status(sim.partition_of("a.test"), keep_store=keep_store)
    sim.update(max_stale_pages=0)
    sim.run(until=lambda: web.hits(f"{HOME}?page=150"))
    assert len(web.pages()) == 150


def test_a_cut_is_lifted_in_a_job_that_has_finished(simulate):
    sim, fetched = crawl(simulate, paged(lambda _: "Nothing"))
    assert len(fetched) < 100
    sim.update(HOME, max_pages=1000, max_stale_pages=0)
    assert (sim.finish().counts.set_aside, len(sim.web.pages())) == ({}, 150)
