"""The payloads that earlier crawls hold, read from their CDXJ files, for `output.dedup_against`."""

import gzip
import re
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from hostwise_archiver.sinks.cdxj import REFERS_TO, REFERS_TO_DATE, REFERS_TO_URL, Entry, entries_in, entry_of
from hostwise_archiver.sinks.dedup import Original
from hostwise_config.settings.output import Output
from hostwise_core.errors import InputError
from hostwise_core.files import FileStore, open_files

_INDEX_FILE = re.compile(r"\.cdxj?(?:\.gz)?$")
_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\d*")
_PRINTABLE = re.compile(r"[!-~]+")


class EarlierCrawls:
    """In a temporary database on disk, which a process's partitions share."""

    _loaded: dict[tuple[str, ...], "EarlierCrawls"] = {}
    _lock = threading.Lock()

    @classmethod
    def of(cls, settings: Output) -> "EarlierCrawls | None":
        """Raises InputError for a place that has no index."""
        if not (settings.dedup and settings.dedup_against):
            return None
        with cls._lock:
            if settings.dedup_against not in cls._loaded:
                cls._loaded = {settings.dedup_against: cls(settings)}
            return cls._loaded[settings.dedup_against]

    def __init__(self, settings: Output) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE payloads (digest PRIMARY KEY, stem, date, url) WITHOUT ROWID")
        for place in settings.dedup_against:
            lines = 0
            for entry in _entries(settings, place):
                lines += 1
                if original := _original(entry):
                    row = str(entry.fields["digest"]).removeprefix("sha1:"), original.stem, original.date, original.url
                    self._database.execute("INSERT OR IGNORE INTO payloads VALUES (?, ?, ?, ?)", row)
            if not lines:
                raise InputError(f"output.dedup_against: {place} is neither a crawl's folder nor a CDXJ file")
        self._database.commit()

    def find(self, digest: str) -> Original | None:
        query = "SELECT stem, date, url FROM payloads WHERE digest = ?"
        with self._lock:
            row = self._database.execute(query, (digest.removeprefix("sha1:"),)).fetchone()
        return Original(row[0], "", row[1], row[2]) if row else None


def earlier_stores(settings: Output) -> list[FileStore]:
    """Where the WARC files of earlier crawls may be. An index file's are beside its folder."""
    places = settings.dedup_against
    folders = (str(Path(place).parent.parent) if _INDEX_FILE.search(place) else place for place in places)
    return [open_files(settings, folder) for folder in dict.fromkeys(folders)]


def _entries(settings: Output, place: str) -> Iterator[Entry]:
    path = Path(place).expanduser()
    if path.is_file():
        try:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
                yield from filter(None, map(entry_of, lines))
        except (OSError, EOFError) as error:
            raise InputError(f"output.dedup_against: cannot read {place}: {error}") from None
        return
    files = open_files(settings, place)
    for prefix in ("index/", "indexes/", ""):  # ours, pywb's, or the folder of indexes itself
        if names := sorted(name for name, _ in files.list(prefix) if name.endswith(".cdxj")):
            yield from (entry for name in names for entry in entries_in(files, name))
            return


def _original(entry: Entry) -> Original | None:
    """A revisit's line leads to the payload too, so last month's crawl is enough."""
    fields = entry.fields
    is_revisit = fields.get("mime") == "warc/revisit"
    keys = (REFERS_TO, REFERS_TO_URL) if is_revisit else ("filename", "url")
    name, url = (str(fields.get(key, "")) for key in keys)
    stamp = _TIMESTAMP.fullmatch(str(fields.get(REFERS_TO_DATE, "")) if is_revisit else entry.timestamp)
    usable = stamp and "digest" in fields and "method" not in fields and str(fields.get("status")).startswith("2")
    if not (stamp and usable and url.startswith(("http:", "https:")) and _PRINTABLE.fullmatch(url)):
        return None
    return Original(Path(name).name.removesuffix(".warc.gz"), "", "{}-{}-{}T{}:{}:{}Z".format(*stamp.groups()), url)
