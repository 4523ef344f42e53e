"""`hostwise.crawl`."""

import asyncio
import subprocess
import sys
import threading
from itertools import islice

import pytest

import hostwise
from devtools.crawlers import SETTINGS, until
from devtools.web import Web, page
from hostwise_core.errors import HostwiseError, InputError

PAGES = 400
CLOSED = []


def wide(request):
    return (
        None if request.target == "/robots.txt" else page(*(f"/{n}" for n in range(1, PAGES) if request.target == "/"))
    )


@pytest.mark.parametrize(
    ("urls", "options", "cause"),
    [
        ((), {}, "nothing to crawl"),
        (("http://",), {}, "http://"),
        ((["http://a.test/"],), {}, "not list"),
        (("http://a.test/",), {"job": {"max_hop": 1}}, "max_hop"),
        (("http://a.test/",), {"job": "missing.yaml"}, "missing.yaml"),
        (("http://a.test/",), {"job": ["http://a.test/"]}, "job must be"),
        (("http://a.test/",), {"settings": "settings.yaml"}, "settings must be a dict"),
        (("http://a.test/",), {"settings": SETTINGS | {"politeness.dealy": 1}}, "dealy"),
        (("http://a.test/",), {"settings": SETTINGS | {"plugins.stages": ["nowhere:Stage"]}}, "cannot import nowhere"),
    ],
)
def test_bad_input_is_raised(urls, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        list(hostwise.crawl(*urls, out=tmp_path, **{"settings": SETTINGS} | options))


def test_errors_can_be_named_before_anything_is_crawled():
    code = "import hostwise; hostwise.errors.InputError; assert set(hostwise.__all__) <= set(dir(hostwise))"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


class Sink(hostwise.MetricsSink):
    def write(self, at, samples):
        pass

    def close(self):
        CLOSED.append(self)


class Careless(hostwise.SeedSource):
    async def seeds(self):
        yield hostwise.Seed(url="http://a.test/", metadata={"row": object()})


def test_a_failed_start_closes_the_plug_ins_that_were_made(tmp_path):
    plugins = {"metrics_sinks": [f"{__name__}:Sink"], "stages": ["nowhere:Stage"]}
    with pytest.raises(InputError):
        list(hostwise.crawl("http://a.test/", out=tmp_path, settings=SETTINGS | {"plugins": plugins}))
    assert len(CLOSED) == 1


def test_a_seed_that_json_cannot_hold_names_its_source(tmp_path):
    with pytest.raises(HostwiseError, match="the seed source Careless"):
        list(hostwise.crawl(out=tmp_path, settings=SETTINGS | {"plugins.seed_sources": [f"{__name__}:Careless"]}))


def test_a_finished_crawl_says_how_to_start_afresh(tmp_path, caplog):
    with Web({"/": page()}) as web:
        for documents in (1, 0):
            assert "start afresh" not in caplog.text
            assert len(list(hostwise.crawl(web.origins[0], out=tmp_path, settings=SETTINGS))) == documents
    assert f"To start afresh, delete {tmp_path}" in caplog.text


def test_the_loop_may_change_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Web({"/": page("/a"), "/a": page()}) as web:
        for _ in hostwise.crawl(web.origins[0], settings=SETTINGS | {"politeness.delay": 0.3}):
            monkeypatch.chdir(tmp_path / "crawls")
    assert [path.name for path in (tmp_path / "crawls").iterdir()] == web.addresses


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


def test_leaving_the_async_block_stops_and_the_same_call_gives_the_rest(tmp_path):
    async def read(origin, most):
        urls = []
        async with hostwise.acrawl(origin, out=tmp_path, settings=SETTINGS) as documents:
            async for document in documents:
                urls.append(document.url)
                if len(urls) == most:
                    break
        assert [document async for document in documents] == []
        return urls

    with Web(wide) as web:
        urls = asyncio.run(read(web.origins[0], 3))
        assert len(web.log) < PAGES and not list(tmp_path.rglob("*.open"))
        urls += asyncio.run(read(web.origins[0], None))
    assert len(urls) == len(set(urls)) == PAGES


def test_an_async_wait_can_be_cancelled_and_loses_nothing(tmp_path):
    answer = threading.Event()

    async def read(origin):
        async with hostwise.acrawl(origin, out=tmp_path, settings=SETTINGS) as documents:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(documents), 0.05)
            answer.set()
            return [document.url async for document in documents]

    with Web(lambda request: page() if answer.wait(30) and request.target == "/" else None) as web:
        assert asyncio.run(read(web.origins[0])) == [f"{web.origins[0]}/"]


@pytest.mark.parametrize(("url", "cause"), [("http://", "http://"), ("http://a.test/", "no host replied")])
def test_the_async_form_raises_the_same_errors(url, cause, tmp_path):
    async def read():
        async with hostwise.acrawl(url, out=tmp_path, settings=SETTINGS | {"retry.max_attempts": 1}) as documents:
            return [document async for document in documents]

    with pytest.raises(HostwiseError, match=cause):
        asyncio.run(read())
