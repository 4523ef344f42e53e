import asyncio
import socket
import socketserver
import threading
from ipaddress import ip_network

import pytest

from devtools.web import Reply
from hostwise_fetcher.transports.failure import FetchError
from hostwise_fetcher.transports.http.guard import Guard, refusal

SITE = {"/": Reply()}
KINDS = {
    None: "8.8.8.8 172.32.0.1 100.128.0.1 223.255.255.255 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::",
    "loopback": "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
    "unspecified": "0.0.0.0 0.1.2.3 ::",
    "private": "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fd00::1 fec0::1 ::ffff:a00:1",
    "link-local": "169.254.1.1 fe80::1 fe80::1%eth0",
    "carrier-grade NAT": "100.64.0.1 100.127.255.255",
    "multicast": "224.0.0.1 ff02::1",
    "documentation": "192.0.2.1 203.0.113.9 2001:db8::1",
    "reserved": "255.255.255.255 198.18.0.1 192.0.0.1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b:1::1 2001::1 100::1",
}


@pytest.mark.parametrize("kind", KINDS)
def test_ranges(kind):
    assert {address: refusal(address) for address in KINDS[kind].split()} == dict.fromkeys(KINDS[kind].split(), kind)


def test_allowed_range():
    allowed = [ip_network("10.1.0.0/16")]
    assert [refusal(a, allowed) for a in ("10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1")] == [None, None, "private"]


def test_only_the_public_part_of_an_answer_is_used():
    assert Guard([]).admit("a.test", ["10.0.0.1", "8.8.8.8"]) == ["8.8.8.8"]


def test_public_seed_cannot_turn_inwards():
    guard = Guard([])
    guard.allow_seed("a.test")
    guard.admit("a.test", ["8.8.8.8"])
    with pytest.raises(FetchError, match="private"):
        guard.admit("a.test", ["10.0.0.1"])


@pytest.mark.parametrize("host", ["127.1.0.1", "site.test", "0x7f.1.0.1", "2130771969", "[::ffff:127.1.0.1]"])
def test_guard_refuses_before_connecting(host, serve, new_client):
    web = serve(SITE)
    client = new_client(http={"allow_networks": []}, dns={"hosts": {"site.test": "127.1.0.1", "*": None}})
    error = client.failure(f"http://{host}:{web.port}/")
    assert (error.reason, error.final, web.log) == ("address_refused", True, [])


@pytest.mark.parametrize("host", ["127.1.0.1", "site.test"])
def test_seed_allows_its_own_address_alone(host, serve, new_client):
    web = serve(SITE, hosts=2)
    client = new_client(http={"allow_networks": []}, dns={"hosts": {"site.test": "127.1.0.1", "*": None}})
    client.web.allow_seed(f"http://{host}:{web.port}/")
    assert client.send(f"http://{host}:{web.port}/").status == client.send(web.origins[0]).status == 200
    assert client.failure(web.origins[1]).reason == "address_refused"


def test_an_allowed_name_may_be_private(serve, new_client):
    web = serve(SITE, hosts=2)
    hosts = {"inside": "127.1.0.1", "other": "127.1.0.2", "*": None}
    client = new_client(http={"allow_networks": [], "allow_hosts": ["Inside"]}, dns={"hosts": hosts})
    assert client.send(f"http://inside:{web.port}/").status == 200
    assert client.failure(f"http://other:{web.port}/").reason == "address_refused"


def test_most_specific_mapping_wins(new_client):
    hosts = {"*": None, "*.test": "127.0.0.2", "*.a.test": "127.0.0.3", "X.a.test.": "127.0.0.4", "bü.test": "::1"}
    client = new_client(dns={"hosts": hosts})
    expected = {"a.test": "127.0.0.2", "y.a.test": "127.0.0.3", "x.a.test": "127.0.0.4", "xn--b-eha.test": "::1"}
    expected |= {"127.0.0.9": "127.0.0.9", "[::1]": "::1"}
    assert {host: client.run(client.web.resolve(host)) for host in expected} == expected
    assert client.failure("http://unmapped.invalid/").reason == "dns_failure"


class NameServer(socketserver.BaseRequestHandler):
    """Names that start with "site" are at 127.1.0.2 and 127.1.0.1. No other exists."""

    def handle(self):
        query, channel = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        label, wants_ipv4 = question[1 : 1 + question[0]].lower(), question.endswith(b"\0\1\0\1")
        self.server.asked += [label] * wants_ipv4
        exists = label.startswith(b"site")
        addresses = ["127.1.0.2", "127.1.0.1"] * (exists and wants_ipv4)
        records = b"".join(b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(address) for address in addresses)
        header = query[:2] + bytes([0x81, 0x80 if exists else 0x83, 0, 1, 0, len(addresses), 0, 0, 0, 0])
        channel.sendto(header + question + records, self.client_address)


@pytest.fixture
def names():
    with socketserver.UDPServer(("127.0.0.1", 0), NameServer) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_look_ups_are_shared_cached_and_bounded(names, new_client):
    client = new_client(dns={"servers": [names.address], "cache_size": 1})

    async def resolve(*hosts):
        return await asyncio.gather(*map(client.web.resolve, hosts))

    assert client.run(resolve("site1.test", "site1.test")) == ["127.1.0.1"] * 2
    for host in ("site1.test", "site2.test", "site1.test"):
        client.run(resolve(host))
    assert names.asked == [b"site1", b"site2", b"site1"]
    assert client.failure("http://missing.test/").reason == "dns_failure"


def test_guard_judges_looked_up_addresses(names, serve, new_client):
    web = serve(SITE, hosts=2)
    client = new_client(dns={"servers": [names.address]}, http={"allow_networks": ["127.1.0.2/32"]})
    assert client.send(f"http://site.test:{web.port}/").address == "127.1.0.2"


def test_the_search_list_applies_only_to_a_name_of_one_label(names, new_client, monkeypatch):
    monkeypatch.setenv("LOCALDOMAIN", "cluster.test")
    monkeypatch.setenv("RES_OPTIONS", "ndots:5")
    client = new_client(dns={"servers": [names.address]})
    for host in ("absent.example.test", "intranet"):
        assert client.failure(f"http://{host}/").reason == "dns_failure"
    assert names.asked == [b"absent", b"intranet", b"intranet"]


@pytest.mark.parametrize("name", ["straße.test", "*.STRASSE.ς", "faß。test"])
def test_names_in_settings_are_spelled_as_in_urls(name, serve, new_client):
    web = serve(SITE)
    login = {"username": "a", "password": "b", "hosts": [f"{name}:{web.port}"]}
    client = new_client(dns={"hosts": {name: "127.1.0.1", "*": None}}, http={"basic_auth": [login]})
    client.send(f"http://{name.replace('*', 'www')}:{web.port}/")
    assert web.log[0].headers["authorization"]
