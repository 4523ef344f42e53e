"""What the archiver tells control."""

from hostwise_archiver.archiver import Archiver
from hostwise_core import keys
from hostwise_core.topics import Outbox, Topic
from hostwise_schemas.progress import Echo, Marker


def publish_tallies(outbox: Outbox, archiver: Archiver) -> None:
    for tally in archiver.changed_tallies():
        outbox.send(Topic.PROGRESS, f"{keys.BUCKET}{tally.job}\t{tally.bucket}\t{tally.partition}", tally)


def send_echo(outbox: Outbox, marker: Marker, partition: int) -> None:
    outbox.send(Topic.PROGRESS, f"{keys.ECHO}archiver\t{partition}", Echo(partition=partition, token=marker.token))
