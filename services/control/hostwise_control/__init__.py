"""Runs jobs: intake, limits, claims, completion and the API."""
