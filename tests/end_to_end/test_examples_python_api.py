"""`hostwise.crawl`."""

import asyncio
import subprocess
import sys
import threading
from itertools import islice

import pytest

import hostwise
from hostwise.errors import HostwiseError, InputError
from support.crawlers import SETTINGS, until
from support.web import Web, page

PAGES = 400


def wide(request):
    return (
        None if request.target == "/robots.txt" else page(*(f"/{n}" for n in range(1, PAGES) if request.target == "/"))
    )


@pytest.mark.parametrize(
    ("urls", "options", "cause"),
    [
        ((), {}, "nothing to crawl"),
        (("http://",), {}, "http://"),
        (("http://a.test/",), {"job": {"max_hop": 1}}, "max_hop"),
        (("http://a.test/",), {"job": "missing.yaml"}, "missing.yaml"),
        (("http://a.test/",), {"settings": SETTINGS | {"politeness.dealy": 1}}, "dealy"),
        (("http://a.test/",), {"settings": SETTINGS | {"plugins.stages": ["nowhere:Stage"]}}, "cannot import nowhere"),
    ],
)
def test_bad_input_is_raised(urls, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        list(hostwise.crawl(*urls, out=tmp_path, **{"settings": SETTINGS} | options))


def test_a_crawl_that_reaches_no_host_raises(tmp_path):
    with pytest.raises(HostwiseError, match="no host replied"):
        list(hostwise.crawl("http://a.test/", out=tmp_path, settings=SETTINGS | {"retry.max_attempts": 1}))


def test_leaving_stops_and_the_same_call_gives_the_rest(tmp_path):
    with Web(wide) as web:

        def crawl():
            return hostwise.crawl(web.origins[0], out=tmp_path, settings=SETTINGS)

        documents = crawl()
        urls = [document.url for document in islice(documents, 3)]
        until(lambda: len(web.log) > 50, "the crawl is ahead of its reader")
        documents.close()
        assert len(web.log) < PAGES and not list(tmp_path.rglob("*.open"))
        until(lambda: "hostwise" not in [thread.name for thread in threading.enumerate()], "its thread ends")
        urls += [document.url for document in crawl()]
        assert list(crawl()) == []
    assert len(urls) == len(set(urls)) == PAGES
    assert len([target for target in web.targets() if target != "/robots.txt"]) == PAGES


def test_two_at_once_inside_a_running_loop(tmp_path):
    async def both(origins):
        first, second = (hostwise.crawl(url, out=tmp_path / url[7:], settings=SETTINGS) for url in origins)
        return [(one.url, other.url) for one, other in zip(first, second, strict=True)]

    with Web({"/": page("/a"), "/a": page()}, hosts=2) as web:
        assert asyncio.run(both(web.origins)) == [tuple(url + path for url in web.origins) for path in ("/", "/a")]


@pytest.mark.slow
def test_a_program_may_end_with_the_crawl_half_read(tmp_path):
    with Web(wide) as web:
        code = f"import hostwise; it = hostwise.crawl({web.origins[0]!r}, settings={SETTINGS!r}); next(it)"
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"") and not list(tmp_path.rglob("*.open"))
