"""The policy that treats the model as one sensor among four."""

from lantern.policies.bayes.policy import Bayes

__all__ = ["Bayes"]
