"""robots.txt: its rules, and the cache of them."""
