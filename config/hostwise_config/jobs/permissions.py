"""What the operator of a cluster lets a job loosen."""

from hostwise_config.jobs.merging import build_job
from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_schemas.seed_settings import SeedSettings


def check_allowed(seed: SeedSettings, settings: Settings) -> None:
    """Raises InputError naming each key that loosens something which `jobs.allow` does not list.

    What the job merely inherits from the operator's own `defaults` loosens nothing.
    """
    loosened = {}
    if seed.ignore_robots and settings.robots.obey_file:
        loosened["ignore_robots"] = "ignore_robots"
    elif seed.embeds_ignore_robots and settings.robots.obey_file:
        loosened["ignore_robots"] = "embeds_ignore_robots"
    if seed.delay is not None and seed.delay < settings.politeness.delay:
        loosened["delay"] = f"a delay of {seed.delay:g} s, below politeness.delay ({settings.politeness.delay:g} s)"
    if seed.proxy:
        loosened["proxy"] = "a proxy of its own"
    refused = [key for key in loosened if key not in settings.jobs.allow]
    if refused and settings.defaults:
        inherited = build_job({}, settings.defaults, need_seeds=False).settings
        refused = [key for key in refused if _asked(seed, key) != _asked(inherited, key)]
    if refused:
        asked = " and ".join(loosened[key] for key in refused)
        raise InputError(f"the job asks for {asked}, and jobs.allow does not list {', '.join(refused)}")


def _asked(seed: SeedSettings, key: str) -> object:
    if key == "ignore_robots":
        return seed.ignore_robots or (seed.embeds_ignore_robots and "for embeds")
    return getattr(seed, key)
