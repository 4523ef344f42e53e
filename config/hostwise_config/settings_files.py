"""Reads each `--config` file, and tells ours from other crawlers' by what it holds."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hostwise_config.settings import Settings
from hostwise_config.settings.layers import Layers, is_setting
from hostwise_config.settings.yaml_text import parse_yaml
from hostwise_config.text_files import read_text
from hostwise_core.errors import InputError

log = logging.getLogger(__name__)


def add_files(layers: Layers, paths: Sequence[Path]) -> None:
    files = [(path, _read(path)) for path in paths]
    if all(_is_plainly_ours(path, content) for path, content in files):
        for path, content in files:
            layers.add(content, str(path))
    else:
        from hostwise_config.importers import add_mixed_files

        add_mixed_files(layers, files)


def _read(path: Path) -> Any:
    """An XML element, or a mapping."""
    text = read_text(path)
    if text.lstrip().startswith("<") and not text.lstrip().startswith("<<"):
        from hostwise_config.importers.resources import parse_xml

        return parse_xml(text, path)
    content = parse_yaml(text, str(path))
    if not isinstance(content, dict | None):
        raise InputError(
            f"{path}: expected settings as YAML, such as `politeness.delay: 2` with a space after the colon"
        )
    if content and "seeds" in content and content.keys().isdisjoint(Settings.model_fields):
        raise InputError(f"{path}: this is a job file, not settings. Give it with --job")
    if not text.strip():
        log.warning("%s is empty", path)
    return content or {}


def _is_plainly_ours(path: Path, content: Any) -> bool:
    return isinstance(content, dict) and not path.name.startswith("crawler-") and all(map(is_setting, content))
