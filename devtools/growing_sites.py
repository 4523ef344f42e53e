"""Sites that last as long as a test needs, and what their logs say about the guarantees."""

import threading
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from devtools.crawlers import until
from devtools.web import Web, page

CLOCK_SLACK = 0.01
_DIGITS_TO_LETTERS = str.maketrans("/0123456789", "xabcdefghij")


class Audit(NamedTuple):
    lost: int
    too_soon: int
    repeated: int


def gaps(requests):
    """From the end of each reply to the next request."""
    ordered = sorted(requests, key=lambda request: request.start)
    return [later.start - (earlier.end or later.start) for earlier, later in pairwise(ordered)]


class GrowingSites(Web):
    """Each host is a tree that grows ahead of the crawl until `stop_growing`. A page never changes, and has one parent,
    so a lost link loses pages."""

    def __init__(self, hosts, ahead=6):
        super().__init__(self._respond, hosts)
        self.seeds = [f"{origin}/" for origin in self.origins]
        self._ahead, self._lock = ahead, threading.Lock()
        self._sizes = dict.fromkeys(self.addresses, 1)
        self._children = {address: {} for address in self.addresses}

    def _respond(self, request):
        if request.target == "/robots.txt":
            return None
        with self._lock:
            served, size = self._children[request.address], self._sizes[request.address]
            if request.target not in served:
                count = max(min(self._ahead - (size - len(served) - 1), 3), 0)
                served[request.target] = [f"/{number}" for number in range(size, size + count)]
                self._sizes[request.address] += count
        # A page that only repeated its address would bring no new content, and the site would be cut as a trap.
        word = request.target.translate(_DIGITS_TO_LETTERS)
        return page(*served[request.target], extra=f"{request.address}{request.target} {word}")

    def stop_growing(self):
        self._ahead = 0

    def wait_for_progress(self, pages=8, limit=90):
        """Until every host has served that many new pages. More than `ahead` of them take every service."""
        goals = {address: len(served) + pages for address, served in self._children.items()}
        until(lambda: all(len(self._children[each]) >= goals[each] for each in goals), "the crawl goes on", limit)

    def audit(self, crawler):
        wanted = {
            f"{origin}/{number or ''}"
            for origin, size in zip(self.origins, self._sizes.values(), strict=True)
            for number in range(size)
        }
        least = crawler.settings["politeness.delay"] - CLOCK_SLACK
        by_host = ([each for each in self.log if each.address == address] for address in self.addresses)
        asked = Counter((each.address, each.target) for each in self.log if each.target != "/robots.txt")
        return Audit(
            lost=len(wanted - (crawler.archived() & crawler.documents().keys())),
            too_soon=sum(gap < least for requests in by_host for gap in gaps(requests)),
            repeated=asked.total() - len(asked),
        )
