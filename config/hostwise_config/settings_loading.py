"""Settings from files, the environment and the command line."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hostwise_config.settings import Settings
from hostwise_config.settings.layers import Argument, Layers
from hostwise_core.errors import InputError

# Kubernetes adds variables such as HOSTWISE_CONTROL_PORT for its services. Those are not ours.
_VARIABLE = re.compile(r"HOSTWISE_([A-Za-z]+__.+)")


def load_settings(
    configs: Sequence[Path] = (), assignments: Sequence[str] = (), environ: Mapping[str, str] = os.environ
) -> Settings:
    """Later wins: the defaults, each file, `HOSTWISE_SECTION__KEY` variables, each `section.key=VALUE`."""
    layers = Layers(_stormcrawler_equivalent)
    if configs:
        from hostwise_config.settings_files import add_files

        add_files(layers, configs)
    for name in sorted(environ):
        if match := _VARIABLE.fullmatch(name):
            layers.add({match[1].lower().replace("__", "."): Argument(environ[name])}, name)
    for assignment in assignments:
        match = re.match(r"\s*([^=]+?)\s*=", assignment)
        if not match:
            key = re.split(r"[^\w.-]", assignment.strip())[0]  # what follows may be a secret
            raise InputError(f"--set {key}: expected section.key=VALUE")
        layers.add({match[1]: Argument(assignment[match.end() :])}, "--set")
    return layers.settings()


def settings_from(values: Mapping[str, Any]) -> Settings:
    """From nested or dotted keys. The environment is not read."""
    layers = Layers(_stormcrawler_equivalent)
    layers.add(values, "settings")
    return layers.settings()


def _stormcrawler_equivalent(key: str) -> str | None:
    from hostwise_config.importers.stormcrawler import RENAMED

    return RENAMED[key][0] if key in RENAMED else None
