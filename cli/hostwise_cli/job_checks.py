"""`hostwise validate` and `hostwise scope`: what a job file would do, without any network."""

import json
import sys
from pathlib import Path

from hostwise_config.jobs.loading import load_job_file
from hostwise_config.jobs.scope_check import judge_link, seed_scopes
from hostwise_config.settings import Settings
from hostwise_config.text_files import name_of, read_lines
from hostwise_core.errors import InputError
from hostwise_schemas.jobs import JobSpec


def validate(path: Path, settings: Settings) -> None:
    seeds = len(_load(path, settings).seeds)
    print(f"{name_of(path)} is valid, with {seeds} seed{'' if seeds == 1 else 's'}.", file=sys.stderr)


def scope(path: Path, settings: Settings) -> None:
    """Prints one JSON line for each link on standard input."""
    schemes = settings.plugins.schemes
    if str(path) == "-":
        raise InputError("the links come from standard input, so --job needs a file")
    seeds = list(seed_scopes(_load(path, settings), schemes))
    for line in map(str.strip, read_lines(Path("-"))):
        if line and not line.startswith("#"):
            print(json.dumps(judge_link(line, seeds, schemes)), flush=True)


def _load(path: Path, settings: Settings) -> JobSpec:
    job = load_job_file(path, settings.defaults, schemes=settings.plugins.schemes)
    for warning in job.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return job.spec
