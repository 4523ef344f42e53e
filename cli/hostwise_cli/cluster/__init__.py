"""Runs the services on Kafka."""
