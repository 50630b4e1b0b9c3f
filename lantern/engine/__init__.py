"""Story files, Z-machine memory and the emulator process. The only importer of Jericho."""
