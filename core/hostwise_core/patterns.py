"""Users' regular expressions, run so that none can hang a service.

RE2 takes linear time. What it lacks, such as look-around and back-references, runs in `regex` under a time limit.
"""

import logging
import math
import re
from typing import Any, Protocol

from hostwise_core.caches import memoize

log = logging.getLogger(__name__)

_TIME_LIMIT = 0.05
_MAX_UNROLLED = 100_000
_COUNTED_REPEAT = re.compile(r"(\)?)\{(\d{1,18})")


class Pattern(Protocol):
    def fullmatch(self, text: str) -> bool: ...

    def match(self, text: str) -> bool: ...

    def search(self, text: str) -> bool: ...

    def sub(self, replacement: str, text: str) -> str:
        r"""Replaces every match. `\1` and `\g<name>` stand for groups."""


@memoize(64_000_000, growth=100)
def compile_pattern(source: str, *, forbids: bool = False) -> Pattern:
    """Compiles Python's syntax, or raises ValueError saying what is wrong with it.

    Running out of time never widens a crawl: it counts as a match only for a pattern that `forbids` something.
    """
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        # RE2 would take Python's `a{,3}` for literal text.
        return _Limited(source, forbids) if "{," in source else _Linear(re2.compile(source, options))
    except re2.error:
        return _Limited(source, forbids)


class _Linear:
    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled

    # Given bytes, the binding does not work out character offsets, which halves the cost.
    def fullmatch(self, text: str) -> bool:
        return self._compiled.fullmatch(text.encode(errors="replace")) is not None

    def match(self, text: str) -> bool:
        return self._compiled.match(text.encode(errors="replace")) is not None

    def search(self, text: str) -> bool:
        return self._compiled.search(text.encode(errors="replace")) is not None

    def sub(self, replacement: str, text: str) -> str:
        return str(
            self._compiled.sub(lambda match: _expand(replacement, match), text.encode(errors="replace").decode())
        )


class _Limited:
    def __init__(self, source: str, forbids: bool) -> None:
        import regex

        if _unrolled_size(source) > _MAX_UNROLLED:
            raise ValueError("not a usable regex: its repeat counts are too large")
        try:
            self._compiled = regex.compile(source, regex.ASCII if "(?u" not in source else 0)
        except regex.error as error:
            raise ValueError(f"not a valid regex: {error}") from None
        except (RecursionError, OverflowError, KeyError):
            raise ValueError("not a usable regex: it is nested too deeply or its flags conflict") from None
        self._warned, self._late = False, True if forbids else None

    def fullmatch(self, text: str) -> bool:
        return self._run(self._compiled.fullmatch, text) is not None

    def match(self, text: str) -> bool:
        return self._run(self._compiled.match, text) is not None

    def search(self, text: str) -> bool:
        return self._run(self._compiled.search, text) is not None

    def sub(self, replacement: str, text: str) -> str:
        replaced = self._run(self._compiled.sub, lambda match: _expand(replacement, match), text)
        return replaced if isinstance(replaced, str) else text

    def _run(self, method: Any, *arguments: object) -> object:
        try:
            return method(*arguments, timeout=_TIME_LIMIT)
        except TimeoutError:
            if not self._warned:
                self._warned = True
                verdict = "a match" if self._late else "no match"
                log.warning("The regex %r ran out of time, which counts as %s.", self._compiled.pattern, verdict)
            return self._late


def _unrolled_size(source: str) -> int:
    """`regex` writes counted repeats out when it compiles, and those of nested groups multiply."""
    repeats = [(bool(group), max(1, int(count))) for group, count in _COUNTED_REPEAT.findall(source)]
    innermost = max((count for of_group, count in repeats if not of_group), default=1)
    return innermost * math.prod(count for of_group, count in repeats if of_group)


def _expand(replacement: str, match: Any) -> str:
    """One template syntax for both engines, whose own differ on other escapes and on unmatched groups."""

    def group(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        if name is None:
            return "\\"
        try:
            return match.group(int(name) if name.isdigit() else name) or ""
        except IndexError:
            raise ValueError(f"the replacement names group {name}, which the regex does not have") from None

    return re.sub(r"\\(\d\d?)|\\g<(\w+)>|\\\\", group, replacement)
