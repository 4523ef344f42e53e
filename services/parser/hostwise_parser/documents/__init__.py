"""From a page to its document."""
