"""Fetches URLs, keeping each host's delay."""
