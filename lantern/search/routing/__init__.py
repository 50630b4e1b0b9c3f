"""Turning what was found into the best route within the move limit."""
