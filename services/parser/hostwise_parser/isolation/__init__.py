"""Reads files and costly pages in child processes, so that a hang or a crash costs that one reply."""

import logging
import mmap
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hostwise_parser.readers import Reading, ReadOptions
from hostwise_parser.readers.media_types import media_type_of
from hostwise_schemas.reasons import Reason

log = logging.getLogger(__name__)

# Native libraries would otherwise reserve memory for a thread on every core.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
OUT_OF_MEMORY = 86
"""The child's exit status."""
_CHECK_MEMORY_EVERY = 0.01
_IDLE_SHARE = 0.25  # of `max_memory`, which a child may keep between replies


class ReaderProcess:
    """One child process, started when it is needed. Only one thread at a time may call `read`."""

    def __init__(self, timeout: float, max_memory: int, gives_way_to: "ReaderProcess | None" = None) -> None:
        """If its child and that of `gives_way_to` together pass `max_memory`, this one stops and tries again later."""
        self._timeout, self._max_memory, self._other = timeout, max_memory, gives_way_to
        self._idle = threading.Event()
        self._idle.set()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = threading.Event()

    def read(self, url: str, headers: Mapping[str, str], data: bytes, options: ReadOptions) -> Reading:
        """Raises RuntimeError once it is closed."""
        self._idle.clear()
        try:
            return self._read(url, headers, data, options._replace(isolated=True))
        finally:
            if self._process and self.memory() > self._max_memory * _IDLE_SHARE:
                self._kill(self._process)
            self._idle.set()

    def memory(self) -> int:
        """The child's resident bytes. Like the limit itself, this works only on Linux."""
        if process := self._process:
            with suppress(OSError):
                return int(Path(f"/proc/{process.pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
        return 0

    def _read(self, url: str, headers: Mapping[str, str], data: bytes, options: ReadOptions) -> Reading:
        answer = self._ask(url, headers, data, options)
        if isinstance(answer, Reading):
            return answer
        media_type = media_type_of(url, headers, data)
        if answer in (-signal.SIGKILL, -signal.SIGTERM):  # the kill came from outside
            answer = self._ask(url, headers, data, options)
        elif media_type.endswith(("html", "html+xml", "svg+xml")):
            answer = self._ask(url, headers, data, options._replace(flatten=True))
        if isinstance(answer, Reading):
            return answer
        reading = Reading("other", media_type)
        reading.note_problem(*self._cause(answer))
        return reading

    def _cause(self, status: int) -> tuple[Reason, str]:
        if status == -signal.SIGALRM:
            return Reason.TOO_SLOW_TO_PARSE, f"it was not read within parser.timeout ({self._timeout:g} s)"
        if status == OUT_OF_MEMORY:
            return Reason.TOO_LARGE_TO_PARSE, "reading it takes more than parser.max_memory"
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Reason.READER_FAILED, f"its reader crashed, or needed more than parser.max_memory ({ending})"

    def _ask(self, url: str, headers: Mapping[str, str], data: bytes, options: ReadOptions) -> Reading | int:
        """The reading, or the exit status of a child that died."""
        try:
            while True:
                process = self._running()
                assert process.stdin and process.stdout
                pickle.dump((url, dict(headers), data, options), process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                if not self._gave_way(process):
                    break
            reading, is_last = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = self._reap(process)
            if self._closed.is_set():
                raise RuntimeError("the reader process was closed") from None
            return status
        if is_last:
            self._reap(process)
        assert isinstance(reading, Reading)
        return reading

    def _gave_way(self, process: "subprocess.Popen[bytes]") -> bool:
        """Waits for the child's answer. Returns True if the child had to be ended to free memory for the other one."""
        if (other := self._other) is None:
            return False
        assert process.stdout
        answer = select.poll()
        answer.register(process.stdout, select.POLLIN)
        while not answer.poll(_CHECK_MEMORY_EVERY * 1000):
            if not other._idle.is_set() and self.memory() + other.memory() > self._max_memory:
                self._kill(process)
                while not (other._idle.wait(0.1) or self._closed.is_set()):
                    pass
                return True
        return False

    def _kill(self, process: "subprocess.Popen[bytes]") -> None:
        process.kill()
        self._reap(process)

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._process is not None and self._process.poll() is not None:
            self._reap(self._process)
        while self._process is None and not self._closed.is_set():
            try:
                self._process = subprocess.Popen(
                    (sys.executable, "-P", "-m", f"{__name__}.child", str(self._timeout), str(self._max_memory)),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                    process_group=0,  # Ctrl-C must not reach it, since the crawl still has to drain
                )
            except OSError as error:  # a lack of descriptors or memory is ours, and must not cost the reply
                log.warning("cannot start a process to read in, and will try again: %s", error)
                self._closed.wait(5)
        if self._process is None:
            raise RuntimeError("the reader process was closed")
        return self._process

    def _reap(self, process: "subprocess.Popen[bytes]") -> int:
        self._process = None
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
        return process.wait()

    def interrupt(self) -> None:
        """Ends a `read` that is under way in another thread, and refuses any more."""
        self._closed.set()
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.interrupt()
        if self._process:
            self._reap(self._process)
