"""Turns merged job keys, which have legacy and short forms, into `SeedSettings`, which has one form for each."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from hostwise_config.jobs.page_actions import controls_in
from hostwise_core.urls import host_of, normalize
from hostwise_schemas.job_file import LEGACY_CONDITIONS
from hostwise_schemas.job_values import LIMIT_KEY
from hostwise_schemas.seed_settings import (
    ArchiveSettings,
    BasicAuth,
    Bucket,
    Cookie,
    Limit,
    MimeFilter,
    PageActionSettings,
    Rule,
    ScopeSettings,
    SeedSettings,
    VideoCapture,
)

Layer = dict[str, Any]

VIDEO_CAPTURES = get_args(VideoCapture)


def updated_settings(base: SeedSettings, merged: Layer, changed: Iterable[str]) -> SeedSettings:
    """Only the `changed` keys are worked out again, so that a job's seeds share the rest."""
    update: dict[str, Any] = {}
    for key in changed:
        if key in _CONVERSIONS:
            update[key] = _CONVERSIONS[key](merged[key])
        elif key == "behavior_parameters":
            update["controls"] = tuple(controls_in(merged[key] or {}))
        elif key == "warcprox_meta":
            update["archive"] = _archive(merged[key] or {}, merged["warcprox_meta_as_written"] or {})
    render = "always" if merged.get("password") else merged.get("render") or _implied_render(merged)
    update["render"], update["default_render"] = render or "never", None if render else merged["default_render"]
    follows = merged.get("follow_nofollow")
    update["follow_nofollow"] = bool(merged.get("ignore_robots")) if follows is None else follows
    sitemaps = merged.get("sitemaps")
    update["sitemaps"] = update.get("scope", base.scope).max_hops is None if sitemaps is None else bool(sitemaps)
    update["guess_sitemap"] = sitemaps == "guess"
    return base.model_copy(update=update)


def _implied_render(merged: Layer) -> str | None:
    """Page actions and local storage are of use only in a browser."""
    return "always" if merged.get("page_actions") or (merged.get("browser_state") or {}).get("origins") else None


def rule_of(written: Layer) -> Rule:
    """An empty condition is no condition."""
    if written.get("url_match"):
        written = written | {LEGACY_CONDITIONS[written["url_match"]]: written["value"]}
    return Rule(**{name: value for name, value in written.items() if value})


def limit_of(key: str, value: int, *, hard: bool) -> Limit:
    parts = LIMIT_KEY.fullmatch(key)
    assert parts, "the job file's model has checked it"
    bucket, _, domain = parts["counter"].partition(":")
    fields = {"bucket": bucket, "domain": _host(domain) if domain else None, "value": value, "hard": hard}
    return Limit.model_validate(fields | parts.groupdict())


def _scope(scope: Layer) -> ScopeSettings:
    legacy = [{"surt": scope["surt"]}] if scope.get("surt") else []
    return ScopeSettings(
        accepts=tuple(map(rule_of, scope.get("accepts", []) + legacy)),
        blocks=tuple(map(rule_of, scope.get("blocks", []))),
        max_hops=scope.get("max_hops"),
        max_hops_off=scope.get("max_hops_off") or 0,
    )


def _archive(meta: Layer, as_written: Layer) -> ArchiveSettings:
    buckets = _buckets((meta.get("stats") or {}).get("buckets") or [])
    limits = tuple(_limits(meta, buckets))
    # warcprox counts under these two without being asked. Here they are counted when a limit needs them.
    for name in ("__all__",) if buckets else ("__all__", "__unspecified__"):
        if any(limit.bucket == name for limit in limits):
            buckets.setdefault(name, [])
    legacy_dedup = meta.get("dedup-bucket") or meta.get("captures-bucket")
    return ArchiveSettings(
        prefix=meta.get("warc-prefix") or None,
        buckets=tuple(Bucket(name=name, tally_domains=tuple(dict.fromkeys(d))) for name, d in buckets.items()),
        limits=limits,
        blocks=tuple(map(rule_of, meta.get("blocks", []))),
        mime_filters=tuple(MimeFilter(**entry) for entry in meta.get("mime-type-filters") or []),
        dedup_buckets={legacy_dedup: "rw"} if legacy_dedup else meta.get("dedup-buckets") or {"": "rw"},
        metadata=meta.get("metadata") or {},
        as_written=as_written,
    )


def _buckets(entries: list[Layer]) -> dict[str, list[str]]:
    """A bucket that is named twice counts once."""
    buckets: dict[str, list[str]] = {}
    for entry in entries:
        buckets.setdefault(entry["bucket"], []).extend(map(_host, entry.get("tally-domains") or []))
    return buckets


def _limits(meta: Layer, buckets: dict[str, list[str]]) -> Iterator[Limit]:
    for kind in ("limits", "soft-limits"):
        for key, value in (meta.get(kind) or {}).items():
            if not value:
                continue
            limit = limit_of(key, value, hard=kind == "limits")
            whole_name = key.rsplit("/", 2)[0]  # A bucket's own name may hold a colon.
            yield limit.model_copy(update={"bucket": whole_name, "domain": None}) if whole_name in buckets else limit


def _cookie(entry: Layer) -> Cookie:
    domain = entry.get("domain") or ""
    subdomains = entry.get("subdomains", False) or domain.startswith(".")
    return Cookie(**entry | {"domain": _host(domain.lstrip(".")) if domain else None, "subdomains": subdomains})


def _host(name: str) -> str:
    """In lower case and punycode, as hosts are in URLs. A port is kept."""
    url = None if name.isascii() else normalize(f"http://{name}/")
    return host_of(url) if url else name.lower()


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("ignore_robots", "pdfs_only", "recrawl", "follow_logout_links", "embeds_ignore_robots"), bool),
    **dict.fromkeys(("time_limit", "max_pages", "user_agent", "proxy", "username", "password"), lambda v: v or None),
    **dict.fromkeys(("delay", "max_stale_pages"), lambda value: value),
    **dict.fromkeys(("embeds", "behaviors"), lambda value: value is not False),
    "metadata": lambda value: value or {},
    "page_actions": lambda entries: tuple(PageActionSettings(**entry) for entry in entries or ()),
    "browser_state": lambda state: state and json.dumps(state),
    "video_capture": lambda value: value if value in VIDEO_CAPTURES else "ENABLE_VIDEO_CAPTURE",
    "scope": _scope,
    "headers": lambda headers: {name: text for name, text in (headers or {}).values() if text is not None},
    "cookies": lambda entries: tuple({(c.name, c.domain, c.path): c for c in map(_cookie, entries)}.values()),
    "basic_auth": lambda auth: auth and BasicAuth(**auth | {"hosts": tuple(map(_host, auth["hosts"]))}),
}
"""For each job key that keeps its name in `SeedSettings`, how its value is converted."""
