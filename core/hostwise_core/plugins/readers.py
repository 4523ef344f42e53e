"""The base class of the plug-ins that read files of a media type, and what they take and give."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from hostwise_core.plugins.base import Plugin
from hostwise_schemas.documents import Outlink
from hostwise_schemas.reasons import Reason


@dataclass(frozen=True, slots=True)
class File:
    url: str
    media_type: str
    content: bytes
    """After content decoding."""
    charset: str | None
    """The one that the Content-Type header names."""
    max_text: int
    """A reader may stop once it has more characters than this."""


class FileContent(BaseModel):
    """What a reader found. It becomes the file's document."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    title: str = ""
    text: str = ""
    markdown: str | None = None
    outlinks: list[Outlink] = []
    """They may be relative to the file's URL."""
    author: str | None = None
    published: str | None = None
    """In ISO 8601."""
    language: str | None = None
    reason: str | None = None
    """Why a part of the file is missing, if one is."""


class UnreadableFile(Exception):
    """A reader raises it for a file that gives no document. The URL gets the reason and the message."""

    def __init__(self, message: str, reason: str = Reason.FILE_DAMAGED) -> None:
        super().__init__(message)
        self.reason = reason


class Reader(Plugin):
    """Runs in a child process, within `parser.timeout` and `parser.max_memory`."""

    media_types: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def read(self, file: File) -> FileContent: ...
