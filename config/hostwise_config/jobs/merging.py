"""From a job as written to a `JobSpec`."""

from collections.abc import Mapping
from typing import Any

from hostwise_schemas.jobs import JobSpec
from hostwise_schemas.seed_settings import SeedSettings


def build_job(
    document: Mapping[str, Any],
    defaults: Mapping[str, Any],
    *,
    need_seeds: bool = True,
    schemes: frozenset[str] = frozenset(),
) -> JobSpec:
    """Reads no file. `schemes` are those of protocol plug-ins. Raises JobError with everything that is wrong."""
    if not (document or defaults or need_seeds):
        # A crawl of plain URLs does not wait for the job file's model to load.
        return JobSpec(settings=SeedSettings(default_render="auto"))
    from hostwise_config.jobs.inheritance import checked_and_merged

    return checked_and_merged(document, defaults, need_seeds, schemes)
