"""Reads each `--config` file."""

from collections.abc import Sequence
from pathlib import Path

from hostwise.settings.layers import Layers
from hostwise.settings.yaml_text import parse_yaml
from hostwise.text_files import read_text


def add_files(layers: Layers, paths: Sequence[Path]) -> None:
    for path in paths:
        layers.add(parse_yaml(read_text(path), str(path)) or {}, str(path))
