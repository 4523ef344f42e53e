"""Turns merged job keys, which have legacy and short forms, into `SeedSettings`, which has one form for each."""

import json
from collections.abc import Iterable, Iterator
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
_SWITCHES = ("ignore_robots", "pdfs_only", "recrawl", "follow_logout_links", "embeds_ignore_robots")
_UNSET_IF_EMPTY = ("time_limit", "max_pages", "user_agent", "proxy", "username", "password")


def updated_settings(base: SeedSettings, merged: Layer, changed: Iterable[str]) -> SeedSettings:
    """Only the `changed` keys are worked out again, so that a job's seeds share the rest."""
    update: dict[str, Any] = {}
    for key in changed:
        value = merged[key]
        if key in _SWITCHES:
            update[key] = bool(value)
        elif key in _UNSET_IF_EMPTY:
            update[key] = value or None
        elif key == "metadata":
            update[key] = value or {}
        elif key == "behavior_parameters":
            update["controls"] = tuple(controls_in(value or {}))
        elif key == "page_actions":
            update[key] = tuple(PageActionSettings(**entry) for entry in value or ())
        elif key == "browser_state":
            update[key] = value and json.dumps(value)
        elif key in ("delay", "max_stale_pages"):
            update[key] = value
        elif key in ("embeds", "behaviors"):
            update[key] = value is not False
        elif key == "video_capture":
            update[key] = value if value in VIDEO_CAPTURES else "ENABLE_VIDEO_CAPTURE"
        elif key == "scope":
            update[key] = _scope(value)
        elif key == "warcprox_meta":
            update["archive"] = _archive(value or {}, merged["warcprox_meta_as_written"] or {})
        elif key == "headers":
            update[key] = {name: text for name, text in (value or {}).values() if text is not None}
        elif key == "cookies":
            update[key] = tuple({(c.name, c.domain, c.path): c for c in map(_cookie, value)}.values())
        elif key == "basic_auth":
            update[key] = value and BasicAuth(**value | {"hosts": tuple(map(_host, value["hosts"]))})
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
            if value:
                limit = limit_of(key, value, hard=kind == "limits")
                whole_name = key.rsplit("/", 2)[0]  # A bucket's own name may hold a colon.
                yield (
                    limit.model_copy(update={"bucket": whole_name, "domain": None}) if whole_name in buckets else limit
                )


def _cookie(entry: Layer) -> Cookie:
    domain = entry.get("domain") or ""
    subdomains = entry.get("subdomains", False) or domain.startswith(".")
    return Cookie(**entry | {"domain": _host(domain.lstrip(".")) if domain else None, "subdomains": subdomains})


def _host(name: str) -> str:
    """In lower case and punycode, as hosts are in URLs. A port is kept."""
    url = None if name.isascii() else normalize(f"http://{name}/")
    return host_of(url) if url else name.lower()
