"""The names that this package needs from Playwright, which is optional and slow to import.

It is imported when one is first looked up. An annotation or an `except` clause that is not reached looks up nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.async_api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_"):  # tools that inspect modules ask for such names
            raise AttributeError(name)
        return getattr(import_module("playwright.async_api"), name)
