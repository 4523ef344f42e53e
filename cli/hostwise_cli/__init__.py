"""The `hostwise` command, and the only code that wires services together."""
