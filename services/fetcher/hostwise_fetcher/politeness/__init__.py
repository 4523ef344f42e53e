"""When a request may start: queues, delays and back-off."""
