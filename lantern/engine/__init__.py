"""Story files, Z-machine memory and the emulator process. No other layer imports Jericho."""
