"""The command's entry point, and how each way of ending becomes a message and an exit status."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress


def main() -> None:
    status = 1
    atexit.register(lambda: _before_teardown(status))  # the first to be registered is the last to run
    try:
        _run_and_report()
        status = 0
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(ending.code is not None)
        raise


def _before_teardown(status: int) -> None:
    """Skips Python's teardown if Kafka was used: the client's threads can call into Python meanwhile, and crash it."""
    gc.freeze()
    if "confluent_kafka" in sys.modules:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)


def _run_and_report() -> None:
    # Before any slow import, so that Ctrl-C never shows a traceback. A crawl and a service then take these over.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every installed package
    # Imports make many objects and no garbage. Scanning them, at the start and again at the exit, is wasted time.
    gc.set_threshold(50_000, 20, 100)

    import logging

    from hostwise_core.errors import HostwiseError
    from hostwise_runtime.logs import set_up_logging
    from hostwise_schemas import descriptions

    descriptions.wanted = False  # the commands that serve the API switch it on
    set_up_logging()
    try:
        _run()
    except HostwiseError as error:
        logging.getLogger(__name__).error("%s", error)
        sys.exit(error.exit_status)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try to flush it again
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has had what it wanted
            logging.getLogger(__name__).error("%s", error, exc_info=logging.getLogger().isEnabledFor(logging.DEBUG))
            sys.exit(1)


def _run() -> None:
    from hostwise_cli.commands import app

    try:
        app(prog_name="hostwise")
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # which typer counts as a failure
            raise ending.__context__ from None
        raise
    finally:
        sys.stdout.flush()
