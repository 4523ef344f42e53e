"""File names: `PREFIX-TIMESTAMP-JOBTAG-OWNER-TOKEN`, and an ending for each kind of file."""

import hashlib
import os
import re
import time
from typing import NamedTuple

OPEN = ".open"
LINE_FOLDERS = ("documents", "deletions", "dead-letters", "log")
"""Those that hold JSON-lines files."""
FOLDERS = ("warc", "index", *LINE_FOLDERS)
_UNSAFE = re.compile(r"^[.-]|[^\w.-]")
_NAME = re.compile(r".*-(\d{17})-([0-9a-f]{12})-([\w-]+)-[0-9a-f]{8}\.[a-z.]+")


class NameParts(NamedTuple):
    stamp: str
    job_tag: str
    owner: str


def new_stem(prefix: str, job: str, owner: str, now: float) -> str:
    """The prefix is user text, so it is reduced to what is safe in any path or URL."""
    safe = _UNSAFE.sub("_", prefix).encode()[:150].decode(errors="ignore") or "_"
    return f"{safe}-{stamp_of(now)}-{job_tag(job)}-{owner}-{os.urandom(4).hex()}"


def stamp_of(now: float) -> str:
    return f"{time.strftime('%Y%m%d%H%M%S', time.gmtime(now))}{int(now % 1 * 1000):03}"


def job_tag(job: str) -> str:
    """Lets a listing tell which files are a job's."""
    return hashlib.sha256(job.encode()).hexdigest()[:12]


def parse_name(name: str) -> NameParts | None:
    """None for a file that no archiver wrote."""
    return NameParts(*match.groups()) if (match := _NAME.fullmatch(name)) else None


def warc_name(stem: str) -> str:
    return f"warc/{stem}.warc.gz"


def index_name(stem: str) -> str:
    return f"index/{stem}.cdxj"


def lines_name(folder: str, stem: str) -> str:
    return f"{folder}/{stem}.jsonl"


def documents_name(stem: str) -> str:
    return lines_name("documents", stem)
