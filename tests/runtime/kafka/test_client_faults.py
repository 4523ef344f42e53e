"""What the Kafka client raises in place of a Kafka error."""

import pytest
from confluent_kafka import KafkaError, KafkaException

from hostwise_runtime.kafka.clients import BusError, kafka_errors


def test_a_fatal_error_that_the_client_loses_is_a_fault_of_the_bus():
    with pytest.raises(BusError, match="while producing"), kafka_errors("producing"):
        raise SystemError("<method 'flush' of 'cimpl.Producer' objects> returned NULL without setting an exception")


def test_so_is_one_that_is_still_pending_when_a_callback_runs():
    with pytest.raises(BusError, match="while producing"), kafka_errors("producing"):
        fenced = KafkaException(KafkaError(KafkaError._FENCED))
        raise SystemError("<built-in method __enter__> returned a result with an exception set") from fenced


def test_another_fault_of_the_interpreter_is_not_hidden():
    with pytest.raises(SystemError), kafka_errors("producing"):
        raise SystemError("bad argument to internal function")
