import gc
import random
import re
import tracemalloc

import pytest

from hostwise_fetcher.robots.rules import ALLOW_ALL, RobotsRules

SITE = "http://site.test"
ANY = "User-agent: *\n"


def parse(text, agent="hostwise", **options):
    data = text.encode() if isinstance(text, str) else text
    return RobotsRules.parse(data, frozenset({agent}), f"{SITE}/robots.txt", **options)


@pytest.mark.parametrize(
    ("text", "allowed", "denied"),
    [
        (f"\ufeff{ANY}Disallow: /a", "/b /A", "/a /ab /a?b"),
        (b"\xef\xbbUser-agent: *\rDisallow: /a\r\n", "/b", "/a"),
        (f"{ANY}Disallow: /a".encode("utf-16"), "/b", "/a"),
        (f"User-agent: host\nUser-agent: hostwise-news\nAllow: /\n{ANY}Disallow: /a", "/b", "/a"),
        (f"{ANY}Disallow: /b\nUser-agent: Hostwise/2.1\nDisallow: /a", "/b", "/a"),
        (f"User-agent: hostwise\nDisallow:\n{ANY}Disallow: /", "/a", ""),
        (f"{ANY}Disallow: /\nUser-agent: hostwise", "/a", ""),
        ("User-agent: hostwise\nNote: x\nCrawl-delay: 1\nSitemap: /s\n\nUser-agent: b\n\nDisallow: /a", "/b", "/a"),
        (f"{ANY}Disallow: /a\nUser-agent: b\nDisallow: /b\n{ANY}Disallow: /c", "/b", "/a /c"),
        (f"Disallow: /a\n{ANY}Disallow: /b # c\n# \u2028Disallow: /c", "/a /c", "/b"),
        ("User-agent:\xa0*\n\xa0 \xa0Disallow: \xa0/a\xa0\nDisallow: /b\xa0c", "/b", "/a /b%C2%A0c"),
        ("useragent : *\n\tDISSALLOW:/a\nDisallow /b", "/c", "/a /b"),
        (f"{ANY}Disallow: /*order=\nDisallow: /*.csv$", "/l?n=2 /t.csv?v=1", "/l?n=2&order=up /t.csv"),
        (f"{ANY}Allow: /*?p=\nDisallow: /shop/\nAllow: /shop/sale", "/shop/sale", "/shop/cart?p=2"),
        (f"{ANY}Disallow: /tie\nAllow: /tie\nAllow: /a*\nDisallow: /ab", "/tie /ab", ""),
        (f"{ANY}Disallow: /\nAllow: /$", "/ /robots.txt", "/a /?"),
        (f"{ANY}Disallow: /*?\nDisallow: /men%fa", "/why%3F /men%FC", "/faq?x /faq? /men%FA"),
        (f"{ANY}Disallow: /ツ\nDisallow: /%62az\nDisallow: /~a", "", "/%e3%83%84 /baz /%7Ea"),
        (b"User-agent: *\nDisallow: /caf\xe9\nDisallow: /\xc3\xa0", "/caf /%C3", "/caf%E9 /%C3%A0"),
        (f"{ANY}Disallow: /a%2Fb\nDisallow: /c%2A\nDisallow: /d$e\nDisallow: /f%24", "/a/b /cc /d", "/c* /d$e /f$"),
        (f"{ANY}Disallow: /a b\nDisallow: /?q='\nDisallow: /x|", "/a", "/a%20b /?q=%27 /x%7C /x|"),
        (f"{ANY}Disallow: /a?u=https://b", "", "/a?u=https://b /a?u=https%3A%2F%2Fb"),
        (f"{ANY}Disallow: /{'*a' * 200}b", "/" + "a" * 5000, "/" + "a" * 200 + "b"),
        (ANY + "# a filler line standing in for old rule\n" * 11_700 + "Disallow: /last", "/free", "/last"),
        ("<html><body>Not found</body></html>", "/", ""),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_rules(text, allowed, denied):
    rules = parse(text)
    assert [path for path in f"{allowed} {denied}".split() if rules.denies(SITE + path)] == denied.split()


def test_the_deciding_line_is_named():
    assert parse(f"{ANY}disallow: /\ndisallow:/private # why").denies(f"{SITE}/private/a") == "Disallow: /private"
    assert ALLOW_ALL.denies(f"{SITE}/private/a") is None


def test_a_token_may_hold_digits():
    assert parse("User-agent: AB42bot\nDisallow: /", "ab42bot").denies(f"{SITE}/")


def test_a_cut_line_is_dropped():
    assert parse(f"{ANY}Disallow: /\nAllow: /p", cut=True).denies(f"{SITE}/private")
    assert parse(f"{ANY}Disallow: /p\n", cut=True).denies(f"{SITE}/private")


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        (f"{ANY}Crawl-delay: 2.5", 2.5),
        (f"{ANY}Crawl-delay: 0", 0),
        (f"{ANY}Crawl-delay: 9\nAllow: /\nUser-agent: hostwise\nAllow: /", None),
        (f"User-agent: other\nCrawl-delay: 60\n\n{ANY}Disallow: /a", None),
        (f"{ANY}Crawl-delay: 1\n\nUser-agent: other\nCrawl-delay: 60", 1),
        (f"{ANY}User-agent: other\nCrawl-delay: 3", 3),
        (f"{ANY}Crawl-delay: nan\nCrawl-delay: -1\nCrawl-delay: {'9' * 400}", None),
    ],
    ids=lambda value: str(value)[:60],
)
def test_crawl_delay(text, delay):
    assert parse(text).crawl_delay == delay


def test_sitemaps():
    text = "Sitemap: /a\nUser-agent: b\nsitemap:https://c.test/d\nSitemap: /a\nSitemap: file:///e\nSitemap:"
    assert parse(text).sitemaps == (f"{SITE}/a", "https://c.test/d")
    assert len(parse("".join(f"Sitemap: /{n}\n" for n in range(2000))).sitemaps) == 1000


def test_patterns_match_as_regular_expressions_do():
    choose = random.Random(1)
    for _ in range(3000):
        pattern = "/" + "".join(choose.choices("ab*", k=choose.randrange(6))) + choose.choice(("", "$"))
        target = "/" + "".join(choose.choices("ab", k=choose.randrange(6)))
        denied = parse(f"{ANY}Disallow: {pattern}").denies(SITE + target)
        assert bool(denied) == bool(re.match(pattern.replace("*", ".*"), target)), (pattern, target)


@pytest.mark.parametrize("rule", ["/{}", "/{}/*.x", "/*{}$"])
def test_rules_take_little_more_memory_than_their_file_and_know_how_much(rule):
    text = ANY + "".join(f"Disallow: {rule.format(number)}\n" for number in range(5000))
    tracemalloc.start()
    try:
        rules = parse(text)
        gc.collect()
        taken = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert taken - 10_000 < rules.size < 2.5 * len(text)
