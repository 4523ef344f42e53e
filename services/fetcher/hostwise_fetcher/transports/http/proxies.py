"""Proxies, and the rotation among them."""

import random
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from urllib.parse import unquote, urlsplit

from hostwise_config.settings import network
from hostwise_core.errors import InputError
from hostwise_fetcher.transports.http.dns import host_pattern
from hostwise_fetcher.transports.http.wire import Fields, basic

_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks4a": 1080, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Proxy:
    scheme: str
    host: str
    port: int
    username: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, source: str) -> "Proxy":
        """No error quotes the URL, which may hold a password."""
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port
        except ValueError:
            raise InputError(f"{source}: the proxy's host or port is not valid") from None
        if parts.scheme not in _PORTS:
            raise InputError(f"{source}: a proxy's scheme must be one of {', '.join(_PORTS)}")
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if not parts.hostname or " " in parts.hostname or extra or port == 0 or not (port or "://" in url):
            raise InputError(f"{source}: a proxy is written as scheme://[user:password@]host:port")
        username, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.scheme, host_pattern(parts.hostname), port or _PORTS[parts.scheme], username, password)

    @property
    def speaks_http(self) -> bool:
        return self.scheme in ("http", "https")

    def authorization(self) -> Fields:
        if not self.username:
            return {}
        return {"proxy-authorization": ("Proxy-Authorization", basic(self.username, self.password))}

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


class Rotation:
    """The proxies in the settings. There may be none."""

    def __init__(self, settings: network.Proxy) -> None:
        self._settings = settings
        self._uses = dict.fromkeys(_configured(settings), 0)
        self._down_until: dict[Proxy, float] = {}
        if settings.warcprox and not all(proxy.speaks_http for proxy in self._uses):
            raise InputError("proxy.warcprox: a warcprox is an HTTP proxy, not a SOCKS one")

    def __len__(self) -> int:
        return len(self._uses)

    def choose(self) -> Proxy:
        """If all have failed lately, the one that failed longest ago."""
        now = monotonic()
        ready = (proxy for proxy in self._uses if self._down_until.get(proxy, 0) <= now)
        if self._settings.rotation == "round_robin":
            chosen = next(ready, None)
        elif self._settings.rotation == "least_used":
            chosen = min(ready, key=self._uses.__getitem__, default=None)
        else:
            chosen = random.choice(choices) if (choices := list(ready)) else None
        chosen = chosen or min(self._down_until, key=self._down_until.__getitem__)
        self._uses[chosen] = self._uses.pop(chosen) + 1  # So that the others are chosen first.
        return chosen

    def mark_down(self, proxy: Proxy) -> None:
        if proxy in self._uses:
            self._down_until[proxy] = monotonic() + self._settings.rest_time

    def is_warcprox(self, proxy: Proxy) -> bool:
        """If the settings name no proxy, `proxy.warcprox` applies to the jobs' own proxies."""
        return self._settings.warcprox and proxy.speaks_http and (proxy in self._uses or not self._uses)


def _configured(settings: network.Proxy) -> list[Proxy]:
    if settings.url is not None and settings.file:
        raise InputError("proxy.url and proxy.file are both set; keep one")
    if settings.url is not None:
        return [Proxy.parse(settings.url.get_secret_value(), "proxy.url")]
    return _read_list(settings.file) if settings.file else []


def _read_list(path: Path) -> list[Proxy]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"proxy.file: cannot read {path}: {error.strerror}") from None
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    proxies = [
        Proxy.parse(line, f"proxy.file: {path}, line {number}")
        for number, line in enumerate(map(str.strip, text.splitlines()), 1)
        if line and not line.startswith(("#", "//"))
    ]
    if not proxies:
        raise InputError(f"proxy.file: {path} lists no proxy")
    return proxies
