"""Reads the dates that pages give."""

import re
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_FORMS = [
    re.compile(form, re.I | re.A)
    for form in (
        r"(?<!\d)(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?!\d)",
        rf"\b{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{{4}})",
        rf"\b(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -]{_MONTH},?[ -](?P<year>\d{{4}})",
        r"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    )
]
_YEARS = range(1450, 2200)  # a system that has no date writes the year 1, or the first day of 1970


def iso_date(written: str) -> str | None:
    """ISO 8601, with the time and zone if they are given. 03/04/2026 gives None, since it has two readings."""
    found = _parse(" ".join(written[:100].split()))
    if found is None or found.year not in _YEARS or found.isoformat().startswith("1970-01-01"):
        return None
    if isinstance(found, datetime):
        return found.isoformat(timespec="seconds").replace("+00:00", "Z")
    return found.isoformat()


def _parse(text: str) -> date | None:
    for parse in (date.fromisoformat, datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text.upper().replace(" UTC", "Z"))
    if re.match(r"(?:\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d:", text):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(text)
    for form in _FORMS:
        if parts := form.search(text):
            month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"].lower()) + 1
            with suppress(ValueError):
                return date(int(parts["year"]), month, int(parts["day"]))
    return None
