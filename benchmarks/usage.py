"""What a process and its descendants cost, read from Linux's /proc."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

CORES = sorted(os.sched_getaffinity(0))
ONE_CORE, SERVER_CORE = CORES[:1], CORES[-1:]
_TICKS = os.sysconf("SC_CLK_TCK")
_SAMPLE_EVERY = 0.2


class Failed(Exception):
    """A measure whose figures would mean nothing."""


@contextmanager
def pinned(cores: Sequence[int]) -> Iterator[None]:
    """Processes started inside stay on these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def disk_bytes(folder: Path, pattern: str = "**/*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


class Tree:
    """The running totals of one process and its descendants, as of the last `sample`."""

    def __init__(self, pid: int) -> None:
        self._root = pid
        self._ticks: dict[int, int] = {}
        self._peaks: dict[int, int] = {}
        self._reaped_ticks = 0

    @property
    def cpu(self) -> float:
        """Seconds. The kernel's count misses children that nobody waited for, and the samples miss brief ones."""
        own = self._ticks.get(self._root, 0)
        return (own + max(self._reaped_ticks, sum(self._ticks.values()) - own)) / _TICKS

    @property
    def megabytes(self) -> float:
        """The sum of each process's peak resident memory."""
        return sum(self._peaks.values()) / 1024

    def sample(self) -> Self:
        stats = _process_stats()
        family = [self._root] if self._root in stats else []
        for pid in family:
            family += [child for child, fields in stats.items() if int(fields[1]) == pid]
            user, system, reaped_user, reaped_system = map(int, stats[pid][11:15])
            self._ticks[pid] = user + system
            if pid == self._root:
                self._reaped_ticks = reaped_user + reaped_system
            with suppress(OSError, IndexError):  # it has just ended
                self._peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        return self


def _process_stats() -> dict[int, list[bytes]]:
    """The fields of /proc/PID/stat that follow the command's name."""
    stats = {}
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with suppress(OSError):
                stats[int(entry.name)] = (entry / "stat").read_bytes().rpartition(b")")[2].split()
    return {pid: fields for pid, fields in stats.items() if fields}


class Watched(Tree):
    """A command, measured from before it starts. Leaving the `with` block ends whatever is left of it."""

    def __init__(
        self, command: Sequence[object], folder: Path, cores: Sequence[int] = ONE_CORE, env: Mapping[str, str] = {}
    ) -> None:
        self._log = folder / "output.log"
        with self._log.open("wb") as log, pinned(cores):
            self.started = time.monotonic()
            self._process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        super().__init__(self._process.pid)
        self.seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._root, signal.SIGKILL)
        self._process.wait()

    def wait(self, limit: float, *, until: Callable[[], bool] = lambda: False, status: int = 0) -> bool:
        """Whether it ended, or the condition came true, within the limit."""
        deadline, next_sample = time.monotonic() + limit, 0.0
        # It is left unreaped, so that its last CPU figures can still be read.
        while not (end := os.waitid(os.P_PID, self._root, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            if (now := time.monotonic()) >= next_sample:
                self.sample()
                self.seconds, next_sample = now - self.started, now + _SAMPLE_EVERY
                if (met := until()) or now > deadline:
                    return met
            time.sleep(0.005)
        self.seconds = time.monotonic() - self.started
        self.sample()
        if end.si_status != status:
            raise Failed(f"exit status {end.si_status}: {self._log.read_text(errors='replace')[-1500:]}")
        return True

    def interrupt(self) -> None:
        os.kill(self._root, signal.SIGTERM)
        if not self.wait(120, status=128 + signal.SIGTERM):
            raise Failed("it did not stop on SIGTERM")
