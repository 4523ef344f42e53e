"""Makes the plug-ins that the settings name."""

import importlib
import inspect
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from hostwise.errors import InputError
from hostwise.plugins.base import Plugin
from hostwise.settings.keys import nearest
from hostwise.settings.masking import without_credentials
from hostwise.settings.plugins import PluginEntry

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Plugin)

ENTRY_POINT_GROUP = "hostwise.plugins"


def load_plugins(entries: Sequence[PluginEntry], kind: type[P], setting: str) -> list[P]:
    """`setting` is the key that lists them, for messages. If one fails, those made before it are closed."""
    plugins: list[P] = []
    for entry in entries:
        try:
            plugins.append(_make(_find(entry.use, kind), entry))
        except InputError as error:
            close_plugins(plugins)
            raise InputError(f"{setting}: {entry.use}: {without_credentials(str(error))}") from None
    return plugins


def close_plugins(plugins: Iterable[Plugin]) -> None:
    for plugin in plugins:
        try:
            plugin.close()
        except Exception:
            log.exception("%s failed to close", type(plugin).__name__)


def _find(name: str, kind: type[P]) -> type[P]:
    module, _, attributes = (name if ":" in name else _registered(name)).partition(":")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that no file here stands in for an installed module
    try:
        found = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module}: {type(error).__name__}: {error}") from None
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            raise InputError(f"{module} has no {attributes}. The nearest is {nearest(attribute, dir(found))}")
        found = getattr(found, attribute)
    return _checked(found, kind)


def _checked(found: object, kind: type[P]) -> type[P]:
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise InputError(f"not a subclass of hostwise.{kind.__name__}")
    if inspect.isabstract(found):
        raise InputError(f"does not define {', '.join(sorted(found.__abstractmethods__))}")
    return found


def _registered(name: str) -> str:
    from importlib.metadata import entry_points

    registered = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in registered:
        hint = f" The nearest is {nearest(name, registered)}." if registered else ""
        raise InputError(f"no installed plug-in has this name.{hint} Name a class of your own as module:Class")
    return registered[name]


def _make(plugin: type[P], entry: PluginEntry) -> P:
    try:
        return plugin(**entry.params)
    except ValidationError as error:
        causes = []
        for problem in error.errors():
            parameter = ".".join(map(str, problem["loc"]))
            if problem["type"] != "extra_forbidden":
                cause = problem["msg"].removeprefix("Value error, ")
                causes.append(f"parameter {parameter}: {cause}" if parameter else cause)
            elif plugin.model_fields and len(problem["loc"]) == 1:
                causes.append(
                    f"unknown parameter {parameter}. The nearest is {nearest(parameter, plugin.model_fields)}"
                )
            else:
                causes.append(f"unknown parameter {parameter}")
        raise InputError("; ".join(causes)) from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"failed to start: {type(error).__name__}: {error}") from None
