"""A sweep's results as a terminal table, JSON, CSV and an HTML report."""
