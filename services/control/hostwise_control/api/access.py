"""How the API, the commands and seed sources reach control, wherever it runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from hostwise_control.service import Control
from hostwise_core.errors import HostwiseError
from hostwise_schemas.api import Replayed
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord

T = TypeVar("T")
E = TypeVar("E", UrlRecord, PageLinks, Rejection, IndexEntry)


class NotLeaderError(HostwiseError):
    def __init__(self, leader_url: str | None) -> None:
        super().__init__("control is starting, or another replica leads")
        self.leader_url = leader_url


class JobOutput(Protocol):
    """Reads the archiver's files. A job of None means all jobs, and lines come many at a time."""

    def since(self, moment: float) -> "JobOutput": ...

    def closed(self, job: str) -> list[tuple[str, float]]: ...

    def read(self, job: str, name: str) -> Iterator[bytes]: ...

    def lines(self, job: str | None, folder: str) -> Iterator[bytes]: ...

    def replay_checks(self, job: str) -> Iterator[bytes]: ...

    def latest(self, job: str | None, folder: str, url: str) -> bytes | None: ...

    def screenshot(self, job: str, url: str) -> bytes | None: ...

    def wacz(self, job: str) -> Iterator[bytes]: ...


class DeadLetterTopic(Protocol):
    """Both methods block. `everything` includes the letters that have been replayed."""

    def lines(self, *, everything: bool) -> Iterator[bytes]: ...

    def replay(self, *, everything: bool) -> Replayed: ...


class ControlCaller(Protocol):
    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        """Runs the action between two of control's steps. If `durable`, returns once no crash can undo it."""


class ControlAccess(ControlCaller, Protocol):
    """Adds a job's records and files. Their iterators block, so read them in a thread."""

    @property
    def files(self) -> JobOutput: ...

    def about(self, jobs: Sequence[str], url: str) -> Iterator[UrlRecord | Rejection]:
        """All that is known of one URL in these jobs."""

    def scan(self, job: str, kind: type[E], after: str = "") -> Iterator[E]:
        """A job's entries of one kind. Records come in the order of their URLs, from the one after `after`."""
