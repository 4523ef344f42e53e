"""Makes Kafka clients from the settings."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from hostwise_config.settings.cluster import Kafka
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.topics import Topic
from hostwise_runtime.kafka.tokens import Token, token_source

log = logging.getLogger(__name__)

C = TypeVar("C")

_COMPLAIN_EVERY = 30


class BusError(HostwiseError):
    """A call to the broker failed. A service connects afresh and carries on from its last commit."""


@contextmanager
def kafka_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise BusError(f"Kafka failed while {doing}: {describe(error)}") from error
    except SystemError as error:
        # The client can lose a fatal error, or run callbacks while it is pending. Python then raises this instead.
        if not _is_from_the_client(error):
            raise
        raise BusError(f"Kafka failed while {doing}: the client stopped, as it does when it is fenced") from error


def _is_from_the_client(error: BaseException | None) -> bool:
    while isinstance(error, SystemError) and "cimpl." not in str(error):
        error = error.__cause__
    return isinstance(error, SystemError | KafkaException)


def describe(error: KafkaException) -> str:
    cause = error.args[0]
    return cause.str() if isinstance(cause, KafkaError) else str(cause)


class CommandTimeout:
    """How long a command waits for the broker, where a service would wait for ever."""

    def __init__(self, settings: Kafka) -> None:
        self._limit = 3 * settings.connect_timeout
        self.restart()

    def restart(self) -> None:
        self._started_at = time.monotonic()

    def expired(self) -> bool:
        return time.monotonic() - self._started_at > self._limit


class Clients:
    def __init__(self, settings: Kafka, name: str) -> None:
        self.settings, self._name = settings, name
        self.last_error: str | None = None
        self._token_error: str | None = None
        self.quiet = True
        """While it is, trouble is kept for one clear line rather than logged."""
        self._complained_at = -float(_COMPLAIN_EVERY)
        self.names = {topic: self.prefixed(topic) for topic in Topic}
        self.topics = {name: topic for topic, name in self.names.items()}

    def prefixed(self, name: str) -> str:
        return f"{self.settings.topic_prefix}.{name}"

    def no_answer(self) -> BusError:
        return BusError(f"Kafka does not answer: {self.last_error or 'timed out'}")

    def make(self, kind: Callable[[dict[str, Any]], C], tuning: dict[str, Any], essential: dict[str, Any]) -> C:
        """`kafka.properties` may replace the tuning, but not what the guarantees rest on."""
        settings = self.settings
        config: dict[str, Any] = {
            "bootstrap.servers": settings.bootstrap_servers,
            "client.id": f"hostwise-{self._name}",
            "security.protocol": settings.security_protocol,
            "retry.backoff.ms": 10,
            "reconnect.backoff.max.ms": 1000,
            "enable.metrics.push": False,
            "log_level": 0,
        }
        if settings.security_protocol.startswith("SASL"):
            config["sasl.mechanism"] = settings.sasl_mechanism.replace("AWS_MSK_IAM", "OAUTHBEARER")
            if config["sasl.mechanism"] == "OAUTHBEARER" and (source := token_source(settings)):
                config["oauth_cb"] = partial(self._token, source)
        password = settings.sasl_password and settings.sasl_password.get_secret_value()
        given = {
            "sasl.username": settings.sasl_username,
            "sasl.password": password,
            "ssl.ca.location": settings.ca_file,
        }
        config |= {name: str(value) for name, value in given.items() if value}
        config |= tuning | settings.properties | essential | {"error_cb": self._on_error, "logger": log}
        config.pop("group.instance.id", None)  # a static member would keep its partitions, and its place, while away
        if "transactional.id" not in essential:
            config.pop("transactional.id", None)
        try:
            return kind(config)
        except KafkaException as error:
            if self._token_error:
                raise BusError(self._token_error) from None
            raise InputError(f"the Kafka settings are wrong: {describe(error)}") from None

    def _token(self, source: Callable[[], Token], _: str) -> Token:
        try:
            token, self._token_error = source(), None
        except Exception as error:
            self.last_error = self._token_error = f"cannot get a token for Kafka: {error!r}"
            raise
        return token

    def _on_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN and self.last_error:
            return
        self.last_error = error.str()
        if not self.quiet and time.monotonic() - self._complained_at > _COMPLAIN_EVERY:
            self._complained_at = time.monotonic()
            log.warning("trouble with Kafka, still trying: %s", self.last_error)
