"""What a model sees of the search, and how it tries its own ideas."""
