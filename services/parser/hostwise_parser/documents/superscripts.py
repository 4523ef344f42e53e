"""Writes raised and lowered text so that it cannot merge with the text before it, as 2³¹ would into 231."""

import re

_DIGITS = re.compile(r"[0-9+\-−=()]+").fullmatch
_RAISED = str.maketrans("0123456789+-−=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_ORDINALS = frozenset(("st", "nd", "rd", "th", "e", "er", "re", "o", "a", "TM", "SM"))


def raised(text: str) -> str:
    """Ordinals such as 1st, and marks such as [1], stay as they are."""
    inner = text.strip()
    if _DIGITS(inner):
        return text.translate(_RAISED)
    if not inner.lstrip("+-−")[:1].isalnum() or inner in _ORDINALS:
        return text
    return text.replace(inner, f"^{inner}" if inner.isalnum() else f"^({inner})")


def lowered(text: str) -> str:
    return text.translate(_LOWERED) if _DIGITS(text.strip()) else text
