"""The referee for any submission: trials, audit, statistics and reports."""
