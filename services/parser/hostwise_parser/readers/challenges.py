"""For the HTML reader. The fetcher recognises challenges too, so the rules are in core."""

from hostwise_core.content.challenges import firewall_in_page

__all__ = ["firewall_in_page"]
