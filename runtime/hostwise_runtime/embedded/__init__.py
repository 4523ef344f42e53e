"""Runs all six services in one process, with no broker."""
