"""Turns the politeness settings into each queue's limits and each request's spacing."""

from hostwise_config.settings.crawling import Override, Politeness
from hostwise_core.errors import InputError
from hostwise_core.patterns import compile_pattern
from hostwise_core.urls import host_of, is_address, normalize
from hostwise_fetcher.politeness.host_queue import Limits, Spacing


class PolitenessRules:
    def __init__(self, settings: Politeness) -> None:
        self._settings = settings
        self._default = Limits(settings.delay, settings.min_gap, settings.connections)
        self._by_name: dict[str, Override] = {}
        self._by_pattern = []
        for key, override in settings.overrides.items():
            try:
                if len(key) > 2 and key[0] == key[-1] == "/":
                    self._by_pattern.append((compile_pattern(key[1:-1]), override))
                else:
                    self._by_name[_host(key)] = override
            except ValueError as error:
                raise InputError(f"politeness.overrides: {key!r}: {error}") from None

    def limits(self, queue: str, host: str) -> Limits:
        """A queue takes the override for its own name, or else for the host that opened it."""
        override = self._override(queue) or self._override(host)
        if override is None:
            return self._default
        default = self._default
        return Limits(
            default.delay if override.delay is None else override.delay,
            default.min_gap if override.min_gap is None else override.min_gap,
            override.connections or default.connections,
            named=override.delay is not None,
        )

    def _override(self, host: str) -> Override | None:
        name = host
        while name and name not in self._by_name:
            name = "" if is_address(name) else name.partition(".")[2]
        matching = (override for pattern, override in self._by_pattern if pattern.fullmatch(host))
        return self._by_name.get(name) or next(matching, None)

    def too_long(self, crawl_delay: float | None) -> str | None:
        """Why a site with this Crawl-delay is skipped."""
        most = self._settings.max_crawl_delay
        if crawl_delay is None or not 0 <= most < crawl_delay or self._settings.on_long_crawl_delay == "cap":
            return None
        return f"robots.txt asks for a Crawl-delay of {crawl_delay:g} s, and politeness.max_crawl_delay is {most:g} s"

    def spacing(self, limits: Limits, job_delay: float | None, crawl_delay: float | None) -> Spacing:
        delay = limits.delay if job_delay is None else max(job_delay, limits.delay) if limits.named else job_delay
        if crawl_delay is None or self.too_long(crawl_delay):
            return Spacing(delay)
        if self._settings.max_crawl_delay >= 0:
            crawl_delay = min(crawl_delay, self._settings.max_crawl_delay)
        is_floor = self._settings.delay_is_floor or limits.named or job_delay is not None
        return Spacing(max(crawl_delay, delay) if is_floor else crawl_delay, exclusive=True)


def _host(name: str) -> str:
    bare = name.removeprefix("*.")
    url = normalize(f"http://[{bare}]/" if bare.count(":") > 1 and "[" not in bare else f"http://{bare}/")
    if url is None or "/" in name:
        raise ValueError("expected a host name, a domain or an IP address")
    return host_of(url)
