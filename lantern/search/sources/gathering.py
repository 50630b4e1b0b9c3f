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
    nouns = {it: finder.nouns_of(step.command) for it, step in pending.items() if it[0] != "loss"}
    target = {
        it: set(finder.objects_called(words[0])) for it, words in nouns.items() if len(words) == 1
    }
    order = {it: len(known.discoveries[it]) / 4 + rng.random() for it in pending}
    while pending and node.depth < longest and sandbox.is_within(float("inf")):
        sandbox.go(node.position)
        sandbox.work += 2 * len(pending)
        held, here, costs = set(sandbox.held()), node.position.place, []
        for it, step in pending.items():
            if not failures[it] and not held.isdisjoint(target.get(it, ())):
                costs.append((order[it], it, step._replace(place=0)))  # it can be done anywhere
                continue
            is_one_way = traveller.distance(step.to, here) >= FAR
            walk = traveller.distance(here, step.place) + (FAR / 2 if is_one_way else 0)
            costs.append((order[it] + walk + 12 * failures[it], it, step))
        _, discovery, step = min(costs)
        after = traveller.take(node, step)
        failures[discovery] += 1
        if after and traveller.has_made(after, discovery) and not after.position.over:
            node, failures[discovery] = after, _MOST_FAILURES
        if failures[discovery] == _MOST_FAILURES:
            del pending[discovery]
    return node
