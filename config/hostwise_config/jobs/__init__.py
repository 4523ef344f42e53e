"""Job files and seed lists, from what people write to what the services use."""
