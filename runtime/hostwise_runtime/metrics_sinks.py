"""Writes the process's metrics to the metrics sinks."""

import logging
import threading
import time

from hostwise_config.plugin_loading import close_plugins, load_plugins
from hostwise_config.settings import Settings
from hostwise_core.plugins.base import MetricsSink, Sample

log = logging.getLogger(__name__)

_STOP_TIMEOUT = 5


class SinkRunner:
    """Sinks run on one thread of their own, so that a slow one never holds up the crawl."""

    def __init__(self, settings: Settings) -> None:
        self._sinks = load_plugins(settings.plugins.metrics_sinks, MetricsSink, "plugins.metrics_sinks")  # type: ignore[type-abstract]
        self._interval = min(settings.metrics.interval, threading.TIMEOUT_MAX)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        if self._sinks and not self._thread:
            self._thread = threading.Thread(target=self._run, name="metrics-sinks", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        """Writes once more and closes the sinks. Safe to repeat."""
        self._stopping.set()
        self.start()
        if self._thread:
            self._thread.join(_STOP_TIMEOUT)
            if self._thread.is_alive():
                log.warning("A metrics sink is still busy after %d s, and is left behind", _STOP_TIMEOUT)

    def _run(self) -> None:
        while not self._stopping.wait(self._interval):
            self._write()
        self._write()
        close_plugins(self._sinks)

    def _write(self) -> None:
        try:
            at, samples = time.time(), _samples()
        except Exception:
            log.exception("Metrics could not be collected")
            return
        for sink in self._sinks:
            try:
                sink.write(at, samples)
            except Exception:
                log.exception("%s failed to write", type(sink).__name__)


def _samples() -> tuple[Sample, ...]:
    from prometheus_client import REGISTRY

    return tuple(
        Sample(sample.name, sample.labels, sample.value)
        for family in REGISTRY.collect()
        if family.name.startswith("hostwise_")
        for sample in family.samples
        if sample.name != f"{family.name}_created"
    )
