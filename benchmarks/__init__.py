"""Speed and memory, measured against other crawlers on loopback. Run with `make bench`."""
