"""What single settings do to requests."""

from contextlib import ExitStack, closing, suppress

import pytest

from devtools.web import Reply, Web, page
from hostwise_config.settings import Settings
from hostwise_core.errors import OutputError
from hostwise_core.files import open_files
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http import dns, proxies
from support.client import Client


@pytest.fixture
def new_client(tmp_path):
    with ExitStack() as stack:
        yield lambda spool=tmp_path, **sections: stack.enter_context(closing(Client(spool, **sections)))


def test_max_header_size(new_client):
    client = new_client(http={"max_header_size": 5000})
    with Web(lambda request: Reply(headers={"X-Pad": "x" * int(request.target[1:])})) as web:
        assert client.send(f"{web.origins[0]}/4800").status == 200
        assert client.failure(f"{web.origins[0]}/5000").reason == "headers_too_large"


@pytest.mark.parametrize(("language", "sent"), [("de, en;q=0.5", "de, en;q=0.5"), ("", None)])
def test_accept_language(new_client, language, sent):
    with Web({"/": page()}) as web:
        new_client(http={"accept_language": language}).send(f"{web.origins[0]}/")
    assert web.log[0].headers["Accept-Language"] == sent


def test_max_cookies_drops_the_least_recently_used_site(new_client):
    client = new_client(http={"max_cookies": 2})
    with Web({"/set": Reply(headers={"Set-Cookie": "a=1"}), "/": page()}, hosts=3) as web:
        first, second, third = web.origins
        for url in (
            f"{first}/set",
            f"{second}/set",
            f"{first}/",
            f"{third}/set",
            *(f"{each}/" for each in web.origins),
        ):
            client.send(url)
    assert [request.headers["Cookie"] for request in web.log[-3:]] == ["a=1", None, "a=1"]


def test_a_large_body_that_cannot_be_spooled_is_disk_full(new_client, tmp_path):
    (spool := tmp_path / "not-a-folder").touch()
    client = new_client(spool)
    with Web({"/large": Reply(bytes(1_100_000)), "/": page()}) as web:
        error = client.failure(f"{web.origins[0]}/large")
        assert (error.reason, str(spool) in error.message) == ("disk_full", True)
        assert client.send(f"{web.origins[0]}/").status == 200


@pytest.mark.parametrize(("setting", "answer"), [("cache_time", ("127.1.0.1",)), ("error_cache_time", "no such name")])
def test_how_long_look_ups_are_kept(new_client, monkeypatch, setting, answer):
    asked_at = []

    async def look_up(*_):
        asked_at.append(now)
        return answer

    monkeypatch.setattr(dns.Resolver, "_look_up", look_up)
    monkeypatch.setattr(dns, "monotonic", lambda: now)
    client = new_client(dns={setting: 50})
    for now in (1, 50, 52):  # noqa: B007
        with suppress(FetchError):
            client.run(client.web.resolve("site.test"))
    assert asked_at == [1, 52]


def test_a_failed_proxy_is_passed_over_for_rest_time(monkeypatch, tmp_path):
    (listed := tmp_path / "proxies.txt").write_text("127.1.0.1:1\n127.1.0.1:2\n")
    rotation = proxies.Rotation(Settings(proxy={"file": listed, "rest_time": 20}).proxy)

    def ports_at(now):
        monkeypatch.setattr(proxies, "monotonic", lambda: now)
        return {rotation.choose().port for _ in range(2)}

    assert ports_at(1) == {1, 2}
    rotation.mark_down(rotation.choose())
    assert (ports_at(20), ports_at(22)) == ({2}, {1, 2})


@pytest.mark.parametrize("retries", [0, 1])
def test_an_object_stores_region_and_retries(retries):
    with Web(lambda _: Reply(status=503)) as web:
        store = {"endpoint": web.origins[0], "access_key_id": "id", "secret_access_key": "secret"}
        output = {"path": "s3://bucket", "object_store": store | {"region": "eu-north-1", "retries": retries}}
        with pytest.raises(OutputError):
            open_files(Settings(output=output).output).put_bytes("name", b"text")
    assert ["/eu-north-1/s3/" in request.headers["Authorization"] for request in web.log] == [True] * (1 + retries)
