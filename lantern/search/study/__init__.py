"""What a caller can ask of the search: what it has found, and to try an idea."""
