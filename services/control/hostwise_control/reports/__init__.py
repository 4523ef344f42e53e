"""What a crawl got and missed, for people to read."""
