"""Runs as people see them: the terminal transcript, the map and the charts."""
