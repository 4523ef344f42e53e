"""Which links a crawl follows."""
