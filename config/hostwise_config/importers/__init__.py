"""Translates StormCrawler's and Oracle's files into our keys. The settings model knows nothing of them."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hostwise_config.importers import oracle, stormcrawler
from hostwise_config.importers.chains import Chains, is_chain_file
from hostwise_config.importers.idle_keys import warn_of_idle_keys
from hostwise_config.importers.translation import Translation
from hostwise_config.settings.layers import Layers

log = logging.getLogger(__name__)


def add_mixed_files(layers: Layers, files: Sequence[tuple[Path, Any]]) -> None:
    """Each file is an XML element or a mapping, and some may be ours."""
    storm_files = {path: keys for path, content in files if (keys := stormcrawler.keys_in(path, content)) is not None}
    # Some keys mean something only together with others, which may be in another file.
    storm_keys = {key: value for keys in storm_files.values() for key, value in keys.items()}
    oracle_files = {path: oracle.keys_in(path, content) for path, content in files if not isinstance(content, dict)}
    oracle_keys = {key: value for keys in oracle_files.values() for key, value in keys.items()}
    chains = Chains(storm_keys)
    unused: dict[Path, list[str]] = {}
    translated: dict[str, None] = {}
    layers.checks.append(partial(warn_of_idle_keys, translated))
    for path, content in files:
        if path in oracle_files:
            translation = Translation(path, oracle_files[path], layers, oracle_keys)
            layers.add_beneath(oracle.DEFAULTS)
            oracle.translate(translation)
            unused[path] = translation.unused()
        elif path in storm_files:
            translation = Translation(path, storm_files[path], layers, storm_keys)
            stormcrawler.translate(translation, chains)
            translated |= dict.fromkeys(translation.used())
            unused[path] = translation.unused()
        elif is_chain_file(content):
            layers.add(chains.translate(path, content), str(path))
        else:
            layers.add(content, str(path))
    if keys := dict.fromkeys(key for keys in unused.values() for key in keys):
        names = ", ".join(str(path) for path, keys in unused.items() if keys)
        log.warning("%s: these keys have no meaning here, and are ignored: %s", names, ", ".join(keys))
