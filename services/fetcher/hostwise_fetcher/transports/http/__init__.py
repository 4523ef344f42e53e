"""The HTTP client: one request at a time, sent once, and captured as it crossed the wire."""

from hostwise_fetcher.transports.http.client import WebClient
from hostwise_fetcher.transports.http.session import Session

__all__ = ["Session", "WebClient"]
