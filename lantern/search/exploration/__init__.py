"""Finding what exists and what opens what, with no regard to the move limit."""
