"""The legwork for a caller's ideas: fetching what they name, walking there, and rewording."""
