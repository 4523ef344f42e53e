"""Keeps links, redirects and DNS answers from leading the crawler into private networks."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from hostwise_fetcher.transports.failure import FetchError
from hostwise_schemas.reasons import Reason

# From IANA's special-purpose registries. `ipaddress.is_global` differs between Python releases, and in 3.11 wrongly
# admits 8 of the 42 addresses in test_addresses.py, such as 127.0.0.1 inside NAT64.
_NOT_PUBLIC = [
    (ip_network(network), kind)
    for kind, networks in {
        "loopback": ("127.0.0.0/8", "::1/128"),
        "unspecified": ("0.0.0.0/8", "::/128"),
        "private": ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"),
        "link-local": ("169.254.0.0/16", "fe80::/10"),
        "carrier-grade NAT": ("100.64.0.0/10",),
        "cloud-internal": ("168.63.129.16/32",),
        "multicast": ("224.0.0.0/4", "ff00::/8"),
        "documentation": ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),
        "reserved": (
            *("192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4"),
            *("2001::/23", "::/3", "4000::/2", "8000::/1"),
        ),
    }.items()
    for network in networks
]
_NAT64 = IPv6Network("64:ff9b::/96")
_BUCKETS = 4096


def refusal(address: str, allowed: Iterable[IPv4Network | IPv6Network] = ()) -> str | None:
    """The kind of address, if it is neither public nor allowed. One that wraps an IPv4 address is judged by that."""
    outer = inner = ip_address(address)
    if isinstance(outer, IPv6Address):
        inner = IPv4Address(outer.packed[12:]) if outer in _NAT64 else outer.ipv4_mapped or outer.sixtofour or outer
    if any(outer in network or inner in network for network in allowed):
        return None
    return next((kind for network, kind in _NOT_PUBLIC if inner in network), None)


class _Fingerprints:
    """A set of strings at eight bytes each."""

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = {}

    def add(self, text: str) -> None:
        if text not in self:
            self._buckets.setdefault(hash(text) % _BUCKETS, bytearray()).extend(hash(text).to_bytes(8, signed=True))

    def __contains__(self, text: str) -> bool:
        return hash(text).to_bytes(8, signed=True) in self._buckets.get(hash(text) % _BUCKETS, b"")


class Guard:
    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = [ip_network(network, strict=False) for network in networks]
        self._seeds = _Fingerprints()
        self._public_seeds = _Fingerprints()

    def allow_seed(self, host: str) -> None:
        self._seeds.add(host)

    def admit(self, host: str, addresses: Sequence[str]) -> list[str]:
        """Those of the host's addresses that may be connected to. There is at least one."""
        refused = {address: kind for address in addresses if (kind := refusal(address, self._networks))}
        if host in self._seeds and host not in self._public_seeds:
            for address in refused:
                self._seeds.add(address)
            if not refused:  # A later DNS answer must not make it private.
                self._public_seeds.add(host)
        if admitted := [address for address in addresses if address not in refused or address in self._seeds]:
            return admitted
        address, kind = next(iter(refused.items()))
        subject = address if address == host else f"{host} is at {address}, which"
        message = f"{subject} is not a public address ({kind}); list it in http.allow_networks to fetch from it"
        raise FetchError(Reason.ADDRESS_REFUSED, message, final=True)
