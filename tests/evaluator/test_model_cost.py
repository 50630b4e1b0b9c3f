"""The cost benchmark's scripted model must be understood, or its figures are the explorer's."""

import asyncio

import pytest

from evaluation.benchmarks.model_cost import steps_of
from lantern.settings import Settings


@pytest.mark.parametrize("policy", ["react", "two-phase", "layered"])
def test_the_scripted_model_plays_every_move(policy):
    commands = ["north", "west", "open chest"]
    steps = asyncio.run(steps_of(Settings(lookahead="peek"), policy, len(commands), commands))
    assert [(step.by, step.action) for step in steps] == [("model", each) for each in commands]
