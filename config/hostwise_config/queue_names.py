"""The key of the `urls` topic."""

from hostwise_config.settings.crawling import Politeness
from hostwise_core.urls import registered_domain


def queue_name(host: str, politeness: Politeness) -> str:
    """In IP mode this is the host too: the fetcher that gets it resolves the name and passes the request on."""
    return registered_domain(host) if politeness.queue_mode == "domain" else host
