"""The HTTP client: sends a request, and captures it and its reply as they were sent."""

from hostwise_fetcher.transports.http.client import WebClient
from hostwise_fetcher.transports.http.request import Request
from hostwise_fetcher.transports.http.session import Session

__all__ = ["Request", "Session", "WebClient"]
