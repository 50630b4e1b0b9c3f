"""The evaluator: it plays seeded trials of any course submission, and referees each one."""
