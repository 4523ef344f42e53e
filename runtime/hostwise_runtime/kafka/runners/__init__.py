"""What each service needs from Kafka beyond the shared loop."""
