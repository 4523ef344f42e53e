"""The requests that have been handed out and not yet answered."""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from hostwise_core.store import TEXT, Store


@dataclass(slots=True)
class Loan:
    job: str
    lane: str
    sent_at: float
    skipped: bool = False
    """Answered by the frontier itself, so it costs its host nothing."""


class Credit:
    def __init__(self, store: Store) -> None:
        self._table = store.table("loans", TEXT)
        self.loans: dict[str, Loan] = {}  # oldest first
        self.by_job: Counter[str] = Counter()
        self.by_lane: Counter[str] = Counter()
        for key, lane in self._table.scan():
            self._note(key, Loan(lane.partition("\t")[0], lane, sent_at=0))  # overdue, so it is sent again

    def lend(self, key: str, loan: Loan) -> None:
        self._table.put(key, loan.lane)
        self._note(key, loan)

    def _note(self, key: str, loan: Loan) -> None:
        self.loans[key] = loan
        self.by_job[loan.job] += 1
        if not loan.skipped:
            self.by_lane[loan.lane] += 1

    def repay(self, key: str) -> Loan | None:
        loan = self.loans.pop(key, None)
        if loan:
            self._table.delete(key)
            _lower(self.by_job, loan.job)
            if not loan.skipped:
                _lower(self.by_lane, loan.lane)
        return loan

    def sent_before(self, time: float) -> list[str]:
        return [key for key, _ in takewhile(lambda entry: entry[1].sent_at < time, self.loans.items())]


def _lower(counts: Counter[str], name: str) -> None:
    if counts[name] > 1:
        counts[name] -= 1
    else:
        del counts[name]
