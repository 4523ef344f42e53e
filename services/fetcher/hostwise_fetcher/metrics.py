"""The fetcher's metrics."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

_REQUESTS = Counter("hostwise_fetcher_requests", "Requests for URLs, by the reply's class or `error`.", ["result"])
_ROBOTS = Counter("hostwise_fetcher_robots_fetches", "Requests for robots.txt, likewise.", ["result"])
BYTES = Counter("hostwise_fetcher_received_bytes", "Bytes of replies, as they were sent.")
DOWNLOAD = Histogram(
    "hostwise_fetcher_download_seconds",
    "From the start of a request to the end of its reply.",
    buckets=(0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120),
)
QUEUE_WAIT = Histogram(
    "hostwise_fetcher_queue_wait_seconds",
    "From a request's arrival in the fetcher to its start.",
    buckets=(0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
ACTIVE = Gauge("hostwise_fetcher_active_requests", "Requests under way.")
MAX_ACTIVE = Gauge("hostwise_fetcher_max_requests", "The setting fetcher.concurrency.")
WAITING = Gauge("hostwise_fetcher_waiting_requests", "Requests that wait for their queue's clock.")
QUEUES = Gauge("hostwise_fetcher_queues", "Politeness queues in memory.")


@cache
def requests(status: int | None, *, robots: bool = False) -> Counter:
    return (_ROBOTS if robots else _REQUESTS).labels("error" if status is None else f"{status // 100}xx")


for _status in (None, 200, 300, 400, 500):  # so that rates count from the first request
    requests(_status)
    requests(_status, robots=True)
