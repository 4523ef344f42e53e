"""The `hostwise` command, which reads arguments and prints."""
