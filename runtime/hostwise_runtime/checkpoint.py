"""The order of a commit, for every service on both runtimes.

A crash repeats whatever came after the last recorded progress. So all the results of earlier input must be safe
before progress is recorded, and nothing that could not be repeated may happen until it has been.
"""

from collections.abc import Callable
from dataclasses import dataclass

Step = Callable[[], object]


def _nothing() -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A runtime fills in the steps that a service has. If one raises, the commit can be started again."""

    finish_input: Step = _nothing
    sync_output: Step = _nothing
    flush_messages: Step = _nothing
    record_progress: Callable[[], bool]
    after: Step = _nothing

    def commit(self) -> bool:
        """Returns False if progress could not be recorded, as when a partition has a new owner."""
        # 1. Handle the input that the recorded progress is going to cover.
        self.finish_input()
        # 2. Make files and other output durable.
        self.sync_output()
        # 3. Wait until the broker has the messages that were sent.
        self.flush_messages()
        # 4. The commit itself. Embedded it writes the store, and on Kafka the input's offsets.
        if not self.record_progress():
            return False
        # 5. What must not run ahead of the commit: updating caches, naming files, and answering callers and markers.
        self.after()
        return True
