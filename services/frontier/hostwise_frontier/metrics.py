"""The frontier's metrics."""

from collections.abc import Collection

from prometheus_client import Gauge

from hostwise_frontier.service import Frontier

_IN_FLIGHT = Gauge("hostwise_frontier_in_flight_urls", "URLs handed out and not yet answered.")
_READY_QUEUES = Gauge("hostwise_frontier_ready_queues", "Hosts, counted once per job, with URLs to hand out.")


def export(frontiers: Collection[Frontier]) -> None:
    _IN_FLIGHT.set(sum(frontier.in_flight for frontier in frontiers))
    _READY_QUEUES.set(sum(frontier.ready_queues for frontier in frontiers))
