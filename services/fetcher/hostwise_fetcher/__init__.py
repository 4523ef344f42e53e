"""Fetches URLs, each when its queue's clock allows."""
