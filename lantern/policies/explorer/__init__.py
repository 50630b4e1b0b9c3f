"""The policy that needs no model."""

from lantern.policies.explorer.policy import Explorer

__all__ = ["Explorer"]
