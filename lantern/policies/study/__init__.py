"""The study phase: the model thinks and plays in copies of the game, before any move is spent."""

from lantern.policies.study.phase import Study

__all__ = ["Study"]
