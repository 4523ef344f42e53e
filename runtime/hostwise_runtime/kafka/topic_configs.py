"""The broker's settings for each topic."""

from typing import NamedTuple

from hostwise_config.settings.cluster import Kafka, TopicLimits
from hostwise_core.errors import InputError
from hostwise_core.topics import Topic
from hostwise_runtime.topology import TOPICS

MESSAGE_OVERHEAD = 100_000
"""What a key, headers and a batch's framing may add to `kafka.max_message_size`."""

# Only closed segments are compacted or deleted.
_SMALL_SEGMENTS = {"segment.ms": 600_000, "segment.bytes": 16 << 20}
_TUNING = {
    Topic.JOBS: _SMALL_SEGMENTS,
    Topic.PROGRESS: _SMALL_SEGMENTS,
    Topic.FETCHED: {"segment.ms": 3_600_000, "segment.bytes": 64 << 20},
}
_DAILY_SEGMENTS = {"segment.ms": 86_400_000}


class TopicConfig(NamedTuple):
    required: dict[str, str]
    """A new topic is made with these."""
    chosen: dict[str, str]
    """Those of them that the user has set. They are applied to a topic that exists, too."""
    tuning: dict[str, str]
    """Wanted for a new topic, but a hosted service may refuse any of them."""


def largest_message(settings: Kafka) -> int:
    return settings.max_message_size + MESSAGE_OVERHEAD


def config_of(topic: Topic, settings: Kafka, partitions: int) -> TopicConfig:
    own, compacted = settings.topics.get(topic.value, TopicLimits()), TOPICS[topic].compacted
    if compacted and topic.value in settings.topics:
        raise InputError(f"kafka.topics: {topic} holds state and is compacted, so it takes no retention or size cap")
    if compacted:
        required = {"cleanup.policy": "compact", "delete.retention.ms": _millis(settings.tombstone_retention)}
        chosen = {"delete.retention.ms"} if "tombstone_retention" in settings.model_fields_set else set()
    else:
        retention = settings.retention if own.retention is None else own.retention
        required = {"cleanup.policy": "delete", "retention.ms": _millis(retention)}
        chosen = {"retention.ms"} if own.retention is not None or "retention" in settings.model_fields_set else set()
    if own.max_size is not None:
        required["retention.bytes"] = str(max(own.max_size // partitions, 1) if own.max_size else -1)
        chosen.add("retention.bytes")
    tuning = _TUNING.get(topic, _DAILY_SEGMENTS if compacted else {})
    if own.max_size:  # a partition can exceed its share by one segment
        size = min(own.max_size // partitions // 4, 64 << 20)
        # The broker refuses a batch that is larger than a segment.
        tuning = tuning | {"segment.bytes": max(size, 1 << 20, largest_message(settings))}
    return TopicConfig(
        required, {name: required[name] for name in chosen}, {name: str(value) for name, value in tuning.items()}
    )


def _millis(seconds: float) -> str:
    return str(max(int(seconds * 1000), -1))
