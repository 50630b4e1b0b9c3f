"""What keeps programs written for an earlier release working."""
