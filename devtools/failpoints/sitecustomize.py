"""Puts a fault at an exact point in a service, where a signal from outside would hit it only by luck."""

import os
import pkgutil
import signal
import time


def freeze_before(name):
    """The process stops itself at the first call of that method."""
    kind, _, method = name.rpartition(".")
    owner = pkgutil.resolve_name(kind)
    original = getattr(owner, method)

    def freezing(*arguments, **options):
        setattr(owner, method, original)
        os.write(2, b'{"message": "freezing"}\n')
        signal.raise_signal(signal.SIGSTOP)
        return original(*arguments, **options)

    setattr(owner, method, freezing)


def delay_links(seconds):
    """Links take that long to reach the broker, as if their partition's leader were slow."""
    from hostwise_runtime.kafka.publisher import Publisher
    from hostwise_schemas.crawldb import Links

    send, flush, held = Publisher.send, Publisher.flush, []

    def holding(self, topic, key, message, partition=None):
        arguments = self, topic, key, message, partition
        held.append(arguments) if isinstance(message, Links) else send(*arguments)

    def flushing(self):
        if held:
            time.sleep(float(seconds))
        while held:
            send(*held.pop(0))
        flush(self)

    Publisher.send, Publisher.flush = holding, flushing


_fault, _, _argument = os.environ["FAILPOINT"].partition(" ")
{"freeze_before": freeze_before, "delay_links": delay_links}[_fault](_argument)
