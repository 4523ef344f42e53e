"""Cookies, by RFC 6265 and the limits that browsers add.

Of the 18 rules in test_cookies.py, `http.cookiejar` breaks 9 and aiohttp's jar 5. Both let a site set a cookie for
all of `co.uk`.
"""

import re
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from hostwise_core.caches import BoundedCache
from hostwise_core.urls import in_domain, is_address, registered_domain
from hostwise_fetcher.transports.http.wire import CONTROL, Origin, as_latin1
from hostwise_schemas.seed_settings import Cookie

_MAX_SIZE = 4096
_MAX_ATTRIBUTE_SIZE = 1024
_MAX_PER_SITE = 180
_COOKIE_OVERHEAD = 1200
_MAX_AGE = re.compile(r"-?[0-9]+")
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:]+")
_TIME = re.compile(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)")
_NUMBER = re.compile(r"\d{1,4}(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_Key = tuple[str, str | None, str]


class JobCookies:
    """A job's own cookies. They stay outside the jar, so they are never evicted and an edit takes effect at once."""

    def __init__(self, cookies: Iterable[Cookie]) -> None:
        self.sites: dict[str | None, list[Cookie]] = {}
        for cookie in filter(None, map(_normalized, cookies)):
            self.sites.setdefault(cookie.domain and _site(cookie.domain), []).append(cookie)

    def of(self, site: str, seed_host: str) -> dict[_Key, Cookie]:
        cookies = self.sites.get(site, [])
        if None in self.sites and _site(seed_host) == site:
            cookies = cookies + [cookie.model_copy(update={"domain": seed_host}) for cookie in self.sites[None]]
        return {_key(cookie): cookie for cookie in cookies}


class Jar:
    """The cookies that sites have set, by registered domain. Each is kept with the job's value that it replaced."""

    def __init__(self, capacity: int, memory: "JarMemory") -> None:
        self._capacity, self._memory = capacity, memory
        self._count = 0
        self.sites: OrderedDict[str, dict[_Key, tuple[Cookie, str | None]]] = OrderedDict()

    def get(self, site: str) -> dict[_Key, tuple[Cookie, str | None]]:
        if site not in self.sites:
            return {}
        self.sites.move_to_end(site)
        self._memory.get((self, site))  # marks it as used
        return self.sites[site]

    def put(self, site: str, cookie: Cookie, replaced: str | None) -> None:
        cookies = self.drop(site)
        cookies[_key(cookie)] = cookie, replaced
        # An expired cookie is kept only to hide the job's own.
        if replaced is None and cookie.expires is not None and cookie.expires <= time.time():
            del cookies[_key(cookie)]
        if len(cookies) > _MAX_PER_SITE:
            del cookies[next(iter(cookies))]
        if cookies:
            self.sites[site] = cookies
            self._count += len(cookies)
            size = sum(_COOKIE_OVERHEAD + len(each.name + each.value + each.path) for each, _ in cookies.values())
            self._memory.put((self, site), None, size)
        while self._count > self._capacity:
            self.drop(next(iter(self.sites)))

    def drop(self, site: str) -> dict[_Key, tuple[Cookie, str | None]]:
        cookies = self.sites.pop(site, {})
        self._count -= len(cookies)
        self._memory.discard((self, site))
        return cookies

    def clear(self) -> None:
        for site in list(self.sites):
            self.drop(site)


class JarMemory(BoundedCache[tuple[Jar, str], None]):
    """Bounds all of a fetcher's jars together. The least recently used site loses its cookies first."""

    def __init__(self, max_bytes: int = 64_000_000) -> None:
        super().__init__(max_bytes, on_evict=lambda key, _: key[0].drop(key[1]))


class Cookies:
    """A jar combined with one seed's own cookies."""

    def __init__(self, jar: Jar, given: JobCookies, seed_host: str) -> None:
        self._jar = jar
        self._given = given
        self._seed_host = seed_host

    def header(self, origin: Origin, target: str) -> str:
        path, secure = target.partition("?")[0], origin.scheme == "https"
        cookies = [
            cookie
            for cookie in self._live(_site(origin.host))
            if (cookie.domain == origin.host or (cookie.subdomains and in_domain(origin.host, cookie.domain or "")))
            and (secure or not cookie.secure)
            and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
        ]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join([f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in cookies])

    def receive(self, origin: Origin, target: str, set_cookie: str) -> None:
        for line in set_cookie.split("\n"):
            if cookie := _parse(line, origin, target):
                self._put(cookie)

    def store(self, cookies: Iterable[Cookie]) -> None:
        for cookie in filter(None, map(_normalized, cookies)):
            self._put(cookie if cookie.domain else cookie.model_copy(update={"domain": self._seed_host}))

    def __iter__(self) -> Iterator[Cookie]:
        for site in {*self._jar.sites, *(site or _site(self._seed_host) for site in self._given.sites)}:
            yield from self._live(site)

    def _put(self, cookie: Cookie) -> None:
        site = _site(cookie.domain or "")
        given = self._given.of(site, self._seed_host).get(_key(cookie))
        self._jar.put(site, cookie, given.value if given else None)

    def _live(self, site: str) -> list[Cookie]:
        cookies = self._given.of(site, self._seed_host)
        for key, (cookie, replaced) in self._jar.get(site).items():
            if key not in cookies or cookies[key].value == replaced:
                cookies[key] = cookie
        now = time.time()
        return [cookie for cookie in cookies.values() if cookie.expires is None or cookie.expires > now]


def _site(host: str) -> str:
    return host if ":" in host else registered_domain(host)


def _key(cookie: Cookie) -> _Key:
    return cookie.name, cookie.domain, cookie.path


def _normalized(cookie: Cookie) -> Cookie | None:
    """In the form that the jar stores, or None if it cannot be sent."""
    pair = cookie.name + cookie.value
    if not pair or ";" in pair or "=" in cookie.name or CONTROL.search(pair):
        return None
    domain = cookie.domain or ""
    return Cookie(
        name=as_latin1(cookie.name),
        value=as_latin1(cookie.value),
        domain=domain.lower().strip(".[]") or None,
        subdomains=cookie.subdomains or domain.startswith("."),
        path=cookie.path or "/",
        secure=cookie.secure,
        expires=cookie.expires,
    )


def _parse(line: str, origin: Origin, target: str) -> Cookie | None:
    pair, *rest = line.split(";")
    name, value = (part.strip(" \t") for part in (pair.split("=", 1) if "=" in pair else ("", pair)))
    parts = (part.partition("=") for part in rest if len(part) <= _MAX_ATTRIBUTE_SIZE)
    attributes = {key.strip().lower(): text.strip() for key, _, text in parts}
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and not (in_domain(origin.host, domain) and _site(domain) == _site(origin.host)):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = target.partition("?")[0].rpartition("/")[0] or "/"
    secure = "secure" in attributes
    if not 0 < len(name) + len(value) <= _MAX_SIZE or CONTROL.search(pair) or (secure and origin.scheme != "https"):
        return None
    if name.lower().startswith(("__secure-", "__host-")) and not secure:
        return None
    if name.lower().startswith("__host-") and (domain or path != "/"):
        return None
    max_age, expires = attributes.get("max-age", ""), attributes.get("expires")
    lifetime = max(-1.0, min(float(max_age), 400 * 86_400)) if _MAX_AGE.fullmatch(max_age) else None
    return Cookie(
        name=name,
        value=value,
        domain=domain or origin.host,
        subdomains=bool(domain) and not is_address(domain),
        path=path,
        secure=secure,
        expires=time.time() + lifetime if lifetime is not None else _date(expires) if expires else None,
    )


def _date(text: str) -> float | None:
    """RFC 6265, section 5.1.1: the parts may come in any order."""
    clock = day = month = year = None
    for token in _DATE_TOKEN.findall(text):
        number = _NUMBER.match(token)
        if clock is None and (match := _TIME.match(token)):
            clock = int(match[1]), int(match[2]), int(match[3])
        elif day is None and number and len(number[0]) <= 2:
            day = int(number[0])
        elif month is None and token[:3].lower() in _MONTHS:
            month = _MONTHS.index(token[:3].lower()) + 1
        elif year is None and number:
            year = int(number[0])
            year += 2000 if year < 70 else 1900 if year < 100 else 0
    if not (clock and day and month and year):
        return None
    try:
        return datetime(year, month, day, *clock, tzinfo=UTC).timestamp()
    except ValueError:
        return None
