"""StormCrawler's crawler-conf.yaml."""

import re
from pathlib import Path
from typing import Any

from hostwise_config.importers import resources, stormcrawler_http, stormcrawler_index
from hostwise_config.importers import translation as values
from hostwise_config.importers.chains import Chains, is_chain_file
from hostwise_config.importers.translation import Renamed, Translation
from hostwise_config.settings import Settings
from hostwise_config.settings.layers import is_setting
from hostwise_core.errors import InputError

_POOL = "okhttp.protocol.connection.pool"
_ADAPTIVE = "scheduler.adaptive.fetchInterval"

RENAMED: Renamed = {
    "fetcher.server.delay": ("politeness.delay", values.number),
    "fetcher.server.delay.force": ("politeness.delay_is_floor", values.truth),
    "fetcher.threads.per.queue": ("politeness.connections", values.whole),
    "fetcher.queue.mode": (
        "politeness.queue_mode",
        values.choice({"byHost": "host", "byDomain": "domain", "byIP": "ip"}),
    ),
    "fetcher.max.crawl.delay": ("politeness.max_crawl_delay", values.seconds_or_never),
    "fetcher.max.crawl.delay.force": ("politeness.on_long_crawl_delay", lambda v: "cap" if values.truth(v) else "skip"),
    "fetcher.threads.number": ("fetcher.concurrency", values.whole),
    "fetcher.thread.timeout": ("http.max_download_time", values.seconds_or_never),
    "fetcher.metrics.time.bucket.secs": ("metrics.interval", values.number),
    "http.robots.file.skip": ("robots.obey_file", values.negated),
    "http.robots.headers.skip": ("robots.obey_header", values.negated),
    "http.robots.meta.skip": ("robots.obey_meta", values.negated),
    "robots.noFollow.strict": ("robots.nofollow", lambda v: "strict" if values.truth(v) else "lenient"),
    "max.fetch.errors": ("retry.max_attempts", values.whole),
    "fetchInterval.default": ("schedule.fetched", values.minutes_or_never),
    "fetchInterval.fetch.error": ("schedule.fetch_error", values.minutes_or_never),
    "fetchInterval.error": ("schedule.error", values.minutes_or_never),
    f"{_ADAPTIVE}.min": ("schedule.adaptive.min", values.minutes_or_never),
    f"{_ADAPTIVE}.max": ("schedule.adaptive.max", values.minutes_or_never),
    f"{_ADAPTIVE}.rate.incr": ("schedule.adaptive.increase", values.number),
    f"{_ADAPTIVE}.rate.decr": ("schedule.adaptive.decrease", values.number),
    "scheduler.adaptive.setLastModified": ("schedule.conditional", values.truth),
    "metadata.transfer": ("metadata.transfer", values.texts),
    "metadata.persist": ("metadata.persist", values.texts),
    "sitemap.discovery": ("defaults.sitemaps", values.truth),
    "http.timeout": ("http.timeout", values.milliseconds),
    "http.accept": ("http.accept", values.text),
    "http.accept.language": ("http.accept_language", values.text),
    "http.content.limit": ("http.max_body_size", values.size_or_none),
    "http.use.cookies": ("http.cookies", values.truth),
    "http.trust.everything": ("http.verify_tls", values.negated),
    f"{_POOL}.max.idle.connections": ("http.pool_size", values.whole),
    f"{_POOL}.connection.keep.alive": ("http.keep_alive", values.number),
    "playwright.cdp.url": ("browser.cdp_url", values.text),
}

LIMITS = {
    "fetcher.max.urls.in.queues": "fetcher.max_waiting",
    "fetcher.max.queue.size": "fetcher.max_waiting_per_queue",
    "http.robots.content.limit": "robots.max_size",
    "parser.emitOutlinks.max.per.page": "parser.max_links",
}
"""StormCrawler's limits, and our settings for them. Its -1, for no limit, leaves ours at the default."""

CHAIN_FILES = (
    "urlfilters.config.file",
    "parsefilters.config.file",
    "jsoup.filters.config.file",
    "playwright.page.actions.config.file",
)

_TELLTALE = re.compile(
    r"(topology|storm|worker|okhttp|fetchInterval|scheduler|indexer|textextractor|urlfrontier|urlbuffer|protocol|https"
    r"|playwright|jsoup|sitemap|urlfilters|parsefilters|redirections|fetcher\.(server|maxThreads)|parser\.emitOutlinks"
    r"|opensearch|es|robots(\.error)?\.cache|http\.(agent|robots|proxy|basicauth|protocol|custom|filter))(\.|$)"
)
_INTERVAL_RULE = re.compile(r"fetchInterval\.(?:(DISCOVERED|FETCHED|REDIRECTION|FETCH_ERROR|ERROR)\.)?(.+?)=(.*)")
_TIME_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def keys_in(path: Path, content: Any) -> dict[str, Any] | None:
    """The keys that have a value, or None if the file is not a crawler-conf.yaml."""
    if not isinstance(content, dict) or is_chain_file(content):
        return None
    if "config" in content and isinstance(content["config"], dict | None):
        if content.get("includes"):
            raise InputError(f"{path}: `includes` is not followed. Give each of those files with --config")
        content = {key: value for key, value in content.items() if key != "config"} | (content["config"] or {})
    elif not _looks_like_stormcrawler(path, content):
        return None
    if ours := next((key for key in content if key not in RENAMED and is_setting(key)), None):
        raise InputError(f"{path}: {ours} is Hostwise's key, among StormCrawler's. Put it in a file of its own")
    keys = {key: value for key, value in content.items() if value is not None}
    if isinstance(keys.get(_POOL), dict):
        keys |= {f"{_POOL}.{key}": value for key, value in keys.pop(_POOL).items() if value is not None}
    return keys


def _looks_like_stormcrawler(path: Path, content: dict[str, Any]) -> bool:
    """A few keys are the same in both, and `http.timeout` has another unit. With only those, the name decides."""
    if any(key in Settings.model_fields or (is_setting(key) and key not in RENAMED) for key in content):
        return False
    foreign = [key for key in content if not is_setting(key)]
    return path.name.startswith("crawler-") or any(k in RENAMED or k in LIMITS or _TELLTALE.match(k) for k in foreign)


def translate(file: Translation, chains: Chains) -> None:
    file.rename(RENAMED)
    _limits(file)
    _several_threads(file)
    _cache(file, "robots.cache.spec", "robots.cache")
    _cache(file, "robots.error.cache.spec", "robots.error_cache")
    _schedule(file)
    stormcrawler_http.translate(file)
    stormcrawler_index.translate(file)
    for key in CHAIN_FILES:
        if file.takes(key) and (name := file.get(key, values.text)):
            with file.errors_of(key):
                path = resources.find(name, file.path)
            file.put(key, chains.translate(path, resources.read_json(path)))


def _limits(file: Translation) -> None:
    for theirs, ours in LIMITS.items():
        if file.takes(theirs) and (limit := file.get(theirs, values.whole)) > 0:
            file.put(theirs, {ours: limit})
    most_links = "parser.emitOutlinks.max.per.page"
    key = file.takes("parser.emitOutlinks", most_links)
    if key and (file.get("parser.emitOutlinks", values.negated) or file.get(most_links, values.whole) == 0):
        file.put(key, {"defaults.scope.max_hops": 0})
    if (key := file.takes("redirections.allowed")) and file.get(key, values.negated):
        file.put(key, {"traps.max_redirects": 0})


def _several_threads(file: Translation) -> None:
    """In a queue with several threads, `min.delay` replaces the delay and holds for the queue as a whole."""
    min_delay = file.get("fetcher.server.min.delay", values.number, 0)
    shared = {"delay": min_delay, "min_gap": min_delay}
    several = file.get("fetcher.threads.per.queue", values.whole, 1) > 1
    if (key := file.takes("fetcher.server.min.delay", "fetcher.threads.per.queue", "fetcher.server.delay")) and several:
        file.put(key, {"politeness": shared})
    single = {"delay": file.get("fetcher.server.delay", values.number, 1), "min_gap": 0} if several else {}
    for key in file.own:
        if key.startswith("fetcher.maxThreads.") and file.takes(key):
            queue, threads = key.removeprefix("fetcher.maxThreads."), file.get(key, values.whole)
            regex = queue.replace(".", r"\.").lower() if re.fullmatch(r"[\w.-]+", queue) else queue
            override = {"connections": threads} | (shared if threads > 1 else single)
            file.put(key, {"politeness.overrides": {f"/{regex}/": override}})


def _cache(file: Translation, key: str, ours: str) -> None:
    for part in file.get(key, values.comma_separated) if file.takes(key) else ():
        name, _, value = (word.strip() for word in part.partition("="))
        with file.errors_of(key):
            if name == "maximumSize":
                file.put(key, {f"{ours}_size": max(values.whole(value), 1)})
            elif name in ("expireAfterWrite", "expireAfterAccess"):
                if value[-1:].lower() not in _TIME_UNITS:
                    raise ValueError(f"expected a time such as 6h, not {value!r}")
                file.put(key, {f"{ours}_time": values.number(value[:-1]) * _TIME_UNITS[value[-1].lower()]})


def _schedule(file: Translation) -> None:
    if key := file.takes("scheduler.class"):
        kinds = {"DefaultScheduler": False, "AdaptiveScheduler": True}
        name = file.get(key, values.text).rpartition(".")[2]
        if name not in kinds:
            raise file.error(key, f"{name} is Java code, which cannot run here. See schedule.rules")
        file.put(key, {"schedule.adaptive.enabled": kinds[name]})
    matches = [match for key in file.context if (match := _INTERVAL_RULE.fullmatch(key)) and match[1] != "DISCOVERED"]
    # File order, except that a rule with a status goes before the same rule without one, which would hide it.
    general = {match.group(2, 3): position for position, match in enumerate(matches) if not match[1]}
    places = {match[0]: (min(n, general.get(match.group(2, 3), n)), not match[1]) for n, match in enumerate(matches)}
    if key := file.takes(*places):
        rules = [
            {
                "key": match[2],
                "value": {"true": True, "false": False}.get(match[3], match[3]),
                "status": match[1],
                "interval": file.get(match[0], values.minutes_or_never),
            }
            for match in sorted(matches, key=lambda match: places[match[0]])
        ]
        file.put(key, {"schedule.rules": rules})
