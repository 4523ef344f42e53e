from collections import deque
from urllib.parse import quote

import pytest

from hostwise_config.settings.parsing import Traps
from hostwise_config.traps import TrapGuard
from hostwise_core.urls import resolve, target_of
from hostwise_parser.links.logout import is_logout_link

SITE = "https://example.org"
TOKEN = "0f3a9c1b7d2e4f6a8b0c1d2e3f4a5b6c"
GUARD = TrapGuard(Traps())


def pages_crawled(start, links_on, *, echoes):
    seen, waiting = {start}, deque([start])
    while waiting and len(seen) < 2000:
        page = waiting.popleft()
        links = [resolve(page, link) for link in links_on(page)]
        if not (echoes and GUARD.is_echo(page, links)):
            new = {link for link in links if not GUARD.check(link, page)} - seen
            seen |= new
            waiting += new
    return len(seen)


@pytest.mark.parametrize(
    ("links_on", "most"),
    [
        (lambda page: ["more/"], 6),
        (lambda page: ["x/y/z/"], 6),
        (lambda page: ["tickets/", "venue/"], 40),
        (lambda page: ["1/", "2/"], 150),
        (lambda page: ["sub/index.html"], 6),
        (lambda page: [f"level{page.count('/')}/"], 35),
        (lambda page: [f"{page}{'&' if '?' in page else '?'}sort={order}" for order in "ab"], 40),
        (lambda page: [f"{page}{'&' if '?' in page else '?'}page={page.count('=')}"], 12),
        (lambda page: [f"?next={quote(target_of(page), safe='')}"], 8),
        (lambda page: [f"?next={target_of(page)}"], 8),
        (lambda page: [page.replace("&", "&amp;") if "?" in page else "?a=1&b=2"], 8),
        (lambda page: [f"{page}x"], 12),
    ],
)
def test_endless_sites_end(links_on, most):
    assert 1 < pages_crawled(f"{SITE}/fair/9/", links_on, echoes=False) <= most


def test_a_menu_of_relative_links_ends_at_its_echo():
    menu = [f"{name}/" for name in ("news", "shop", "about", "press", "jobs", "help")]
    assert pages_crawled(f"{SITE}/", lambda page: menu, echoes=True) < 120
    assert not GUARD.is_echo(f"{SITE}/src/main/", [f"{SITE}/src/main/main/", f"{SITE}/src/"])


@pytest.mark.parametrize(
    "target",
    [
        "/2024/01/01/",
        "/2011/11/11/11/11/",
        "/a/b/a",
        "/a/b/a/b/",
        "/tiles/0/0/0/0/0.png",
        "/kafka/kafka/tree/trunk/core/src/main/scala/kafka/",
        "/serde/latest/serde/de/trait.html",
        "/search?size=1&size=2&size=3&size=4&on[]=1&on[]=1&on[]=1&on[]=1",
        "/login?continue=%2Fauth%3Fnext%3D%252Fa%253Fb%253D1",
        "/item/100000000000",
    ],
)
def test_real_urls_pass(target):
    url = SITE + target
    assert [GUARD.check(url, parent) for parent in (None, f"{SITE}/?a", resolve(url, ".."), url[:-1])] == [None] * 4


def test_each_cut_names_its_setting():
    assert GUARD.check(f"{SITE}/{'x' * 8000}", None) == ("url_too_long", "longer than traps.max_url_length (8000)")
    assert GUARD.check(f"{SITE}/a/b/a/b/a/b/a/b", None)[0] == "repeating_path"
    assert TrapGuard(Traps(max_repeats=9)).check(f"{SITE}/a/b/a/b/a/b/a/b", None) is None


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (f"/a.do;jsessionid={TOKEN}.node1?x=1", "/a.do?x=1"),
        (f"/a?z=%7e&PHPSESSID={TOKEN}&b", "/a?z=%7e&b"),
        (f"/a?sid={TOKEN}", "/a"),
        (f"/a?PHPSESSID={TOKEN};topic=3;x&y", "/a?topic=3;x&y"),
        ("/a?CFID=12&CFTOKEN=34&id=5", "/a?id=5"),
        ("/a?cftoken=34&id=5&cfid=12", "/a?id=5"),
        ("/a.cfm;CFID=12;CFTOKEN=34?id=5", "/a.cfm?id=5"),
        ("/fund?cfid=12", None),
        (f"/fund?cfid=12&PHPSESSID={TOKEN}", "/fund?cfid=12"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/story?sid=20240101123456789", None),
        ("/talks?session=opening-keynote-2024", None),
        ("/story?sid=ab12cd34", None),
        ("/wiki/(disambiguation)/a;b=c?", None),
    ],
)
def test_session_ids(target, expected):
    assert GUARD.without_session_id(SITE + target, f"{SITE}/") == SITE + (expected or target)
    assert TrapGuard(Traps(remove_session_ids=False)).without_session_id(SITE + target, None) == SITE + target


def test_a_token_that_tells_a_pages_links_apart_names_a_record():
    talks = {f"{SITE}/talk?session_id={TOKEN}", f"{SITE}/talk?session_id={TOKEN[::-1]}"}
    others = [f"{SITE}/about?sid={TOKEN}", f"{SITE}/a?PHPSESSID=1", f"{SITE}/a?PHPSESSID=2"]
    assert GUARD.record_links([*talks, *others], f"{SITE}/") == talks


@pytest.mark.parametrize(
    ("parent", "target"),
    [
        ("/", "/shop/all/all/all/all"),
        ("/search/flat/-/-/-/-/800", "/search/flat/-/-/-/-/900"),
        ("/s?in=kw&q=a&op=and&in=kw&q=b&op=and&in=kw", "/s?in=kw&q=a&op=and&in=kw&q=b&op=and&in=kw&offset=20"),
        ("/shop?sid=store001", "/hours?sid=store001"),
        ("/", "/bills?session=2023FirstSpecial"),
    ],
)
def test_placeholders_searches_and_record_ids_are_left_alone(parent, target):
    assert GUARD.check(SITE + target, SITE + parent) is None
    assert GUARD.without_session_id(SITE + target, SITE + parent) == SITE + target


def test_a_short_id_that_follows_the_visitor_is_a_session():
    assert GUARD.without_session_id(f"{SITE}/b?sid=ab12cd34", f"{SITE}/a?sid=ef56ab78") == f"{SITE}/b"


@pytest.mark.parametrize(
    ("target", "label", "expected"),
    [
        ("/logout", "", True),
        ("/users/sign_out", "", True),
        ("/wp-login.php?action=logout&_wpnonce=1", "", True),
        ("/Account/LogOff", "", True),
        ("/bye", " Sign\nout ", True),
        ("/x", "Log out (anna)", True),
        ("/x", "Abmelden", True),
        ("/blog/how-to-log-out-of-ssh", "How to log out of SSH", False),
        ("/catalogout/blogoff", "Dialog outline", False),
        ("/login", "Log in", False),
    ],
)
def test_logout_links(target, label, expected):
    assert is_logout_link(SITE + target, label) is expected
