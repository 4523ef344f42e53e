"""The Kafka adapter: the only code that uses the Kafka client."""
