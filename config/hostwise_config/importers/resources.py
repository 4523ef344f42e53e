"""Finds and reads the files that other crawlers' settings refer to."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hostwise_config.settings.yaml_text import parse_yaml
from hostwise_config.text_files import read_text
from hostwise_core.errors import InputError


def find(name: str, referrer: Path) -> Path:
    """Java looks on its class path, which a Maven project fills from src/main/resources."""
    folders = (referrer.parent, referrer.parent / "src/main/resources", Path())
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    raise ValueError(f"{name} is not in {folders[0].absolute()}, its src/main/resources or the current folder")


def read_json(path: Path) -> Any:
    return parse_yaml(read_text(path), str(path))


def parse_xml(text: str, path: Path) -> ElementTree.Element:
    if "<!ENTITY" in text:
        raise InputError(f"{path}: it declares XML entities, which are never expanded. Write their values in place")
    document = text.lstrip()  # XML allows nothing before its declaration, but editors leave blank lines there
    try:
        return ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(document))
        raise InputError(f"{path}, line {line}: not valid XML: {str(error).rpartition(': line')[0]}") from None
