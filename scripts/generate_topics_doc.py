"""Writes the table of topics in docs/kafka.md from the topology."""

import re
from pathlib import Path

from hostwise_core.topics import Topic
from hostwise_runtime.topology import SERVICES, TOPICS

PAGE = Path(__file__).parent.parent / "docs" / "kafka.md"
PARTITIONS = {"fixed": "`kafka.partitions`", "first": "only 0 is used", "any": "any"}


def row(topic: Topic) -> str:
    spec = TOPICS[topic]
    writers = [name for name, service in SERVICES.items() if topic in service.writes]
    readers = [name for name, service in SERVICES.items() if topic in service.reads]
    cells = (
        f"[`{topic}`](../schemas/json/{topic}.json)",
        "every service"
        if topic in (Topic.PROGRESS, Topic.DEAD_LETTERS)
        else ", ".join(writers + ["you"] * (spec.users == "write")),
        "every service" if topic is Topic.JOBS else ", ".join(readers + ["you"] * (spec.users == "read")),
        spec.key,
        PARTITIONS[spec.partitions],
        "compact" if spec.compacted else "delete",
    )
    return f"| {' | '.join(cells)} |\n"


def page() -> str:
    rows = "".join(map(row, TOPICS))
    return re.sub(r"(?m)(^\| Topic \| Written by.*\n.*\n)(\|.*\n)+", lambda table: table[1] + rows, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
