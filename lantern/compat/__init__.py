"""What keeps programs written for an earlier release working. Lantern itself uses none of it."""
