"""Where a fetcher may connect, by reading the rendered policy as a network plug-in would. Nothing is sent."""

from ipaddress import ip_address, ip_network
from typing import NamedTuple

import pytest

from devtools.kubernetes import render

pytestmark = pytest.mark.programs


class Peer(NamedTuple):
    port: int
    address: str = "10.1.2.3"
    namespace: str | None = None
    component: str | None = None


def selects(selector, peer):
    if block := selector.get("ipBlock"):
        inside = [ip_address(peer.address) in ip_network(cidr) for cidr in (block["cidr"], *block.get("except", ()))]
        return inside[0] and not any(inside[1:])
    namespace = selector.get("namespaceSelector", {}).get("matchLabels", {}).get("kubernetes.io/metadata.name")
    component = selector.get("podSelector", {}).get("matchLabels", {}).get("app.kubernetes.io/component")
    return peer.namespace == (namespace or "hostwise") and component in (None, peer.component)


def allows(rule, peer):
    to_port = "ports" not in rule or any(item["port"] == peer.port for item in rule["ports"])
    return to_port and ("to" not in rule or any(selects(selector, peer) for selector in rule["to"]))


def kafka(servers):
    return {"settings": {"kafka": {"bootstrap_servers": servers}}}


def store(endpoint):
    return {"settings": {"output": {"path": "s3://bucket", "object_store": {"endpoint": endpoint}}}}


ALWAYS = [Peer(443, "203.0.113.9"), Peer(8443, "2001:db8::1"), Peer(53, namespace="kube-system")]
NEVER = [
    *(Peer(port, address) for port in (80, 443) for address in ("10.9.9.9", "169.254.1.1", "192.168.0.1", "fd00::9")),
    Peer(8080, "10.9.9.9", "hostwise", "control"),
]
BY_ADDRESS = [{"to": [{"ipBlock": {"cidr": "10.1.2.0/24"}}], "ports": [{"port": 9092}]}]


@pytest.mark.parametrize(
    ("values", "allowed", "denied"),
    [
        ({}, Peer(9092, namespace="hostwise", component="kafka"), Peer(9092, namespace="other")),
        (kafka("b-0.brokers.kafka.svc.cluster.local:9093"), Peer(9093, namespace="kafka"), Peer(9093)),
        (kafka("kafka"), Peer(9092, namespace="hostwise"), Peer(9092)),
        (kafka("a.example.org:9094, 10.0.0.1:9095,"), Peer(9095), Peer(9092)),
        (kafka("a.example.org:443"), Peer(443, "203.0.113.9"), Peer(443)),
        (kafka("a.example.org:9092") | {"networkPolicy": {"broker": BY_ADDRESS}}, Peer(9092), Peer(9092, "10.9.9.9")),
        (store("http://s3.storage.svc:9000"), Peer(9000, namespace="storage"), Peer(9000)),
        (store("https://10.1.2.3"), Peer(443), Peer(80)),
        (store("https://s3.example.org"), Peer(443, "203.0.113.9"), Peer(443)),
        ({"settings": {"proxy": {"url": "socks5://[fd00::1]:1081"}}}, Peer(1081, "fd00::1"), Peer(1081)),
        ({"settings": {"proxy": {"url": "10.1.2.3:3128"}}}, Peer(3128), Peer(3128, "10.9.9.9")),
        ({"settings": {"proxy": {"url": "squid:3128"}}}, Peer(3128, namespace="hostwise"), Peer(3128)),
        ({"settings": {"http": {"allow_networks": ["10.1.0.0/16", "fd00::1"]}}}, Peer(80), Peer(80, "10.2.0.1")),
        ({}, Peer(8000, namespace="hostwise", component="test"), Peer(80, "169.254.169.254")),
        ({"networkPolicy": {"cloudIdentity": "gke"}}, Peer(988, "169.254.169.252"), Peer(80, "169.254.170.23")),
        ({"networkPolicy": {"cloudIdentity": "gke"}}, Peer(80, "169.254.169.254"), Peer(22, "169.254.169.254")),
        ({"networkPolicy": {"cloudIdentity": "eks"}}, Peer(80, "169.254.170.23"), Peer(80, "169.254.169.254")),
        (
            {"browserPool": {"enabled": True}},
            Peer(9222, namespace="hostwise", component="browser"),
            Peer(9222, namespace="hostwise", component="parser"),
        ),
    ],
)
def test_fetchers_reach_the_web_and_what_they_need(values, allowed, denied):
    rules = render(values)["NetworkPolicy/hostwise-fetcher"]["spec"]["egress"]
    reached = [peer for peer in (*ALWAYS, allowed, denied, *NEVER) if any(allows(rule, peer) for rule in rules)]
    assert reached == [*ALWAYS, allowed]


def test_browsers_reach_nothing():
    policy = render({"browserPool": {"enabled": True}})["NetworkPolicy/hostwise-browser"]["spec"]
    assert "Egress" in policy["policyTypes"]
    assert "egress" not in policy
