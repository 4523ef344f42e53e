"""Which of a page's links are followed."""
