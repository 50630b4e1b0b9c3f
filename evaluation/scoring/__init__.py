"""Judging trials: the referee, and means with intervals."""
