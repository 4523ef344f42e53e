"""Moves a job between deployments, by way of an export file."""
