"""StormCrawler's chain files: urlfilters.json, parsefilters.json, jsoupfilters.json and the page actions."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hostwise_config.importers.classes import PAGE_ACTIONS, PARSE_FILTERS, URL_FILTERS, Params, Translator
from hostwise_config.plugin_loading import close_plugins, load_plugins
from hostwise_config.settings.plugins import PluginEntry
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import ParseFilter, Plugin, UrlFilter

_PACKAGE = re.compile(r"(org\.apache\.stormcrawler|com\.digitalpebble\.storm\.?crawler)\.")

# A page action belongs to the fetcher, which checks its parameters when it starts.
_KINDS: dict[str, tuple[str, Mapping[str, Translator], type[Plugin] | None]] = {
    "URLFilters": ("plugins.url_filters", URL_FILTERS, UrlFilter),
    "JSoupFilters": ("plugins.parse_filters", PARSE_FILTERS, ParseFilter),
    "ParseFilters": ("plugins.parse_filters", PARSE_FILTERS, ParseFilter),
    "PageActions": ("plugins.page_actions", PAGE_ACTIONS, None),
}


def built_in_name(class_name: str) -> str | None:
    """The short name of one of StormCrawler's own classes."""
    return class_name.rpartition(".")[2] if _PACKAGE.match(class_name) else None


def is_chain_file(content: Any) -> bool:
    return isinstance(content, dict) and any(built_in_name(key) in _KINDS for key in content)


class Chains:
    """Remembers the last chain of each kind, because two kinds share `plugins.parse_filters`."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config = config
        self._entries: dict[str, list[dict[str, Any]]] = {kind: [] for kind in _KINDS}

    def translate(self, path: Path, content: Any) -> dict[str, Any]:
        if not is_chain_file(content):
            raise InputError(f"{path}: expected a key such as org.apache.stormcrawler.filtering.URLFilters")
        settings: dict[str, Any] = {}
        for key, chain in content.items():
            kind = built_in_name(key) or ""
            if kind not in _KINDS or not isinstance(chain, list):
                raise InputError(f"{path}: {key}: expected the list of one of {', '.join(_KINDS)}")
            self._entries[kind] = [entry for item in chain if (entry := self._entry(path, kind, item, settings))]
            ours = _KINDS[kind][0]
            settings[ours] = [entry for each in _KINDS if _KINDS[each][0] == ours for entry in self._entries[each]]
        return settings

    def _entry(self, path: Path, kind: str, item: Any, settings: dict[str, Any]) -> dict[str, Any] | None:
        setting, translators, base = _KINDS[kind]
        if not (isinstance(item, dict) and isinstance(item.get("class"), str)):
            raise InputError(f'{path}: every entry needs a "class"')
        origin = f"{path}: {item['class'].strip()}"
        if unknown := sorted(item.keys() - {"class", "name", "params"}):
            raise InputError(f"{origin}: unknown key {unknown[0]}. Parameters go under params")
        translator = translators.get(built_in_name(item["class"].strip()) or "")
        if translator is None:
            raise InputError(f"{origin} cannot be translated. Remove it, or write it in Python and use {setting}")
        try:
            params = Params(item.get("params") or {}, path, self._config, settings)
            translated = translator(params)
            params.check_all_read()
        except ValueError as error:
            raise InputError(f"{origin}: {error}") from None
        if translated is None:
            return None
        entry: dict[str, Any] = {
            "use": translated[0],
            "params": {k: v for k, v in translated[1].items() if v is not None},
        }
        if base:
            close_plugins(load_plugins([PluginEntry(**entry)], base, origin))
        return entry
