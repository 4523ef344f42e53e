"""Brokers, servers and programs that tests, benchmarks and scripts share."""
