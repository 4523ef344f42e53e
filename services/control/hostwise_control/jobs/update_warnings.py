"""What an update cannot do to a job that is under way, in words for whoever asked for it."""

import math
from collections.abc import Iterator

from hostwise_control.jobs.registry import JobRegistry
from hostwise_control.jobs.seeding import settings_of
from hostwise_schemas.jobs import Job, JobSpec
from hostwise_schemas.seed_settings import SeedSettings

_UNTRACKED = "seeds that began without limits, in a standing job or after a job's first 1,000"
_ALWAYS_COUNTED = ("__all__", "__unspecified__")


def about_update(
    job: Job, spec: JobSpec, registry: JobRegistry, *, has_fetched: bool, untracked: bool
) -> Iterator[str]:
    changes = [(job.settings, spec.settings, False)]  # old, new, and whether the new ones are a seed's own
    for seed in spec.seeds:
        known = registry.seed(job.id, seed.id)
        if known and known.state == "WAITING" and not known.ran:
            continue
        if known and has_fetched and (seed.settings or known.seed.settings):
            yield from _about_fetched_pages(settings_of(job, known), seed.settings or spec.settings)
        elif not known and untracked and seed.settings:
            changes.append((spec.settings, seed.settings, True))
    for old, new, own in changes:
        if has_fetched:
            yield from _about_fetched_pages(old, new)
        if untracked and new.time_limit and not old.time_limit:
            effect = "A seed's own time_limit has no effect on" if own else "time_limit runs from the job's start for"
            yield f"{effect} {_UNTRACKED}."
    if spec.max_claimed_sites and not job.max_claimed_sites:
        yield "max_claimed_sites holds back only seeds that have not started. The others go on."
    if spec.index_suffix != job.index_suffix:
        yield "index_suffix: `hostwise reread` fills the new index, and the old one stays as it is"


def _about_fetched_pages(old: SeedSettings, new: SeedSettings) -> Iterator[str]:
    if _may_follow_more(old, new):
        yield (
            "Pages already fetched are not read again until you run `hostwise reread`, "
            "which queues their links that the wider scope takes."
        )
    counted = {*_ALWAYS_COUNTED, *(bucket.name for bucket in old.archive.buckets)}
    counted.update(f"{bucket.name}:{domain}" for bucket in old.archive.buckets for domain in bucket.tally_domains)
    for bucket in sorted({limit.counted_in for limit in new.archive.limits} - counted):
        yield f"The bucket {bucket} is new to these seeds, so its limit leaves out what they have captured so far."


def _may_follow_more(old: SeedSettings, new: SeedSettings) -> bool:
    was, now = old.scope, new.scope
    return (
        any(rule not in was.accepts for rule in now.accepts)
        or any(rule not in now.blocks for rule in was.blocks)
        or _hops(now.max_hops) > _hops(was.max_hops)
        or now.max_hops_off > was.max_hops_off
        or new.embeds > old.embeds
        or new.sitemaps > old.sitemaps
    )


def _hops(most: int | None) -> float:
    return math.inf if most is None else most
