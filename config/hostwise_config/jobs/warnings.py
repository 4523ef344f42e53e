"""Warnings about a valid job: keys that do nothing, or not what their author meant."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostwise_config.jobs.diagnostics import Diagnostic, KeyPath, keys_of, nearest
from hostwise_config.jobs.normalizing import VIDEO_CAPTURES, limit_of, rule_of
from hostwise_config.jobs.page_actions import KNOWN_PARAMETERS
from hostwise_config.jobs.rule_warnings import warnings_about
from hostwise_core.scope.automatic import describe_prefix, seed_prefixes
from hostwise_core.scope.rules import RuleSet
from hostwise_schemas.job_file import LEGACY_CONDITIONS, StatsEntry, WarcproxMeta
from hostwise_schemas.jobs import JobSpec, SeedSpec
from hostwise_schemas.seed_settings import SeedSettings

Written = Mapping[str, Any]

_META_KEYS = keys_of(WarcproxMeta)


def find_warnings(document: Written, job: JobSpec) -> Iterator[Diagnostic]:
    """`job` is what `document` was built into."""
    all_settings = [seed.settings or job.settings for seed in job.seeds] or [job.settings]
    if document.get("max_claimed_sites") == 0:
        yield Diagnostic(("max_claimed_sites",), "0 means no limit here, whereas Brozzler would crawl nothing")
    yield from _in_shared_keys((), document, all_settings)
    for index, (written, seed) in enumerate(zip(document.get("seeds", []), job.seeds, strict=True)):
        written = {"url": written} if isinstance(written, str) else written
        yield from _in_seed(("seeds", index), written, seed, all_settings[index])
        if len(written) > 1:
            yield from _in_shared_keys(("seeds", index), written, [all_settings[index]])


def _in_seed(at: KeyPath, written: Written, seed: SeedSpec, settings: SeedSettings) -> Iterator[Diagnostic]:
    scope = settings.scope
    if seed.url.startswith("ftp:"):
        yield Diagnostic(
            (*at, "url"), "ftp is not fetched, and ftp links are never in scope, without a protocol plug-in"
        )
    elif scope.max_hops != 0 and not scope.max_hops_off:
        (own,), (folder,) = seed_prefixes(seed.url, exact=True), seed_prefixes(seed.url, exact=False)
        if own != folder and not _accepts_folder(folder, settings):
            advice = f"to crawl {describe_prefix(folder)}, add the accept rule `ssurt: {folder}`"
            yield Diagnostic((*at, "url"), f"ends in a file name, so the pages beside it are out of scope; {advice}")
    if seed.repeat > 1:
        yield Diagnostic((*at, "url"), "repeats an earlier seed")
    if settings.username and not settings.password:
        yield Diagnostic((*at, "username"), "has no effect without a password")
    if settings.password and not settings.username:
        yield Diagnostic((*at, "password"), "comes without a username")
    if settings.password and written.get("render") in ("never", "auto"):
        yield Diagnostic((*at, "render"), "has no effect: a password implies render: always")
    video = written.get("video_capture")
    if video is not None and video not in VIDEO_CAPTURES:
        yield Diagnostic((*at, "video_capture"), f"is none of {', '.join(VIDEO_CAPTURES)}, so all video is captured")
    elif video and settings.render == "never" and not settings.default_render:
        effect = "has no effect" if video in ("ENABLE_VIDEO_CAPTURE", "DISABLE_YTDLP_CAPTURE") else "only blocks types"
        yield Diagnostic(
            (*at, "video_capture"), f"{effect} without rendering, as yt-dlp needs `render: always` or auto"
        )


def _accepts_folder(folder: str, settings: SeedSettings) -> bool:
    accepts = settings.scope.accepts
    return bool(accepts) and RuleSet(accepts).first_match(describe_prefix(folder)) is not None


def _in_shared_keys(at: KeyPath, written: Written, applied: Sequence[SeedSettings]) -> Iterator[Diagnostic]:
    """`applied` are the settings of the seeds that these keys reach."""
    scope = written.get("scope") or {}
    for kind in ("accepts", "blocks"):
        yield from _in_rules((*at, "scope", kind), scope.get(kind))
    for name, text in warnings_about(rule_of({"surt": scope["surt"]})) if scope.get("surt") else ():
        yield Diagnostic((*at, "scope", name), text)
    if (scope.get("accepts") or scope.get("max_hops_off")) and all(s.scope.max_hops == 0 for s in applied):
        key = "accepts" if scope.get("accepts") else "max_hops_off"
        yield Diagnostic((*at, "scope", key), "has no effect: with max_hops 0 no link is followed")
    for name in sorted((written.get("behavior_parameters") or {}).keys() - KNOWN_PARAMETERS):
        yield Diagnostic((*at, "behavior_parameters", name), "has no effect: only `actions` and selectors to click do")
    if written.get("sitemaps") and all(s.ignore_robots for s in applied):
        yield Diagnostic(
            (*at, "sitemaps"), "has no effect: under ignore_robots, the robots.txt that names them is not read"
        )
    if str(written.get("user_agent")).startswith(("“", "‘")):
        yield Diagnostic((*at, "user_agent"), "has curly quotes, which YAML takes as part of the text")
    if meta := written.get("warcprox_meta"):
        yield from _in_warcprox_meta((*at, "warcprox_meta"), meta, applied)


def _in_rules(at: KeyPath, rules: list[Written] | None) -> Iterator[Diagnostic]:
    for index, written in enumerate(rules or []):
        rule = rule_of({key: str(value) for key, value in written.items() if value is not None})
        if not any(value for _, value in rule):
            yield Diagnostic((*at, index), "has no condition, so it matches every URL")
        for name, text in warnings_about(rule):
            is_legacy = name == LEGACY_CONDITIONS.get(written.get("url_match", ""))
            yield Diagnostic((*at, index, "value" if is_legacy else name), text)
        if rule.parent_url_regex and "warcprox_meta" in at:
            yield Diagnostic(
                (*at, index, "parent_url_regex"), "never matches in warcprox; put the rule in scope.blocks"
            )


def _in_warcprox_meta(at: KeyPath, meta: Written, applied: Sequence[SeedSettings]) -> Iterator[Diagnostic]:
    yield from _near_misses(at, meta, _META_KEYS)
    yield from _near_misses((*at, "stats"), meta.get("stats") or {}, keys_of(StatsEntry))
    yield from _in_rules((*at, "blocks"), meta.get("blocks"))
    if "buckets" in meta:
        yield Diagnostic((*at, "buckets"), "is ignored here; it belongs under `stats`")
    if meta.get("dedup-buckets") and (meta.get("dedup-bucket") or meta.get("captures-bucket")):
        yield Diagnostic((*at, "dedup-buckets"), "has no effect: dedup-bucket or captures-bucket replaces it")
    for kind in ("limits", "soft-limits"):
        for key, value in (meta.get(kind) or {}).items():
            if value and not any(_is_counted(key, settings) for settings in applied):
                limit = limit_of(key, 0, hard=True)
                missing = f"{limit.bucket} with {limit.domain} in its tally-domains" if limit.domain else limit.bucket
                yield Diagnostic((*at, kind, key), f"is never enforced: stats.buckets does not list {missing}")


def _near_misses(at: KeyPath, written: Written, keys: list[str]) -> Iterator[Diagnostic]:
    """Other keys are allowed, since a warcprox's plug-ins may read them."""
    for key in written:
        if key not in keys and key not in ("buckets", "dedup-ok") and (meant := nearest(key.lower(), keys)):
            yield Diagnostic((*at, key), f"is ignored; did you mean `{meant}`?")


def _is_counted(key: str, settings: SeedSettings) -> bool:
    limit = limit_of(key, 0, hard=True)
    return any(
        bucket.name == key.rsplit("/", 2)[0] or (bucket.name == limit.bucket and limit.domain in bucket.tally_domains)
        for bucket in settings.archive.buckets
    )
