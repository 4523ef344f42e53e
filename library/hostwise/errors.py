"""The errors that `hostwise.crawl` raises."""

from hostwise_core.errors import HostwiseError, InputError

__all__ = ["HostwiseError", "InputError"]
