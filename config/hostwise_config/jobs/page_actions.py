"""What a job says about the browser's work on a page: `page_actions`, and Brozzler's `behavior_parameters`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostwise_config.plugin_loading import load_plugins
from hostwise_config.settings.plugins import PluginEntry
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import PageAction
from hostwise_schemas.seed_settings import Control, PageActionSettings

# Older Brozzlers had a script for each of these: its selector's key, and the event or the key that names the event.
_OLD_SCRIPTS = {"click": "click", "mouseover": "mouseover", "sdo": None}
KNOWN_PARAMETERS = frozenset(
    {"actions", "sdo_action"}
    | {f"{name}_{key}" for name in _OLD_SCRIPTS for key in ("css_selector", "until_hard_timeout")}
)


def load_page_actions(entries: Sequence[PageActionSettings]) -> list[PageAction]:
    """Refuses `module:Class`, or whoever may submit a job could have a fetcher import any module."""
    for entry in entries:
        if ":" in entry.use:
            raise InputError(f"page_actions: {entry.use}: a class of your own is named in plugins.page_actions")
    plugins = [PluginEntry(use=entry.use, params=entry.params) for entry in entries]
    return load_plugins(plugins, PageAction, "page_actions")  # type: ignore[type-abstract]


def controls_in(parameters: Mapping[str, Any]) -> Iterator[Control]:
    """They are free-form in Brozzler, so what has another shape is passed over."""
    actions = parameters.get("actions")
    for action in actions if isinstance(actions, list) else ():
        if isinstance(action, dict) and isinstance(selector := action.get("selector"), str):
            limit, closer = action.get("limit"), action.get("closeSelector")
            yield Control(
                selector=selector,
                event=str(action.get("do") or "click"),
                repeat=bool(action.get("repeatSameElement")),
                limit=limit if isinstance(limit, int) and limit > 0 else None,
                close_selector=closer if isinstance(closer, str) else None,
            )
    for name, event in _OLD_SCRIPTS.items():
        if isinstance(selector := parameters.get(f"{name}_css_selector"), str):
            repeat = bool(parameters.get(f"{name}_until_hard_timeout"))
            yield Control(selector=selector, event=event or str(parameters.get("sdo_action") or "click"), repeat=repeat)
