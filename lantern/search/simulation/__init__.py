"""Playing in a fork: positions, and what a command changed."""
