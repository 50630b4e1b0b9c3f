"""The course's commands for the evaluator, the benchmarks, and the published results."""
