"""Creates the topics, and checks them when a service or a command starts."""

import logging
from contextlib import closing
from itertools import islice

from hostwise_config.settings import Settings
from hostwise_core import keys
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.admin import Admin, RefusedError
from hostwise_runtime.kafka.clients import Clients, CommandTimeout
from hostwise_runtime.kafka.job_feed import check_cluster
from hostwise_runtime.kafka.publisher import Publisher
from hostwise_runtime.kafka.reader import BEGINNING, Reader, decoded
from hostwise_runtime.kafka.topic_configs import config_of, largest_message
from hostwise_runtime.topology import TOPICS
from hostwise_schemas.jobs import Cluster

log = logging.getLogger(__name__)


def create_topics(settings: Settings) -> None:
    """`hostwise topics create`. It also applies to existing topics the limits that the settings name."""
    topics = _Topics(settings)
    changes = [f"Created {', '.join(created)}."] if (created := topics.create_missing()) else []
    changes += topics.apply_limits()
    topics.check()
    if topics.cluster is None:
        publisher = Publisher(topics.clients, CommandTimeout(settings.kafka).expired)
        cluster = Cluster(serial=0, partitions=settings.kafka.partitions, queue_mode=settings.politeness.queue_mode)
        publisher.send(Topic.JOBS, keys.CLUSTER, cluster)
        publisher.flush()
    log.info("%s", " ".join(changes) or "The topics exist, and match the settings.")


def deployed_settings(settings: Settings) -> Settings:
    """Checks the topics, and returns the settings with the partition count that the deployment was made with."""
    topics = _Topics(settings)
    if missing := [name for topic, name in topics.clients.names.items() if topic not in topics.counts]:
        if topics.cluster is None:
            raise HostwiseError(f"the topics {', '.join(missing)} do not exist. Run `hostwise topics create`")
        if added := [topic for topic in Topic if topic not in topics.counts and topic not in _FIRST_RELEASE]:
            log.info("Created %s, which this version adds.", ", ".join(topics.create_missing(added)))
        if lost := [name for topic, name in topics.clients.names.items() if topic not in topics.counts]:
            raise HostwiseError(f"the topics {', '.join(lost)} have been deleted. Run `hostwise topics create`")
    topics.check()
    return topics.settings


# Every deployment has had these. If one is missing then data has been lost, and a person should know.
_FIRST_RELEASE = ("seeds", "status", "crawldb", "urls", "fetched", "documents", "jobs", "progress", "dead-letters")


class _Topics:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.clients = settings, Clients(settings.kafka, "topics")
        self._admin = Admin(self.clients)
        self.counts = self._admin.partition_counts()
        self.cluster = self._read_cluster() if Topic.JOBS in self.counts else None
        if self.cluster and (made_with := self.cluster.partitions) != settings.kafka.partitions:
            if "partitions" in settings.kafka.model_fields_set:
                log.warning(
                    "kafka.partitions is %d, but the %d that the topics were made with stays in use. "
                    "See 'Growing a deployment' in docs/kafka.md",
                    settings.kafka.partitions,
                    made_with,
                )
            kafka = settings.kafka.model_copy(update={"partitions": made_with})
            self.settings = settings.model_copy(update={"kafka": kafka})
        if self.cluster:
            check_cluster(self.cluster, self.settings)

    def _read_cluster(self) -> Cluster | None:
        with closing(Reader(self.clients, "control")) as reader:
            entries = (entry for entry in reader.scan({(Topic.JOBS, 0): BEGINNING}) if entry.name == keys.CLUSTER)
            _, found = next(decoded(islice(entries, 1)), (None, None))
        return found if isinstance(found, Cluster) else None

    def create_missing(self, topics: list[Topic] | None = None) -> list[str]:
        """Returns their names."""
        self._check_partitions()
        kafka, missing = self.settings.kafka, [topic for topic in topics or Topic if topic not in self.counts]
        counts = {t: kafka.partitions if TOPICS[t].partitions == "fixed" or t is Topic.SEEDS else 1 for t in missing}
        configs = {topic: config_of(topic, kafka, counts[topic]) for topic in missing}
        tuned = {topic: (counts[topic], config.required | config.tuning) for topic, config in configs.items()}
        refused = self._admin.create(tuned)
        if failed := self._admin.create({topic: (counts[topic], configs[topic].required) for topic in refused}):
            topic, cause = next(iter(failed.items()))
            raise HostwiseError(f"cannot create the topic {self.clients.names[topic]}: {cause}")
        self.counts = self._admin.wait_for_topics(missing)
        for topic in refused:
            for name, value in configs[topic].tuning.items():
                self._tune(topic, name, value)
        self._allow_largest_message(missing)
        return [self.clients.names[topic] for topic in missing]

    def apply_limits(self) -> list[str]:
        """Returns what was changed. What the settings do not name is left as whoever runs the broker has set it."""
        wanted = {topic: config_of(topic, self.settings.kafka, self._used_partitions(topic)) for topic in Topic}
        changes = self._allow_largest_message(list(Topic))
        for topic, now in self._admin.configs(Topic).items():
            config = wanted[topic]
            changes += self._change(topic, {key: new for key, new in config.chosen.items() if now.get(key) != new})
            if int(config.chosen.get("retention.bytes", -1)) > 0:  # only closed segments count towards the cap
                size = config.tuning["segment.bytes"]
                if not largest_message(self.settings.kafka) <= int(now.get("segment.bytes", size)) <= int(size):
                    changes += self._tune(topic, "segment.bytes", size)
        return changes

    def _tune(self, topic: Topic, name: str, value: str) -> list[str]:
        try:
            self._admin.alter(topic, {name: value})
        except RefusedError as error:
            log.info("The broker keeps its own %s for %s: %s", name, self.clients.names[topic], error)
            return []
        return [f"Set {name}={value} on {self.clients.names[topic]}."]

    def _used_partitions(self, topic: Topic) -> int:
        return self.settings.kafka.partitions if TOPICS[topic].partitions == "fixed" else self.counts[topic]

    def _allow_largest_message(self, topics: list[Topic]) -> list[str]:
        limit = {"max.message.bytes": str(largest_message(self.settings.kafka))}
        too_small = [topic for topic, config in self._admin.configs(topics).items() if self._too_small(config)]
        return [change for topic in too_small for change in self._change(topic, limit)]

    def _too_small(self, config: dict[str, str]) -> bool:
        needed = largest_message(self.settings.kafka)
        return int(config.get("max.message.bytes", needed)) < needed

    def _change(self, topic: Topic, values: dict[str, str]) -> list[str]:
        if not values:
            return []
        pairs = ", ".join(f"{name}={value}" for name, value in sorted(values.items()))
        what = f"{pairs} on {self.clients.names[topic]}"
        try:
            self._admin.alter(topic, values)
        except RefusedError as error:
            raise HostwiseError(f"cannot set {what}: {error}") from None
        return [f"Set {what}."]

    def check(self) -> None:
        """The topics may have been made, or changed, by someone else."""
        self._check_partitions()
        configs = self._admin.configs(Topic)
        for topic, name in self.clients.names.items():
            config, compacted = configs.get(topic), TOPICS[topic].compacted
            if config is None:
                if compacted:
                    log.warning("cannot read the settings of %s. It must have cleanup.policy=compact", name)
            elif compacted and (policy := config.get("cleanup.policy", "compact")) != "compact":
                raise InputError(f"the topic {name} has cleanup.policy={policy}, and needs compact")
            elif topic is not Topic.SEEDS and self._too_small(config):
                raise InputError(
                    f"the topic {name} has max.message.bytes={config['max.message.bytes']}, and kafka.max_message_size "
                    f"needs {largest_message(self.settings.kafka)}. Run `hostwise topics create`, or lower the setting"
                )

    def _check_partitions(self) -> None:
        """Partitions beyond the count do no harm: nothing is written to them."""
        wanted = self.settings.kafka.partitions
        for topic, count in self.counts.items():
            if TOPICS[topic].partitions == "fixed" and count < wanted:
                name = self.clients.names[topic]
                raise InputError(f"the topic {name} has {count} partitions, and kafka.partitions needs {wanted}")
