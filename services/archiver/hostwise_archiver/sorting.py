"""Sorts any number of lines in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from heapq import merge
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

_MAX_RUNS = 64


def sorted_lines(lines: Iterable[bytes], scratch: Path, run_size: int = 8 << 20) -> Iterator[bytes]:
    """In byte order. Each line ends in a newline. Sorted runs wait in nameless files in `scratch`."""
    with ExitStack() as stack:

        def spill(ordered: Iterable[bytes]) -> IO[bytes]:
            run = stack.enter_context(TemporaryFile(dir=scratch))
            run.writelines(ordered)
            run.seek(0)
            return run

        runs: list[IO[bytes]] = []
        batch, size = [], 0
        for line in lines:
            batch.append(line)
            if (size := size + len(line)) >= run_size:
                runs.append(spill(sorted(batch)))
                batch, size = [], 0
            if len(runs) == _MAX_RUNS:
                merged = spill(merge(*runs))
                for run in runs:
                    run.close()
                runs = [merged]
        yield from merge(sorted(batch), *runs)
