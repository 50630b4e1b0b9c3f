"""Scripts that stand in for a model, to measure whether good ideas turn into points."""
