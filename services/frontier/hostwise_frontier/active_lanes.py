"""The lanes that go before others for a while, so that their robots.txt and connections are used again."""

from itertools import takewhile

from hostwise_core.keys import LaneKey

_ACTIVE_FOR = 60


class ActiveLanes:
    """A lane's time starts at its first answer, since a busy fetcher may keep the first request waiting."""

    def __init__(self) -> None:
        self._unanswered: set[LaneKey] = set()
        self._until: dict[LaneKey, float] = {}  # soonest first

    def __contains__(self, lane: LaneKey) -> bool:
        return lane in self._until or lane in self._unanswered

    def add(self, lane: LaneKey) -> None:
        if lane not in self._until:
            self._unanswered.add(lane)

    def answered(self, lane: LaneKey, now: float) -> None:
        if lane in self._unanswered:
            self._unanswered.remove(lane)
            self._until[lane] = now + _ACTIVE_FOR

    def discard(self, lane: LaneKey) -> None:
        self._unanswered.discard(lane)
        self._until.pop(lane, None)

    def expire(self, now: float) -> None:
        for lane, _ in list(takewhile(lambda entry: entry[1] <= now, self._until.items())):
            del self._until[lane]
