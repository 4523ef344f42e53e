"""Follows the `jobs` topic."""

from collections.abc import Callable
from contextlib import ExitStack

from hostwise_config.settings import Settings
from hostwise_core.errors import InputError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import BusError, Clients
from hostwise_runtime.kafka.reader import BEGINNING, Entry, Reader, decoded
from hostwise_schemas.base import Message
from hostwise_schemas.jobs import Cluster, Job, TrackedSeed

_SLOT = (Topic.JOBS, 0)


def check_cluster(cluster: Cluster, settings: Settings) -> None:
    for name, made_with, now in (
        ("kafka.partitions", cluster.partitions, settings.kafka.partitions),
        ("politeness.queue_mode", cluster.queue_mode, settings.politeness.queue_mode),
    ):
        if made_with != now:
            raise InputError(f"the topics were made with {name}={made_with}, which cannot change to {now}")


class JobFeed:
    def __init__(
        self,
        clients: Clients,
        settings: Settings,
        group: str,
        take: Callable[[str, Message | None], None],
        give_up: Callable[[], bool],
    ) -> None:
        self._clients, self._settings, self._group, self._take, self._give_up = clients, settings, group, take, give_up
        self._position, self._serial = BEGINNING, 0

    def open(self, admin: Admin, cleanup: ExitStack) -> None:
        """Reads on from where the last session stopped, to the end."""
        self._admin, self._reader = admin, Reader(self._clients, self._group)
        cleanup.callback(self._reader.close)
        for entries in self._reader.read_all({_SLOT: self._position}, self._give_up):
            self._apply_entries(entries)

    def poll(self) -> None:
        self._apply_entries(self._reader.poll(0))

    def require(self, serial: int) -> None:
        """A message can overtake the job that it belongs to, since they travel on different topics."""
        if serial <= self._serial:
            return
        self._apply_entries(self._reader.poll(0.01))
        if serial > self._serial:
            self.catch_up()

    def catch_up(self) -> None:
        end = self._admin.end_offsets(Topic.JOBS, [0])[0]
        while self._reader.positions[_SLOT] < end:
            self._apply_entries(self._reader.poll(0.05))
            if self._give_up():
                raise BusError("stopped while reading the jobs")

    def _apply_entries(self, entries: list[Entry]) -> None:
        for entry, message in decoded(entries):
            if isinstance(message, Cluster):
                check_cluster(message, self._settings)
            if isinstance(message, Job | TrackedSeed | Cluster):
                self._serial = max(self._serial, message.serial)
            self._take(entry.name, message)
        if entries:
            self._position = entries[-1].offset + 1
