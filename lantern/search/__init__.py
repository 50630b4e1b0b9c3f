"""Candidate commands, valid actions and rehearsal. All of it runs beside the emulator."""
