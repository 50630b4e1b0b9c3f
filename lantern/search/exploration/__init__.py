"""Finding what exists and what opens what, by lines of play on which the skills try commands."""
