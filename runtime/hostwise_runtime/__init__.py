"""The two ways to run the services: embedded in one process, or on Kafka."""
