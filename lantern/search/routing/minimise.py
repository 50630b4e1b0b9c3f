"""Routing, part two: boiling a long trail down to the stops that its reward needs."""

from collections.abc import Callable, Container
from contextlib import suppress

from lantern.search.routing.executor import Execution, Executor
from lantern.search.simulation.delta_tables import Table
from lantern.search.simulation.sandbox import OutOfWorkError
from lantern.search.state.knowledge import Knowledge
from lantern.search.state.plans import (
    Plan,
    Reward,
    Stop,
    is_related,
    verbatim,
    visit,
    without_travel,
)


def distil(executor: Executor, known: Knowledge, trail: Plan, reward: Reward) -> Execution | None:
    """The shortest run found that still earns a reward; None if the trail no longer does."""
    points, room, _ = reward

    def earns(run: Execution) -> bool:
        if points:
            return any(reward in step.rewards for step in run.steps)
        return any(s.position.place == room and not s.position.dark for s in run.steps[-1:])

    ending = () if points else (visit(room),)
    plan = without_travel(trail) + ending
    openers = {s.identity for way in trail for s in known.openers.get((way.place, way.command), ())}

    def likely(also: Callable[[Stop], bool], tail: int) -> Plan:
        """The stops that other rewards have needed, those that pass a test, and the last few."""
        head = plan[:-tail]
        kept = (s for s in head if s.identity in known.useful or is_related(s, plan[-1]) or also(s))
        return (*kept, *plan[-tail:])

    guesses = [
        likely(lambda stop: False, 1),
        likely(lambda stop: stop.identity in openers or stop.moves, 2),
        likely(lambda stop: stop.identity in openers or stop.moves or "take" in stop.command, 6),
        plan,
        trail + ending,
        verbatim(trail[:-1]) + trail[-1:] + ending,
    ]
    for guess in guesses:
        if earns(run := executor.play(guess)):
            return shrink(executor, run, earns)
    return None


def shrink(executor: Executor, run: Execution, good: Callable[[Execution], bool]) -> Execution:
    """Delete stops, many at a time and then fewer, while the run stays good and no longer."""
    with suppress(OutOfWorkError):
        size = max(1, len(run.plan) // 3)
        while True:
            before = len(run.plan)
            end = before
            while end > 0:
                start = max(0, end - size)
                shorter = executor.play(run.plan[:start] + run.plan[end:], run, len(run.steps) + 1)
                if len(shorter.steps) <= len(run.steps) and good(shorter):
                    run = shorter
                end = min(start, len(run.plan))
            if size == 1 and len(run.plan) > before - 2:
                break
            size = max(1, min(size // 2, len(run.plan) // 3))
    return run


def prune(
    executor: Executor, run: Execution, needed: Container[object], essential: Table[object, None]
) -> Execution:
    """Delete from a tour the stops that no recipe needs: all at once, or else half by half.

    One that proves to matter goes into `essential`, and is not in doubt again.
    """
    plan, score, gone = run.plan, executor.score(run), set[int]()
    first = {stop.identity: index for index, stop in reversed(list(enumerate(plan)))}
    doubtful = [
        index
        for index, stop in enumerate(plan)
        if stop.gain <= 0 and (stop.identity, first[stop.identity] == index) not in essential
        if stop.identity not in needed or first[stop.identity] != index
    ]
    groups = [doubtful] * bool(doubtful)
    with suppress(OutOfWorkError):
        while groups:
            without = gone.union(group := groups.pop())
            rest = tuple(stop for index, stop in enumerate(plan) if index not in without)
            shorter = executor.play(rest, run, len(run.steps) + 1, must_score=True)
            if len(shorter.steps) <= len(run.steps) and executor.score(shorter) >= score:
                run, gone = shorter, without
            elif half := len(group) // 2:
                groups += [group[:half], group[half:]]
            else:
                identity = plan[group[0]].identity
                essential.put((identity, first[identity] == group[0]), None)
    return run
