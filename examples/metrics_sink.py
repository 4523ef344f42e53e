"""A metrics sink that appends to a CSV file, which it holds open until `close`."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

from hostwise import MetricsSink, Sample


class Csv(MetricsSink):
    path: Path
    prefix: str = "hostwise_"

    _file: TextIO  # A name that starts with `_` is state, not a parameter.

    def model_post_init(self, context: Any) -> None:
        self._file = self.path.open("a", newline="")

    def write(self, at: float, samples: Sequence[Sample]) -> None:
        wanted = (sample for sample in samples if sample.name.startswith(self.prefix))
        csv.writer(self._file).writerows((at, sample.name, dict(sample.labels), sample.value) for sample in wanted)

    def close(self) -> None:
        self._file.close()
