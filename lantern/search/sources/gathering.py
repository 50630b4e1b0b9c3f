"""A line that does nearly everything that is known to work, as a place to explore from.

The planner would get there by itself, but slowly, since it has to try every turning on the way.
"""

from random import Random

from lantern.search.actions.objects import ObjectFinder
from lantern.search.knowledge import Discovery, Knowledge
from lantern.search.simulation.positions import Node, Step
from lantern.search.simulation.sandbox import Sandbox
from lantern.search.travel import FAR, Traveller

_MOST_FAILURES = 3


def gather(
    sandbox: Sandbox,
    known: Knowledge,
    finder: ObjectFinder,
    traveller: Traveller,
    rng: Random,
    node: Node,
    longest: int,
) -> Node:
    """Go on from a node, always to the nearest deed, and through no one-way passage too soon."""
    shares = {"thing": rng.choice((1, 1, 0.7)), "reward": 0.9, "deed": rng.choice((1, 0.7, 0.4))}
    shares["loss"] = rng.choice((0, 0.3, 0.7))
    done = {step[:2] for step in node.line()}
    pending = {
        discovery: line[-1]
        for discovery, line in known.discoveries.items()
        if rng.random() < shares.get(discovery[0], 0) and line[-1][:2] not in done
    }
    failures = dict.fromkeys(pending, 0)
    named = {it: set(finder.objects_named_in(step.command)) for it, step in pending.items()}
    while pending and node.depth < longest and sandbox.is_within(float("inf")):
        sandbox.go(node.position)
        held, here = set(sandbox.held()), node.position.place

        def as_wanted(it: Discovery, held: set[int] = held) -> Step:
            """What is done to a thing that is carried can be done anywhere."""
            step = pending[it]
            is_portable = len(finder.nouns_of(step.command)) == 1 and named[it] & held
            return step._replace(place=0) if is_portable and it[0] != "loss" and not failures[it] else step

        def cost(it: Discovery, here: int = here) -> float:
            place = as_wanted(it).place or here
            is_one_way = (
                traveller.distance(pending[it].to, place) + traveller.distance(place, here) >= FAR
            )
            order = len(known.discoveries[it]) / 4 + 12 * failures[it] + rng.random()
            return traveller.distance(here, place) + order + (FAR / 2 if is_one_way else 0)

        sandbox.work += 4 * len(pending)
        discovery = min(pending, key=cost)
        after = traveller.take(node, as_wanted(discovery))
        failures[discovery] += 1
        if after and traveller.has_made(after, discovery) and not after.position.over:
            node, failures[discovery] = after, _MOST_FAILURES
        if failures[discovery] == _MOST_FAILURES:
            del pending[discovery]
    return node
