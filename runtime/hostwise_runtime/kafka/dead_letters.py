"""Lists and replays `dead-letters`. A replay is remembered as a consumer group's offsets."""

import base64
import json
from collections.abc import Iterator
from contextlib import closing, suppress

from hostwise_config.settings import Settings
from hostwise_control.reports.job_reports import iso_time
from hostwise_core.topics import Topic
from hostwise_runtime.kafka import wire
from hostwise_runtime.kafka.admin import Admin
from hostwise_runtime.kafka.clients import Clients, CommandTimeout
from hostwise_runtime.kafka.publisher import Publisher
from hostwise_runtime.kafka.reader import BEGINNING, Entry, Reader, decoded
from hostwise_schemas.api import Replayed
from hostwise_schemas.dead_letters import DeadLetter

_SHOWN = 2000


class DeadLetters:
    def __init__(self, settings: Settings) -> None:
        self._clients = Clients(settings.kafka, "dead-letters")

    def lines(self, *, everything: bool) -> Iterator[bytes]:
        """As JSON, those not yet replayed or all."""
        with closing(Reader(self._clients, "dead-letters")) as reader:
            for entry, letter in self._letters(reader, everything):
                if letter:
                    value = base64.b64decode(letter.value)[:_SHOWN].decode(errors="replace")
                    shown = {"at": iso_time(letter.at), "key": entry.name, "value": value}
                    yield json.dumps(letter.model_dump(exclude={"v", "type"}) | shown).encode() + b"\n"

    def replay(self, *, everything: bool) -> Replayed:
        timeout = CommandTimeout(self._clients.settings)
        publisher, done, reached = Publisher(self._clients, timeout.expired), Replayed(), {}
        sent: set[tuple[str, int, int]] = set()  # the parser and the archiver may each have refused one message
        with closing(Reader(self._clients, "dead-letters")) as reader:
            for entry, letter in self._letters(reader, everything):
                timeout.restart()
                reached[entry.topic, entry.partition] = entry.offset + 1
                if letter and letter.cut:
                    done.left += 1
                elif letter:
                    done.replayed += 1
                    topic, value = Topic(letter.topic), base64.b64decode(letter.value)
                    if topic is Topic.SEEDS:
                        publisher.send_bytes(topic, entry.key, value)
                    elif (origin := (letter.topic, letter.partition, letter.offset)) not in sent:
                        sent.add(origin)
                        publisher.send_bytes(topic, entry.key, value, letter.partition, headers=_headers(topic, value))
            timeout.restart()
            publisher.flush()
            if reached:
                reader.commit(reached)
        return done

    def _letters(self, reader: Reader, everything: bool) -> Iterator[tuple[Entry, DeadLetter | None]]:
        admin = Admin(self._clients)
        partitions = range(admin.partition_count(Topic.DEAD_LETTERS))
        ends = admin.end_offsets(Topic.DEAD_LETTERS, partitions)  # what fails again comes after these
        replayed = reader.committed((Topic.DEAD_LETTERS, number) for number in partitions)
        for entry in reader.scan(dict.fromkeys(replayed, BEGINNING)):
            first = 0 if everything else replayed[entry.topic, entry.partition]
            if first <= entry.offset < ends[entry.partition]:
                _, letter = next(decoded([entry]), (entry, None))
                yield entry, letter if isinstance(letter, DeadLetter) else None


def _headers(topic: Topic, value: bytes) -> wire.Headers | None:
    with suppress(ValueError):
        return wire.headers_of(wire.decode(topic, value))
    return None
