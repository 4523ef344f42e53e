"""What a command does before its own work."""

from __future__ import annotations

import gc
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from hostwise_runtime.logs import set_up_logging
from hostwise_schemas import descriptions

if TYPE_CHECKING:
    from hostwise_config.settings import Settings


def settings_from(configs: list[Path] | None, assignments: list[str] | None, *, json_logs: bool = False) -> Settings:
    from hostwise_config.settings_loading import load_settings

    set_up_logging(as_json=json_logs)
    settings = load_settings(configs or (), assignments or ())
    logging.getLogger().setLevel(settings.log.level.upper())
    return settings


def import_quickly(*, serves_api: bool) -> None:
    gc.disable()  # importing makes no garbage, and `tune_process` switches it on again
    descriptions.wanted = serves_api  # only the OpenAPI description needs the fields' docstrings
