"""Finding what exists and what opens what: lines of play on which the skills' commands are tried."""
