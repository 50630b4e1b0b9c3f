"""What to run: submissions, games and seeds, spelled out as jobs."""
