"""What a runtime needs of a service. A service answers only through its `Outbox`, so it runs anywhere."""

from typing import Protocol

from hostwise_core.topics import Topic
from hostwise_schemas.base import Message


class Service(Protocol):
    def receive(self, topic: Topic, key: str, message: Message | None, /) -> object:
        """Takes a message from one of the topics that the topology lets it read. None deletes a compacted key."""

    def tick(self) -> bool:
        """Does the work that time brings. Returns whether more could be done at once."""
