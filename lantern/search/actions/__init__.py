"""What can be typed: the things in reach, and the commands that the grammar makes of them."""
