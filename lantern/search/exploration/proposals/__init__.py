"""Sources of commands to try in the position at hand."""
