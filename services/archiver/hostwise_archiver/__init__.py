"""Writes WARC, index and document files."""
