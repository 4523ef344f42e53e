"""Makes the plug-ins that the settings name."""

import importlib
import inspect
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hostwise_config.settings.keys import nearest
from hostwise_config.settings.masking import without_credentials
from hostwise_config.settings.plugins import PluginEntry
from hostwise_core.errors import InputError
from hostwise_core.plugins.base import Plugin

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Plugin)

ENTRY_POINT_GROUP = "hostwise.plugins"

_starts: ContextVar[tuple[list[Plugin], ...]] = ContextVar("starts", default=())
"""What has been made in each of the `closed_on_failure` blocks that are open."""
_closed: WeakValueDictionary[int, Plugin] = WeakValueDictionary()
"""The plug-ins that have been closed, by `id`, since a model cannot be hashed."""


def load_plugins(entries: Sequence[PluginEntry], kind: type[P], setting: str) -> list[P]:
    """`setting` is the key that lists them, for messages. If one fails, those made before it are closed."""
    with closed_on_failure():
        return [_load(entry, kind, setting) for entry in entries]


@contextmanager
def closed_on_failure() -> Iterator[None]:
    """If the block raises, closes the plug-ins made in it, since a service that failed to start cannot close them."""
    made: list[Plugin] = []
    token = _starts.set((*_starts.get(), made))
    try:
        yield
    except BaseException:
        close_plugins(made)
        raise
    finally:
        _starts.reset(token)


def close_plugins(plugins: Iterable[Plugin]) -> None:
    """Passes over those that are closed already."""
    for plugin in plugins:
        if id(plugin) in _closed:
            continue
        _closed[id(plugin)] = plugin
        try:
            plugin.close()
        except Exception:
            log.exception("%s failed to close", type(plugin).__name__)


def _load(entry: PluginEntry, kind: type[P], setting: str) -> P:
    try:
        plugin = _make(_find(entry.use, kind), entry)
    except InputError as error:
        raise InputError(f"{setting}: {entry.use}: {without_credentials(str(error))}") from None
    for made in _starts.get():
        made.append(plugin)
    return plugin


def _find(name: str, kind: type[P]) -> type[P]:
    module, _, attributes = (name if ":" in name else _registered(name)).partition(":")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that no file here stands in for an installed module
    try:
        found = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {module}: {type(error).__name__}: {error}") from None
    place = getattr(found, "__file__", None) or module  # an installed module may hide the user's file
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            raise InputError(f"{place} has no {attributes}. The nearest is {nearest(attribute, dir(found))}")
        found = getattr(found, attribute)
    return _checked(found, kind)


def _checked(found: object, kind: type[P]) -> type[P]:
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise InputError(f"not a subclass of hostwise.{kind.__name__}")
    if inspect.isabstract(found):
        raise InputError(f"does not define {', '.join(sorted(found.__abstractmethods__))}")
    for name in ("model_post_init", "close", *(name for name, it in vars(kind).items() if inspect.isfunction(it))):
        if inspect.iscoroutinefunction(getattr(found, name)) and not inspect.iscoroutinefunction(getattr(kind, name)):
            remedy = "make it yield" if name == "seeds" else "define it without async"
            raise InputError(f"{name} is never awaited: {remedy}")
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
        raise InputError("; ".join(_cause(detail, plugin) for detail in error.errors())) from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"failed to start: {type(error).__name__}: {error}") from None


def _cause(detail: ErrorDetails, plugin: type[Plugin]) -> str:
    parameter = ".".join(map(str, detail["loc"]))
    if detail["type"] != "extra_forbidden":
        cause = detail["msg"].removeprefix("Value error, ")
        return f"parameter {parameter}: {cause}" if parameter else cause
    if plugin.model_fields and len(detail["loc"]) == 1:
        return f"unknown parameter {parameter}. The nearest is {nearest(parameter, plugin.model_fields)}"
    return f"unknown parameter {parameter}"
