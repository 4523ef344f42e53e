"""Patterns over a page's bytes that RE2 finds in one pass, wherever they may start."""

from functools import cache
from typing import Any


@cache
def in_one_pass(pattern: bytes) -> Any:
    """The pattern, compiled by RE2 on first use. Its groups capture nothing."""
    import re2

    options = re2.Options()
    options.encoding, options.never_capture, options.log_errors = re2.Options.Encoding.LATIN1, True, False
    return re2.compile(pattern, options)
