"""The messages that services exchange, and the job file."""
