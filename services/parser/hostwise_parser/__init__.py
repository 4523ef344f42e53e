"""Turns fetched bytes into links and documents."""
