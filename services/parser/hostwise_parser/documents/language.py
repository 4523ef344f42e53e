"""Detects the language of a text, for a page that does not name it."""

from functools import cache

import gcld3

_SAMPLE = 600  # characters. Detection costs about a microsecond for each
_FEWEST_BYTES = 25
_ENGLISH = frozenset("the and that with this which from are you have not be it can by or when if".split())  # noqa: SIM905
_RENAMED = {"iw": "he"}


def detect_language(text: str) -> str | None:
    """An ISO 639 code, or None if the text is too short or too mixed to tell."""
    # Long lines are sentences, where short ones are menus and names.
    middle = max(len(text) // 2 - 4 * _SAMPLE, 0)
    lines = sorted(text[middle : middle + 8 * _SAMPLE].split("\n"), key=len, reverse=True)
    sample = " ".join([" ".join(line[: _SAMPLE // 2].split()) for line in lines[:12]])[:_SAMPLE]
    words = sample.lower().split()
    common = [word for word in words if word in _ENGLISH]
    if len(common) > 0.12 * len(words) and len(set(common)) > 2:  # plainly English, which saves the larger cost
        return "en"
    if len(sample.encode()) < _FEWEST_BYTES:
        return None
    found = _detector().FindLanguage(sample)
    if not found.is_reliable or found.probability < 0.9 or "-" in found.language or found.language == "und":
        return None
    return _RENAMED.get(found.language, str(found.language))


@cache
def _detector() -> gcld3.NNetLanguageIdentifier:
    return gcld3.NNetLanguageIdentifier(0, 3 * _SAMPLE)
