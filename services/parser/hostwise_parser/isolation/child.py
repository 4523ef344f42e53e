"""The child process. It enforces its own limits, so they hold even when its parent has been killed."""

import gc
import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from typing import BinaryIO

from hostwise_parser.isolation import OUT_OF_MEMORY
from hostwise_parser.readers import read

_MAX_IDLE_GROWTH = 100_000_000


def main(timeout: float, max_memory: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a reader prints must not get among the replies
    for timer_signal in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(timer_signal, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # it is lower already, or this is macOS
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory, max_memory))
    gc.freeze()
    gc.set_threshold(50_000)
    most = _peak_memory() + _MAX_IDLE_GROWTH
    try:
        while _answer(replies, timeout, most):
            pass
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        pass
    os._exit(0)


def _answer(replies: BinaryIO, timeout: float, most_memory: int) -> bool:
    """Returns whether to go on. A process that has grown ends, since it would not give that memory back."""
    request = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    reading = read(*request)
    signal.setitimer(signal.ITIMER_REAL, 0)
    is_last = _peak_memory() > most_memory
    pickle.dump((reading, is_last), replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
    return not is_last


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
