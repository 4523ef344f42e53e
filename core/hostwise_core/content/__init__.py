"""What the bytes of a reply are: their coding, type and charset. Pure functions that accept any input."""
