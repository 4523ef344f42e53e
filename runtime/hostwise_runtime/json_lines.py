"""The built-in metrics sink."""

import json
import math
import os
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hostwise_core.plugins.base import MetricsSink, Sample


class JsonLines(MetricsSink):
    """Appends a line for each sample: `{"at", "process", "name", "labels", "value"}`, with `at` in Unix seconds."""

    path: Path = Path("metrics.jsonl")
    """The file. Several processes may share it, and it may be rotated at any time."""

    def model_post_init(self, context: Any) -> None:
        self.path = self.path.expanduser().absolute()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._append(b"")

    def write(self, at: float, samples: Sequence[Sample]) -> None:
        common = {"at": round(at, 3), "process": f"{socket.gethostname()}:{os.getpid()}"}
        rows = (
            common | {"name": sample.name, "labels": dict(sample.labels), "value": sample.value}
            for sample in samples
            if math.isfinite(sample.value)
        )
        self._append("".join(json.dumps(row) + "\n" for row in rows).encode())

    def _append(self, lines: bytes) -> None:
        with self.path.open("ab", buffering=0) as file:  # one write, so that processes do not interleave
            file.write(lines)
