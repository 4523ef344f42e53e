"""The only writer of URL state."""
