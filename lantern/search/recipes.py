"""Routing, part two: boiling a long trail down to the stops that its reward needs."""

from collections.abc import Callable, Container
from contextlib import suppress

from lantern.search.sandbox import OutOfWorkError
from lantern.search.stops import Plan, Reward, is_related, verbatim, visit, without_travel
from lantern.search.walker import Run, Walker


def distil(walker: Walker, trail: Plan, reward: Reward, useful: Container[object]) -> Run | None:
    """The shortest run found that still earns a reward; None if the trail no longer does."""
    points, room, _ = reward

    def earns(run: Run) -> bool:
        if points:
            return any(reward in step.rewards for step in run.steps)
        return any(s.position.place == room and not s.position.dark for s in run.steps[-1:])

    ending = () if points else (visit(room),)
    plan = without_travel(trail) + ending
    last = plan[-1]
    guesses = [
        tuple(s for s in plan[:-1] if s.identity in useful or is_related(s, last)) + plan[-1:],
        tuple(s for s in plan[:-5] if s.identity in useful or s.command.startswith("take"))
        + plan[-5:],
        plan,
        trail + ending,
        verbatim(trail[:-1]) + trail[-1:] + ending,
    ]
    for guess in guesses:
        if earns(run := walker.play(guess)):
            return shrink(walker, run, earns)
    return None


def shrink(walker: Walker, run: Run, good: Callable[[Run], bool]) -> Run:
    """Delete stops, many at a time and then fewer, while the run stays good and no longer."""
    with suppress(OutOfWorkError):
        size = max(1, len(run.plan) // 3)
        while True:
            before = len(run.plan)
            end = before
            while end > 0:
                start = max(0, end - size)
                shorter = walker.play(run.plan[:start] + run.plan[end:], run, len(run.steps) + 1)
                if len(shorter.steps) <= len(run.steps) and good(shorter):
                    run = shorter
                end = min(start, len(run.plan))
            if size == 1 and len(run.plan) > before - 2:
                break
            size = max(1, min(size // 2, len(run.plan) // 3))
    return run
