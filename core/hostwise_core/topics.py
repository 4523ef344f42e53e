"""The topics, and what a service needs of the bus."""

from collections.abc import Callable
from enum import StrEnum
from typing import Protocol

from hostwise_schemas.base import Message

Clock = Callable[[], float]


class Topic(StrEnum):
    SEEDS = "seeds"
    STATUS = "status"
    CRAWLDB = "crawldb"
    URLS = "urls"
    FETCHED = "fetched"
    DOCUMENTS = "documents"
    CHANGES = "changes"
    CURRENT = "current"
    JOBS = "jobs"
    PROGRESS = "progress"
    DEAD_LETTERS = "dead-letters"


class Outbox(Protocol):
    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        """Never blocks. The key picks the partition unless one is given. None deletes a key of a compacted topic."""
