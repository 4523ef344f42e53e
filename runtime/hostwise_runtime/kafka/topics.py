"""`hostwise topics create` and `hostwise dead-letters`."""

import base64
import json
import logging
from collections.abc import Callable
from contextlib import closing

from hostwise_config.settings import Settings
from hostwise_control.reports.job_reports import iso_time
from hostwise_core import keys
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import Clients
from hostwise_runtime.kafka.idle_timeout import IdleTimeout
from hostwise_runtime.kafka.job_feed import check_cluster, decoded
from hostwise_runtime.kafka.publisher import Publisher
from hostwise_runtime.kafka.reader import BEGINNING, Reader
from hostwise_schemas.dead_letters import DeadLetter
from hostwise_schemas.jobs import Cluster

log = logging.getLogger(__name__)

_SHOWN = 2000


def create_topics(settings: Settings) -> None:
    clients = Clients(settings.kafka, "topics")
    admin = Admin(clients)
    created = admin.create_topics()
    admin.check_topics()
    timeout = IdleTimeout(settings)
    with closing(Reader(clients, "control")) as reader:
        entries = timeout.entries(reader.read_all({(Topic.JOBS, 0): BEGINNING}, timeout))
        found = next((decoded(entry) for entry in entries if entry.name == keys.CLUSTER), None)
    if found and isinstance(found[1], Cluster):
        check_cluster(found[1], settings)
    else:
        publisher = Publisher(clients, timeout)
        cluster = Cluster(serial=0, partitions=settings.kafka.partitions, queue_mode=settings.politeness.queue_mode)
        publisher.send(Topic.JOBS, keys.CLUSTER, cluster)
        publisher.flush()
    log.info("Created %s.", ", ".join(created)) if created else log.info("The topics exist, and match the settings.")


def dead_letters(settings: Settings, write: Callable[[str], object], *, replay: bool, everything: bool) -> None:
    """A replay is remembered as a consumer group's offsets, so a letter is listed and replayed only until then."""
    clients = Clients(settings.kafka, "dead-letters")
    admin = Admin(clients)
    partitions = range(admin.check_topics()[Topic.DEAD_LETTERS])
    ends = admin.end_offsets(Topic.DEAD_LETTERS, partitions)  # what fails again comes after these
    timeout = IdleTimeout(settings)
    publisher, count, cut = Publisher(clients, timeout), 0, 0
    with closing(Reader(clients, "dead-letters")) as reader:
        done = reader.committed((Topic.DEAD_LETTERS, number) for number in partitions)
        reached = {slot: offset for slot, (offset, _) in done.items()}
        for entry in timeout.entries(reader.read_all(dict.fromkeys(done, BEGINNING), timeout)):
            slot = entry.topic, entry.partition
            if entry.offset >= ends[entry.partition] or (entry.offset < done[slot][0] and not everything):
                continue
            reached[slot] = max(reached[slot], entry.offset + 1)
            if not isinstance(letter := (decoded(entry) or ("", None))[1], DeadLetter):
                continue
            value = base64.b64decode(letter.value)
            if not replay:
                shown = {"at": iso_time(letter.at), "key": entry.name, "value": value[:_SHOWN].decode(errors="replace")}
                write(json.dumps(letter.model_dump(exclude={"v", "type"}) | shown) + "\n")
            elif letter.cut:
                cut += 1
            else:
                partition = None if letter.topic == Topic.SEEDS else letter.partition
                publisher.send_bytes(Topic(letter.topic), entry.key, value, partition)
                count += 1
        if replay:
            publisher.flush()
            reader.commit(reached)
            log.info("Replayed %d dead letters.%s", count, f" {cut} were not kept whole, and were left." if cut else "")
