"""`hostwise run`: one thread for each service named."""

import logging
import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait
from functools import partial
from importlib import import_module

from hostwise_config.plugin_loading import closed_on_failure
from hostwise_config.settings import Settings
from hostwise_core.errors import HostwiseError, InputError
from hostwise_core.version import __version__
from hostwise_runtime.daemon_threads import in_daemon_thread
from hostwise_runtime.kafka.runner import Runner
from hostwise_runtime.kafka.topics import deployed_settings
from hostwise_runtime.metrics_sinks import SinkRunner
from hostwise_runtime.probes import serve_probes
from hostwise_runtime.topology import SERVICES
from hostwise_runtime.tuning import tune_process

log = logging.getLogger(__name__)

_METRICS_PORT = 9464
_EXIT_WITHIN = 9


@closed_on_failure()
def run_services(names: Sequence[str], settings: Settings) -> None:
    if unknown := [name for name in names if name not in (*SERVICES, "all")]:
        raise InputError(f"there is no service {unknown[0]!r}. Choose from {', '.join(SERVICES)} and all")
    stop, failures = threading.Event(), list[BaseException]()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    sinks = SinkRunner(settings)
    runners = [_runner(name, settings, stop) for name in SERVICES if name in names or "all" in names]
    if port := _METRICS_PORT if settings.metrics.port is None else settings.metrics.port:
        serve_probes(settings.metrics.address or "", port, [runner.health for runner in runners])
    # In a thread, because the client does not return for a signal.
    check = in_daemon_thread("start", partial(deployed_settings, settings))
    while not check.done():
        wait([check], 0.05)
        if stop.is_set():
            os._exit(0)
    deployed = check.result()

    def serve(runner: Runner) -> None:
        try:
            runner.run(deployed)
        except BaseException as error:
            failures.append(error)
        finally:
            stop.set()

    log.info("hostwise %s runs %s", __version__, ", ".join(runner.service for runner in runners))
    tune_process()
    sinks.start()
    running = [in_daemon_thread(runner.service, partial(serve, runner)) for runner in runners]
    while not stop.wait(1):  # a signal that another thread receives does not end an endless wait
        pass
    in_daemon_thread("deadline", partial(_exit_in_time, failures))
    wait(running)
    sinks.stop()
    if failures:
        raise failures[0]


def _exit_in_time(failures: list[BaseException]) -> None:
    """A client that cannot reach its broker or store does not return. Stopping here is as safe as a crash."""
    time.sleep(_EXIT_WITHIN)
    if failures:
        log.error("%s", failures[0])
    log.warning("stopped without a full drain")
    os._exit(HostwiseError.exit_status if failures else 0)


def _runner(name: str, settings: Settings, stop: threading.Event) -> Runner:
    """Imports only the service that is asked for."""
    module = import_module(f"hostwise_runtime.kafka.runners.{name}")
    runner: Runner = getattr(module, f"{name.title()}Runner")(settings, stop)
    return runner
