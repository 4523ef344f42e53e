"""The topics of an embedded crawl: messages go from writer to reader as objects, along the topology."""

from collections import deque
from collections.abc import Callable, Mapping

from hostwise_core.topics import Outbox, Topic
from hostwise_runtime.topology import SERVICES
from hostwise_schemas.base import Message

Receive = Callable[[Topic, str, Message | None], object]


class Bus:
    def __init__(self) -> None:
        self._readers: dict[Topic, list[Receive]] = {topic: [] for topic in Topic}

    def outbox(self, service: str) -> Outbox:
        return _Outbox({topic: self._readers[topic] for topic in SERVICES[service].writes})

    def connect(self, receive: Receive, *services: str) -> None:
        """`receive` gets, once, each message that any of these services reads."""
        for topic in {topic for service in services for topic in SERVICES[service].reads}:
            self.listen(topic, receive)

    def listen(self, topic: Topic, receive: Receive) -> None:
        self._readers[topic].append(receive)


class _Outbox:
    def __init__(self, readers: Mapping[Topic, list[Receive]]) -> None:
        self._readers = readers

    def send(self, topic: Topic, key: str, message: Message | None, partition: int | None = None) -> None:
        for receive in self._readers[topic]:
            receive(topic, key, message)


class Inbox:
    """Holds a service's messages, so that it is never called from inside one of its own calls."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._waiting: deque[tuple[Topic, str, Message | None]] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, topic: Topic, key: str, message: Message | None) -> None:
        self._waiting.append((topic, key, message))

    def deliver(self) -> None:
        """A message whose delivery raises, as on a full disk, stays first in line."""
        waiting, receive = self._waiting, self._receive
        while waiting:
            receive(*waiting[0])
            waiting.popleft()
