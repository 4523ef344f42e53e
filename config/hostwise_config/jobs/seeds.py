"""Seeds from a topic, a command line or a file."""

import codecs
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from pydantic_core import from_json

from hostwise_config.jobs.seed_tables import NumberedLine, Table, find_table, table_rows
from hostwise_config.jobs.seed_urls import parse_seed_url, trimmed
from hostwise_config.settings import Settings
from hostwise_config.text_files import name_of, read_lines
from hostwise_core.errors import InputError
from hostwise_core.metadata import bounded
from hostwise_schemas.base import FORMAT, Metadata
from hostwise_schemas.seeds import Seed

log = logging.getLogger(__name__)

_LINES_SEARCHED_FOR_A_HEADER = 50
_SEVERAL_COLUMNS = re.compile(r'/[,;]\w|[,;] |[,;]"|"[,;]|^[^?]*[,;]https?://|^(?:https?://)?[^/]*[,;]')
_NOTE_AFTER_URL = re.compile(r"[^\s{\"][^\s]*?(?:/ | {2}) *+[^\s#]")
_JSON_ARRAY = re.compile(r'\s*\[\s*[{"]')
_ADD_A_HEADER = "if the file has columns, give it a header row with one named url"


def parse_seed(value: bytes | str, schemes: frozenset[str]) -> Seed:
    """A URL, a URL with tab-separated `key=value` pairs, or a JSON seed. Raises InputError with the cause."""
    text = (_decoded(value) if isinstance(value, bytes) else value).lstrip("\ufeff").strip()
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError("the seed is not UTF-8 text")
    if text.startswith("{"):
        return _from_json(text, schemes)
    if text.startswith('"') and "\\" in text:  # A producer that writes everything as JSON.
        text = str(_parsed_json(text))
    if "\t" not in text:
        return Seed(url=_url(text, schemes), metadata={})
    url, *fields = text.split("\t")
    return Seed(url=_url(url, schemes), metadata=_accumulated(_pairs(fields)))


def check_seed(seed: Seed, settings: Settings) -> Seed:
    """Refuses a seed whose URL or metadata is over its size limit."""
    if len(seed.url) > (most := settings.traps.max_url_length):
        raise InputError(f"the URL is longer than traps.max_url_length ({most})")
    if seed.metadata and bounded(seed.metadata, most := settings.metadata.max_size) != seed.metadata:
        raise InputError(f"the seed's metadata is larger than metadata.max_size ({most})")
    return seed


def check_job_key(seed: Seed, job: str | None) -> Seed:
    """Refuses a seed that is given to one job and names another."""
    if seed.job not in (None, job):
        raise InputError(f'its "job" is {seed.job!r:.200}, but it is given to another job. Remove the key')
    return seed


def read_seed_file(path: Path, schemes: frozenset[str], on_bad: Callable[[str], None]) -> Iterator[Seed]:
    """Streams a list of seeds or a spreadsheet's table. Each bad line goes to `on_bad`, and the rest are still read."""

    def report(number: int, cause: object) -> None:
        on_bad(f"{name_of(path)}:{number}: {cause}")

    lines = enumerate(read_lines(path), 1)
    start = list(islice(lines, _LINES_SEARCHED_FOR_A_HEADER))
    if _JSON_ARRAY.match("\n".join(line[:100] for _, line in start)):
        raise InputError(f"{name_of(path)}: is a JSON array. Give one seed a line, as `jq -c '.[]'` prints them")
    table = find_table(start, schemes)
    if table is None:
        _warn_of_columns(path, start)
        yield from _listed_seeds(chain(start, lines), schemes, report)
        return
    for number, line in start[: table.line - 1]:
        if not _is_blank(line) and not line.startswith("sep="):
            report(number, f"stands above the header row, which is line {table.line}")
    rest = chain(start[table.line :], lines)
    if len(table.columns) == 1:
        yield from _listed_seeds(rest, schemes, report)
        return
    for number, cells in table_rows(rest, table, report):
        try:
            yield _from_row(cells, table, schemes)
        except InputError as error:
            report(number, error)


def _listed_seeds(
    lines: Iterable[NumberedLine], schemes: frozenset[str], report: Callable[[int, object], None]
) -> Iterator[Seed]:
    for number, line in lines:
        if _is_blank(line):
            continue
        line = line.strip().rstrip(",;")  # Empty columns, or an item of a pasted list.
        try:
            _check_is_one_seed(line)
            yield parse_seed(line, schemes)
        except InputError as error:
            report(number, error)


def _check_is_one_seed(line: str) -> None:
    may_have_columns = ("," in line or ";" in line) and not line.startswith("{")
    if may_have_columns and _SEVERAL_COLUMNS.search(line.partition(" #")[0].partition("\t")[0]):
        raise InputError(f"is not just a URL; {_ADD_A_HEADER}")
    if " " in line and _NOTE_AFTER_URL.match(line):
        raise InputError("has text after its URL; put ` # ` before a note, a tab before key=value, or %20 for a space")


def _is_blank(line: str) -> bool:
    return line.lstrip(' \t\xa0,;"')[:1] in ("", "#")


def _warn_of_columns(path: Path, start: list[NumberedLine]) -> None:
    """A URL may hold commas and semicolons, so without a header row this can only be suspected."""
    urls = [line.partition("\t")[0].rstrip(" ,;") for _, line in start if not _is_blank(line) and line[0] != "{"]
    for mark in ",;":
        if len(urls) > 1 and all(mark in url for url in urls):
            log.warning("%s: each `%s` is read as part of a URL; %s.", name_of(path), mark, _ADD_A_HEADER)


def _from_row(cells: list[str], table: Table, schemes: frozenset[str]) -> Seed:
    if any(cells[len(table.columns) :]):
        raise InputError(f"has more cells than the header row; put quotes round a cell that holds {table.delimiter!r}")
    url = cells[table.url_column] if table.url_column < len(cells) else ""
    pairs = (
        (name or f"column_{index + 1}", cell)
        for index, (name, cell) in enumerate(zip(table.columns, cells, strict=False))
        if cell and index != table.url_column
    )
    return Seed(url=_url(url, schemes), metadata=_accumulated(pairs))


def _decoded(value: bytes) -> str:
    try:
        return value.decode("utf-16" if value.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")
    except UnicodeDecodeError:
        raise InputError("the seed is not UTF-8 text") from None


def _url(text: str, schemes: frozenset[str]) -> str:
    url, credentials = parse_seed_url(text, schemes)
    if credentials:
        raise InputError("the URL holds a user name or password; put them in a job file, as basic_auth")
    return url


def _parsed_json(text: str) -> object:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"the seed is not valid JSON: {error}") from None


def _from_json(text: str, schemes: frozenset[str]) -> Seed:
    fields = _parsed_json(text)
    assert isinstance(fields, dict)
    url, job, metadata, refetch = map(fields.get, ("url", "job", "metadata", "refetch"))
    if not isinstance(url, str):
        raise InputError('a JSON seed needs a "url" that is text')
    if unknown := sorted(fields.keys() - Seed.model_fields.keys()):
        raise InputError(
            f"a JSON seed has no key {', '.join(map(repr, unknown)):.200}. "
            "Its keys are url, job, metadata and refetch. "
            "Put limits and other settings in a job file, and your own keys under metadata"
        )
    if fields.get("v", FORMAT) != FORMAT:
        raise InputError(f'a JSON seed\'s "v" must be {FORMAT}, the format that this version reads')
    if type(job) not in (str, int, type(None)):
        raise InputError('a JSON seed\'s "job" must be text')
    if not isinstance(metadata, dict | None):
        raise InputError('a JSON seed\'s "metadata" must be an object')
    if not isinstance(refetch, bool | None):
        raise InputError('a JSON seed\'s "refetch" must be true or false')
    job_id = None if job in (None, "") else str(job)
    return Seed(url=_url(url, schemes), job=job_id, metadata=metadata or {}, refetch=bool(refetch))


def _pairs(fields: list[str]) -> Iterator[tuple[str, str]]:
    for position, field in enumerate(map(trimmed, fields), 2):
        if field.startswith("#"):
            return
        key, equals, value = field.partition("=")
        if key and equals:
            yield key.strip(), value.strip()
        elif field:
            raise InputError(f"tab-separated field {position} is not key=value; {_ADD_A_HEADER}")


def _accumulated(pairs: Iterable[tuple[str, str]]) -> Metadata:
    """A repeated key gets a list of its values."""
    metadata: Metadata = {}
    for key, value in pairs:
        if key not in metadata:
            metadata[key] = value
        elif isinstance(metadata[key], list):
            metadata[key].append(value)
        else:
            metadata[key] = [metadata[key], value]
    return metadata
