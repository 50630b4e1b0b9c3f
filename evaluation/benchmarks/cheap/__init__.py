"""A submission that costs next to nothing, so that a benchmark measures the evaluator."""
