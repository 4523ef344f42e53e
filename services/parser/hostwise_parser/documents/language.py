"""Detects the language of a text, for a page that does not name it."""

import re
from functools import cache, lru_cache

import gcld3

_SAMPLE = 500  # characters
_FEWEST_BYTES = 25
_ENGLISH = (" the ", " and ", " that ", " with ", " this ", " which ", " The ", " from ", " you ", " your ")
_RENAMED = {"iw": "he"}


@lru_cache(maxsize=64)
def language_tag(stated: str | None) -> str | None:
    """A well-formed language tag, or None. A locale such as `en_US` is converted, and a placeholder refused."""
    tag = (stated or "").replace("_", "-")
    return tag if re.fullmatch(r"(?!und$)[a-z]{2,3}(?:-[a-z0-9]{1,8})*", tag, re.I | re.A) else None


def detect_language(text: str) -> str | None:
    """An ISO 639 code, or None if the text is too short or too mixed to tell."""
    start = max(len(text) // 2 - 2 * _SAMPLE, 0)
    middle = text[start : start + 4 * _SAMPLE]
    counts = list(map(middle.count, _ENGLISH))
    if sum(counts) * 150 > len(middle) and counts.count(0) < len(counts) - 1:  # this saves the detector's cost
        return "en"
    # Long lines are sentences, where short ones are menus and names.
    sample = " ".join(sorted(middle.split("\n"), key=len, reverse=True))[:_SAMPLE]
    if len(sample.encode()) < _FEWEST_BYTES:
        return None
    found = _detector().FindLanguage(sample)
    if not found.is_reliable or found.probability < 0.9 or "-" in found.language or found.language == "und":
        return None
    return _RENAMED.get(found.language, str(found.language))


@cache
def _detector() -> gcld3.NNetLanguageIdentifier:
    return gcld3.NNetLanguageIdentifier(0, 3 * _SAMPLE)
