"""Single changes to a job that is under way, without its job file."""

from hostwise_config.jobs.merging import build_job
from hostwise_config.jobs.permissions import check_allowed
from hostwise_control.service import Control
from hostwise_core.errors import InputError, NotFoundError
from hostwise_core.urls import host_of, normalize
from hostwise_schemas.api import Exclusion
from hostwise_schemas.seed_settings import Rule, SeedSettings

_MAX_EXCLUSIONS = 200
_MAX_RULE_LENGTH = 2000


def typed_host(text: str, field: str) -> str:
    """The host in what a person gave for one: in any case or script, with a port or a leading `*.`, or as a URL."""
    text = text.strip()
    url = normalize(text if "://" in text else f"http://{text.lstrip('*.')}")
    if url is None or not (host := host_of(url)) or "*" in host:
        raise InputError(f"{field}: {text!r:.100} is not a host's name or address")
    return host


def rule_of(exclusion: Exclusion) -> Rule:
    """Checked as a job file's rule would be. A domain is made a host's name, since it would otherwise match nothing."""
    given = {name: value for name, value in exclusion if value}
    if len(given) != 1:
        raise InputError("an exclusion needs one of domain, substring and regex")
    if len(next(iter(given.values()))) > _MAX_RULE_LENGTH:
        raise InputError(f"an exclusion can be up to {_MAX_RULE_LENGTH} characters long")
    if exclusion.domain:
        given["domain"] = typed_host(exclusion.domain, "domain")
    try:
        return build_job({"scope": {"blocks": [given]}}, {}, need_seeds=False).settings.scope.blocks[0]
    except InputError as error:
        raise InputError(str(error).removeprefix("scope.blocks[0].")) from None


def exclude(control: Control, job_id: str, rule: Rule) -> None:
    job = control.running_job(job_id)
    if len(job.exclusions) >= _MAX_EXCLUSIONS:
        raise InputError(f"a job can have {_MAX_EXCLUSIONS} exclusions. Put more under scope.blocks in its job file")
    if rule not in job.exclusions:
        control.supervisor.new_version(job, exclusions=(*job.exclusions, rule))


def undo_exclusion(control: Control, job_id: str, rule: Rule) -> None:
    job = control.running_job(job_id)
    if rule not in job.exclusions:
        raise NotFoundError(f"the job {job_id!r} has no such exclusion")
    control.supervisor.new_version(job, exclusions=tuple(each for each in job.exclusions if each != rule))


def set_delay(control: Control, job_id: str, delay: float) -> None:
    """Also for the seeds that have a delay of their own."""
    job, change = control.running_job(job_id), {"delay": delay}
    if control.hosting.shared:
        check_allowed(SeedSettings(delay=delay), control.settings)
    for tracked in control.registry.seeds(job_id):
        if own := tracked.seed.settings:
            seed = tracked.seed.model_copy(update={"settings": own.model_copy(update=change)})
            control.registry.write_seed(tracked, seed=seed)
    control.supervisor.new_version(job, settings=job.settings.model_copy(update=change))
