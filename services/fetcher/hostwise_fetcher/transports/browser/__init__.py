"""Rendering in Chromium, with every request answered by the fetcher's own HTTP client.

Playwright and yt-dlp are optional and slow to import, so they are imported on first use.
"""

from hostwise_fetcher.transports.browser.chromium import check_browser
from hostwise_fetcher.transports.browser.renderer import Renderer
from hostwise_fetcher.transports.browser.visit import Rendering, Visit

__all__ = ["Renderer", "Rendering", "Visit", "check_browser"]
