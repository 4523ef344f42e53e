"""How the API, the commands and seed sources reach control, wherever it runs."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from hostwise_control.service import Control
from hostwise_core.errors import HostwiseError
from hostwise_schemas.crawldb import Rejection, UrlRecord

T = TypeVar("T")


class NotLeaderError(HostwiseError):
    def __init__(self, leader_url: str | None) -> None:
        super().__init__("control is starting, or another replica leads")
        self.leader_url = leader_url


class ControlAccess(Protocol):
    async def run(self, action: Callable[[Control], T], *, durable: bool = False) -> T:
        """Runs the action between two of control's steps. If `durable`, returns once no crash can undo it."""

    def entries(self, job: str | None, url: str | None) -> Iterator[UrlRecord | Rejection]:
        """The records of a job or of all, or all that is known of one URL. It blocks, so it is run in a thread."""
