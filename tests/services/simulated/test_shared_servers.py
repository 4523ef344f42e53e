import pytest

from support.fake_web import FakeWeb, star


def crawl(simulate, hosts, address, settings=None, leaves=3):
    web = FakeWeb(*(star(host, leaves) for host in hosts))
    web.addresses = {host: address(host) for host in hosts}
    simulate(web, settings).crawl(*(f"http://{host}/" for host in hosts))
    assert len(web.pages()) == len(hosts) * (leaves + 1)
    return web.log


def most_in_a_second(log):
    return max(sum(hit.start <= other.start < hit.start + 1 for other in log) for hit in log)


SUBDOMAINS = [f"h{number}.town.test" for number in range(50)]


def test_subdomains_on_one_address_get_ten_queues_worth_and_take_turns(simulate):
    log = crawl(simulate, SUBDOMAINS, lambda _: "one")
    assert most_in_a_second(log) == 10
    assert {hit.host for hit in log[:60]} == set(SUBDOMAINS)
    assert log[-1].start - log[0].start < len(log) / 10 * 1.5


def test_a_queues_worth_follows_its_connections(simulate):
    log = crawl(simulate, SUBDOMAINS, lambda _: "one", {"politeness.connections": 2}, leaves=8)
    assert 15 < most_in_a_second(log) <= 20


@pytest.mark.parametrize(
    ("hosts", "address"),
    [(SUBDOMAINS, lambda host: host), ([f"town{number}.test" for number in range(50)], lambda _: "one")],
    ids=["other addresses", "other domains"],
)
def test_others_are_not_limited(simulate, hosts, address):
    assert most_in_a_second(crawl(simulate, hosts, address)) >= 50
