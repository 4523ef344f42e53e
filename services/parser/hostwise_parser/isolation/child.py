"""The child process. It enforces its own limits, so they hold even when its parent has been killed."""

import gc
import os
import pickle
import resource
import signal
import sys
import time
from contextlib import suppress
from typing import BinaryIO

from hostwise_parser.isolation import OUT_OF_MEMORY
from hostwise_parser.readers import read

_HEAVY_CPU_SECONDS = 1


def main(timeout: float, max_memory: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a reader prints must not get among the replies
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # it is lower already, or this is macOS
        resource.setrlimit(resource.RLIMIT_DATA, (max_memory, max_memory))
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        while _answer(replies, timeout):
            pass
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        pass
    os._exit(0)


def _answer(replies: BinaryIO, timeout: float) -> bool:
    """Returns whether to take another request. After heavy work the process ends, to free its memory."""
    request = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    started = time.process_time()
    reading = read(*request)
    signal.setitimer(signal.ITIMER_REAL, 0)
    is_last = time.process_time() - started > _HEAVY_CPU_SECONDS
    pickle.dump((reading, is_last), replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
    return not is_last


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
