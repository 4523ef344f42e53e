"""Reads the dates that pages give."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

# English, German, French, Spanish, Portuguese, Italian, Dutch and the Scandinavian languages.
_NAMES = (
    "january januar jänner janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mars marzo março maart marts",
    "april avril abril aprile",
    "may mai mayo maio maggio mei maj",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus augusti",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre desember",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<year>\d{4})"
# Compiled when first needed, since most dates are ISO 8601 already.
_FORMS = (
    rf"(?<!\d){_YEAR}[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)(?!\d)",
    rf"(?<![a-z]){_MONTH} {_DAY},? (?:\d\d:[\d:]+ (?:[a-z]+ |[-+]\d{{4}} )?)?{_YEAR}",
    rf"\b{_DAY}\.?[ -](?:of |de )?{_MONTH},?[ -](?:de )?{_YEAR}",
    rf"\b{_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"\b(?P<day>1[3-9]|[23]\d)[-/](?P<month>\d\d?)[-/]{_YEAR}",
    rf"\b(?P<month>\d\d?)[-/](?P<day>1[3-9]|[23]\d)[-/]{_YEAR}",
    r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)\d{4,6}$",
)
_UNIX_TIME = re.compile(r"1[0-9]{9}(?:[0-9]{3})?").fullmatch  # seconds or milliseconds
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
    if _UNIX_TIME(text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    for parse in (date.fromisoformat, datetime.fromisoformat):
        with suppress(ValueError):
            return parse(text.upper().replace(" UTC", "Z"))
    if re.match(r"(?:\w{3}, )?\d\d? \w{3} \d{4} \d\d:\d\d:", text):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(text)
    for form in _FORMS:
        if parts := re.search(form, text.lower(), re.A):
            month = _MONTHS.get(parts["month"]) or int(parts["month"])
            with suppress(ValueError):
                return date(int(parts["year"]), month, int(parts["day"]))
    return None
